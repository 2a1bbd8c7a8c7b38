//! Choosing the addresses of one graph's allocations.

use std::collections::HashMap;
use std::sync::Arc;

use super::allocation::Allocation;
use super::segment::Segment;
use crate::alloc::arena::{Arena, footprints};
use crate::alloc::stamp::{Horizon, Stamp};
use crate::device::Device;
use crate::error::{Error, Result};

/// Smaller allocations have segments of their own. One that outlives its launch would otherwise
/// keep the memory of a large temporary from other graphs.
const LARGE: usize = 1 << 20;

/// One graph's segments. Allocations that follow a free may get its addresses again, so the graph
/// needs only as much memory as it uses at once.
#[derive(Default)]
pub(crate) struct Addresses {
    /// By the devices that can use them, their owner first, and by whether they are for large ones.
    arenas: HashMap<(Vec<usize>, bool), Arena<Arc<Segment>, ()>>,
    has_reused: bool,
}

impl Addresses {
    /// `size` bytes on `device` that `peers` can use too, for a node after the frees of `horizon`.
    pub fn allocate(
        &mut self,
        device: Device,
        size: usize,
        peers: &[Device],
        horizon: &Horizon,
    ) -> Result<Allocation> {
        let memory = device.runtime().memory();
        let sizes = footprints(size.max(1), memory.is_watched());
        let sizes = sizes.filter(|_| size as u64 <= device.properties().memory_bytes);
        let sizes = sizes.ok_or(Error::exhausted(size))?;
        let mut users = vec![device.index()];
        for &peer in peers.iter().filter(|peer| **peer != device) {
            let unreachable =
                memory::Error::Unreachable { from: peer.index(), owner: device.index() };
            peer.route_to(device).link().ok_or(unreachable)?;
            users.push(peer.index());
        }
        let arena = self.arenas.entry((users.clone(), size >= LARGE));
        let arena = arena.or_insert_with(|| Arena::new(usize::MAX));
        let best_fit = arena.take_either(sizes, horizon);
        let taken = match best_fit.or_else(|| arena.take_across(sizes[1], |it| horizon.covers(it)))
        {
            Some(taken) => taken,
            None => {
                let size = arena.next_segment_size(sizes[1], usize::MAX);
                let segment = Segment::new(device, size, &users)?;
                arena.grow(segment.address..segment.address + segment.size, segment, sizes)
            }
        };
        self.has_reused |= !taken.earlier.is_empty();
        Ok(Allocation::new(taken.segment, taken.range, size))
    }

    /// Lets later allocations have the addresses of `allocation`. Returns whether it is this graph's.
    pub fn free(&mut self, allocation: &Allocation, stamp: Stamp) -> bool {
        let inner = &allocation.0;
        let has_it =
            |arena: &&mut Arena<_, _>| arena.segments().any(|it| Arc::ptr_eq(it, &inner.segment));
        let Some(arena) = self.arenas.values_mut().find(has_it) else { return false };
        arena.give_back(inner.segment.address, inner.range.clone(), stamp, ());
        inner.close();
        true
    }

    /// Whether some node's address is safe only because of the node's dependencies.
    pub fn has_reused(&self) -> bool {
        self.has_reused
    }
}
