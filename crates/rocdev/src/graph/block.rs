//! The memory behind graphs' allocations.
//!
//! A block is a range of addresses. Memory is mapped there when a launch first needs it, and stays
//! for later launches until the device is trimmed, runs out of memory, or nothing refers to the
//! block. While nothing is mapped, a stand-in in the memory object map lets nodes name the range.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use memory::{Kind, MemoryObject};
use parking_lot::Mutex;
use queue::{Completions, Point};

use super::GraphError;
use crate::{Device, Error, Permission, Result, Stream};

/// Blocks of at least this size are aligned to it, so that the GPU can use large pages.
const LARGE_PAGE: usize = 2 << 20;
/// A block of up to this size serves any allocation that fits.
const SMALL: usize = 64 << 10;

/// How much memory a device has given to graphs, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphMemoryUsage {
    /// What launches have allocated and nothing has freed.
    pub used: usize,
    /// The peak of that.
    pub most_used: usize,
    /// What is taken from the device, including what waits for later launches.
    pub reserved: usize,
    /// The peak of that.
    pub most_reserved: usize,
}

/// One device's blocks. Each lock is taken after a block's, and alone.
#[derive(Default)]
pub(crate) struct GraphMemory {
    /// By first address, each with its end.
    blocks: Mutex<BTreeMap<usize, (usize, Weak<Block>)>>,
    usage: Mutex<GraphMemoryUsage>,
}

pub(super) struct Block {
    pub device: Device,
    pub address: usize,
    pub size: usize,
    /// The graph whose nodes allocate it.
    pub graph: u64,
    /// The devices whose kernels can use it, its own first.
    users: Vec<usize>,
    freed_by_its_graph: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Taken only when the block is dropped.
    range: Option<Range>,
    /// The block itself while it is allocated, since it then outlives its graph.
    allocated: Option<Arc<Block>>,
    /// The stream that freed it last, and when.
    freed: Option<(u64, Point)>,
}

/// Reserved addresses, which no GPU is using when they are dropped.
struct Range {
    device: Device,
    address: usize,
    size: usize,
    /// `None` while memory is mapped.
    stand_in: Option<Arc<MemoryObject>>,
}

impl Block {
    pub fn new(device: Device, size: usize, peers: &[Device], graph: u64) -> Result<Arc<Self>> {
        let memory = device.runtime().memory();
        if size as u64 > device.properties().memory_bytes {
            return Err(memory::Error::Exhausted { kind: Kind::Device, size }.into());
        }
        let users = users(device, peers);
        if let Some(&from) = users[1..].iter().find(|&&peer| !can_reach(peer, device)) {
            return Err(memory::Error::Unreachable { from, owner: device.index() }.into());
        }
        let size = size.next_multiple_of(memory.granularity(device.index())?);
        let address = memory.reserve(size, if size < LARGE_PAGE { 0 } else { LARGE_PAGE }, 0)?;
        let range =
            Range { device, address, size, stand_in: Some(stand_in(device, address, size)) };
        let state = Mutex::new(State { range: Some(range), ..State::default() });
        let freed_by_its_graph = AtomicBool::new(false);
        let block =
            Arc::new(Self { device, address, size, graph, users, freed_by_its_graph, state });
        let entry = (address + size, Arc::downgrade(&block));
        device.state().graph_memory.blocks.lock().insert(address, entry);
        Ok(block)
    }

    /// Whether it can serve for such an allocation. A much smaller one would keep it from the next
    /// that needs all of it.
    pub fn suits(&self, device: Device, size: usize, peers: &[Device]) -> bool {
        let has_users = || peers.iter().all(|peer| self.users.contains(&peer.index()));
        let least = if self.size > SMALL { self.size / 2 } else { 1 };
        // A tool finds a use after free only while the address stays unused.
        let is_kept_apart = self.size < LARGE_PAGE && device.runtime().memory().is_watched();
        self.device == device
            && (least..=self.size).contains(&size)
            && has_users()
            && !is_kept_apart
    }

    pub fn is_freed_by_its_graph(&self) -> bool {
        self.freed_by_its_graph.load(Relaxed)
    }

    pub fn set_freed_by_its_graph(&self, freed: bool) {
        self.freed_by_its_graph.store(freed, Relaxed);
    }

    pub fn is_allocated(&self) -> bool {
        self.state.lock().allocated.is_some()
    }

    pub fn map(&self) -> Result<()> {
        self.state.lock().range.iter_mut().try_for_each(|range| range.map(&self.users))
    }

    /// Allocates it for the later work of `stream`.
    pub fn take(self: &Arc<Self>, stream: &Stream) -> Result<()> {
        let mut state = self.state.lock();
        state.range.iter_mut().try_for_each(|range| range.map(&self.users))?;
        if state.allocated.replace(self.clone()).is_none() {
            self.device.count_graph_memory(|usage| usage.used += self.size);
        }
        let elsewhere = state.freed.clone().filter(|(freer, _)| *freer != stream.id());
        drop(state);
        Ok(elsewhere.map_or(Ok(()), |(_, freed)| stream.lane().wait_for(&freed))?)
    }

    /// Frees it at a point of the stream with that id, or now.
    pub fn give_back(&self, when: Option<(u64, Point)>) -> Result<(), GraphError> {
        let mut state = self.state.lock();
        // The caller has another reference, so this one is not the last.
        state.allocated.take().ok_or(GraphError::NotAllocated)?;
        state.freed = when;
        self.device.count_graph_memory(|usage| usage.used -= self.size);
        Ok(())
    }

    /// Unmaps it if no work can be using it, and returns whether that gave memory back.
    fn trim(&self) -> bool {
        // A block that is locked is being mapped, perhaps by the caller.
        let Some(mut state) = self.state.try_lock() else { return false };
        let is_idle = state.allocated.is_none()
            && state.last_use().is_ok_and(|work| work.iter().all(|it| it.is_complete()));
        is_idle && state.range.as_mut().is_some_and(Range::unmap)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.device.state().graph_memory.blocks.lock().remove(&self.address);
        let state = self.state.get_mut();
        self.device.runtime().release_after(state.last_use(), state.range.take());
    }
}

impl State {
    fn last_use(&self) -> Result<Completions> {
        let end = self.freed.as_ref().map_or(Ok(None), |(_, point)| point.completion());
        end.map(Completions::from_iter).map_err(Error::from)
    }
}

impl Range {
    fn map(&mut self, users: &[usize]) -> Result<()> {
        let Self { device, address, size, .. } = *self;
        let (memory, Some(stand_in)) = (device.runtime().memory(), &self.stand_in) else {
            return Ok(());
        };
        let physical = device.allocate_physical(size)?;
        memory.remove(stand_in);
        self.stand_in = None;
        device.count_graph_memory(|usage| usage.reserved += size);
        let access: Vec<_> = users.iter().map(|&user| (user, Permission::ReadWrite)).collect();
        let mapped = memory.map(address, size, &physical);
        let usable = mapped.and_then(|()| memory.set_access(address, size, &access));
        Ok(usable.inspect_err(|_| _ = self.unmap())?)
    }

    /// Returns whether memory was mapped.
    fn unmap(&mut self) -> bool {
        let Self { device, address, size, stand_in: None } = *self else { return false };
        // This fails only if mapping did.
        let _ = device.runtime().memory().unmap(address, size, |_| Ok::<_, Error>(()));
        device.count_graph_memory(|usage| usage.reserved -= size);
        self.stand_in = Some(stand_in(device, address, size));
        true
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        let memory = self.device.runtime().memory();
        self.unmap();
        self.stand_in.iter().for_each(|stand_in| memory.remove(stand_in));
        let _ = memory.unreserve(self.address, self.size);
    }
}

fn stand_in(device: Device, address: usize, size: usize) -> Arc<MemoryObject> {
    let describe =
        || MemoryObject::borrowed(Kind::Virtual, device.index(), address..address + size, ());
    device.runtime().memory().insert(describe()).unwrap_or_else(|_| Arc::new(describe()))
}

fn users(device: Device, peers: &[Device]) -> Vec<usize> {
    let others = peers.iter().filter(|peer| **peer != device);
    [&device].into_iter().chain(others).map(|user| user.index()).collect()
}

fn can_reach(peer: usize, owner: Device) -> bool {
    owner.runtime().device(peer).is_ok_and(|peer| peer.route_to(owner).is_reachable())
}

impl GraphMemory {
    pub(super) fn find(&self, address: usize) -> Option<Arc<Block>> {
        let blocks = self.blocks.lock();
        let (_, (end, block)) = blocks.range(..=address).next_back()?;
        if address < *end { block.upgrade() } else { None }
    }

    fn all(&self) -> Vec<Arc<Block>> {
        self.blocks.lock().values().filter_map(|(_, block)| block.upgrade()).collect()
    }
}

impl Device {
    /// How much of its memory graphs have.
    pub fn graph_memory_usage(self) -> GraphMemoryUsage {
        *self.state().graph_memory.usage.lock()
    }

    /// Starts [`GraphMemoryUsage::most_used`] again from the present value.
    pub fn reset_most_used_graph_memory(self) {
        self.count_graph_memory(|usage| usage.most_used = 0);
    }

    /// Starts [`GraphMemoryUsage::most_reserved`] again from the present value.
    pub fn reset_most_reserved_graph_memory(self) {
        self.count_graph_memory(|usage| usage.most_reserved = 0);
    }

    /// Gives back the memory that graphs keep for later launches, and returns whether there was any.
    pub fn trim_graph_memory(self) -> bool {
        self.state().graph_memory.all().iter().fold(false, |any, block| block.trim() | any)
    }

    /// Frees all that graphs have allocated. The caller has waited for every device.
    pub(crate) fn reset_graph_memory(self) {
        self.state().graph_memory.all().iter().for_each(|block| _ = block.give_back(None));
        self.trim_graph_memory();
    }

    fn count_graph_memory(self, change: impl FnOnce(&mut GraphMemoryUsage)) {
        let usage = &mut *self.state().graph_memory.usage.lock();
        change(usage);
        usage.most_used = usage.most_used.max(usage.used);
        usage.most_reserved = usage.most_reserved.max(usage.reserved);
    }
}
