//! Nodes that allocate and free.
//!
//! An allocation gets its address when its node is added, since later nodes are given it. Nodes
//! that follow its free may get the same address again, so a graph needs only as much memory as it
//! uses at once. Neither kind of node has a packet: a launch takes all of its blocks before its
//! first node and gives them back after its last.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use queue::Point;

use super::block::Block;
use super::topology::Key;
use super::{Graph, GraphError, Node, Operation};
use crate::raw::{Kind, MemoryError, MemoryObject};
use crate::{Device, Permission, Pool, Result, Runtime, Stream};

/// Memory that a node allocates. It is usable from that node until a node frees it, in the same
/// graph or another, or [`Runtime::free`] or [`Stream::free_raw`] does.
#[derive(Clone)]
pub struct Allocation {
    block: Arc<Block>,
    size: usize,
}

/// The blocks that a graph's nodes have freed.
#[derive(Clone, Default)]
pub(super) struct Reuse {
    /// By the node that frees it, each block that no later node has allocated again.
    freed: HashMap<Key, Arc<Block>>,
    has_happened: bool,
}

/// What one launch does to each block.
#[derive(Default)]
pub(super) struct MemoryPlan {
    uses: Vec<Use>,
    by_address: HashMap<usize, usize>,
}

struct Use {
    block: Arc<Block>,
    /// If not, an earlier launch has allocated it.
    allocates: bool,
    frees: bool,
}

impl Graph {
    /// Adds a node that allocates `size` bytes on `device`, which kernels on `peers` can use too.
    pub fn allocate(
        &self,
        device: Device,
        size: usize,
        peers: &[Device],
        after: &[Node],
    ) -> Result<(Node, Allocation)> {
        self.check_may_have_memory()?;
        let (after, body) = (self.keys(after)?, &mut *self.body());
        body.nodes.check_dependencies(&after)?;
        let suits =
            |block: &Arc<Block>| block.graph == self.id() && block.suits(device, size, peers);
        let reused = body.memory.as_mut().and_then(|memory| {
            let freed = &mut memory.reuse.freed;
            let oldest = freed.iter().filter(|(_, it)| suits(it)).map(|(key, _)| *key).min()?;
            let mut earlier = body.nodes.ancestry(&after).take_while(|key| *key >= oldest);
            let free = earlier.find(|key| freed.get(key).is_some_and(suits))?;
            memory.reuse.has_happened = true;
            freed.remove(&free)
        });
        let block = reused.map_or_else(|| Block::new(device, size, peers, self.id()), Ok)?;
        block.set_freed_by_its_graph(false);
        let allocation = Allocation { block, size };
        let key = body.nodes.add(Operation::Allocate(allocation.clone()).into(), &after)?;
        body.memory.get_or_insert_default();
        Ok((self.node(key), allocation))
    }

    /// Adds a node that frees the allocation at `address`, which any graph may have made.
    pub fn free(&self, address: usize, after: &[Node]) -> Result<Node> {
        self.check_may_have_memory()?;
        let found = Runtime::get()?.graph_allocation(address);
        let found = found.filter(|it| it.address() == address && !it.block.is_freed_by_its_graph());
        let allocation = found.ok_or(GraphError::NotAllocated)?;
        let (block, body) = (allocation.block.clone(), &mut *self.body());
        let mut freed = body.memory.iter().flat_map(|memory| memory.reuse.freed.values());
        if block.graph != self.id() && freed.any(|other| Arc::ptr_eq(other, &block)) {
            return Err(GraphError::NotAllocated.into());
        }
        let key = body.nodes.add(Operation::Free(allocation).into(), &self.keys(after)?)?;
        block.set_freed_by_its_graph(block.graph == self.id());
        body.memory.get_or_insert_default().reuse.freed.insert(key, block);
        Ok(self.node(key))
    }

    fn check_may_have_memory(&self) -> Result<(), GraphError> {
        if self.0.depth == 0 { Ok(()) } else { Err(GraphError::HasMemory("be a child")) }
    }
}

impl Runtime {
    /// The allocation of any graph that holds `address`, whether or not it is usable now.
    pub(super) fn graph_allocation(&'static self, address: usize) -> Option<Allocation> {
        let block = self.devices().find_map(|device| device.state().graph_memory.find(address))?;
        Some(Allocation { size: block.size, block })
    }

    /// Where freeing `address` has failed with `error`, the graph's allocation that was meant. It
    /// counts as device memory.
    #[cold]
    pub(crate) fn freeable_instead(
        &'static self,
        address: usize,
        kinds: &[Kind],
        error: MemoryError,
    ) -> Result<Allocation> {
        self.graph_allocation(address).filter(|_| kinds.contains(&Kind::Device)).ok_or(error.into())
    }
}

impl Pool {
    /// Captures an allocation for the devices that can use this pool.
    #[cold]
    pub(crate) fn capture_allocation(
        &self,
        stream: &Stream,
        size: usize,
    ) -> Result<Arc<MemoryObject>> {
        let (device, runtime) = (self.device(), self.device().runtime());
        let peers: Vec<_> =
            runtime.devices().filter(|it| self.access(*it) != Permission::None).collect();
        let add = |graph: &Graph, after: &[Node]| graph.allocate(device, size, &peers, after);
        let address = stream.capture_with(add)?.address();
        Ok(runtime.memory().find(address).ok_or(MemoryError::Unknown(address))?.0)
    }
}

impl Allocation {
    /// Its first byte, which is the same in every launch.
    pub fn address(&self) -> usize {
        self.block.address
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The device whose memory it is.
    pub fn device(&self) -> Device {
        self.block.device
    }

    /// Frees what a launch has allocated, once all work submitted so far has finished.
    pub(crate) fn free(&self) -> Result<()> {
        self.device().runtime().devices().try_for_each(Device::synchronize)?;
        self.announcement(false).inspect(|announce| announce());
        Ok(self.block.give_back(None)?)
    }

    /// Frees what a launch has allocated, after the earlier work of `stream`.
    pub(crate) fn free_after(&self, stream: &Stream) -> Result<()> {
        if let Some(announce) = self.announcement(false).filter(|_| self.block.is_allocated()) {
            stream.run_on_host(move |_| announce())?;
        }
        let end = stream.ordered(|lane| Ok(lane.point()))?;
        Ok(self.block.give_back(Some((stream.id(), end)))?)
    }

    /// What tells the allocation tool, if there is one, that it has been allocated or else freed.
    pub(super) fn announcement(&self, allocates: bool) -> Option<Arc<dyn Fn() + Send + Sync>> {
        let memory = self.device().runtime().memory();
        let (address, size) = (self.address(), if allocates { self.size } else { 0 });
        memory
            .is_watched()
            .then(|| Arc::new(move || memory.announce_graph_allocation(address, size)) as _)
    }

    /// Puts memory behind its addresses, so that copies and fills can be checked against that.
    pub(super) fn map(&self) -> Result<()> {
        self.block.map()
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:#x} on {:?}", self.size, self.address(), self.device())
    }
}

impl Reuse {
    /// Whether some node's address is safe only because of the node's dependencies.
    pub fn has_happened(&self) -> bool {
        self.has_happened
    }
}

impl MemoryPlan {
    /// Takes note of the next node, which allocates or else frees.
    pub fn add(&mut self, allocation: &Allocation, allocates: bool) {
        let position = *self.by_address.entry(allocation.address()).or_insert_with(|| {
            self.uses.push(Use { block: allocation.block.clone(), allocates, frees: false });
            self.uses.len() - 1
        });
        self.uses[position].frees = !allocates;
    }

    /// Takes every block that the launch allocates, or none. With `free_first`, one that is still
    /// allocated is as good as a free one.
    #[inline]
    pub fn before_launch(&self, stream: &Stream, free_first: bool) -> Result<()> {
        for Use { block, allocates, .. } in &self.uses {
            match (allocates, block.is_allocated()) {
                (true, true) if !free_first => return Err(GraphError::StillAllocated.into()),
                (false, false) => return Err(GraphError::NotAllocated.into()),
                _ => {}
            }
        }
        let allocated = || self.uses.iter().filter(|it| it.allocates);
        allocated().try_for_each(|it| it.block.take(stream)).inspect_err(|_| {
            let end = stream.lane().point();
            allocated().for_each(|it| _ = it.block.give_back(Some((stream.id(), end.clone()))));
        })
    }

    /// Gives back the blocks that the launch frees. It ends at `end`.
    #[inline]
    pub fn after_launch(&self, stream: &Stream, end: &Point) {
        for Use { block, .. } in self.uses.iter().filter(|it| it.frees) {
            // This fails only if the host has freed it meanwhile.
            let _ = block.give_back(Some((stream.id(), end.clone())));
        }
    }
}
