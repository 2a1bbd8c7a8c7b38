//! Which frees each node of a graph comes after, and so which addresses it may reuse.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use crate::alloc::{Addresses, Allocation, Horizon, Stamp};
use crate::device::Device;
use crate::error::Result;
use crate::node::Key;

/// What a graph with nodes that allocate or free has besides.
#[derive(Default)]
pub(super) struct Reuse {
    addresses: Addresses,
    /// For each node that is known to come after a free. A chain of nodes shares one.
    horizons: HashMap<Key, Arc<Horizon>>,
    /// The number of frees on each line.
    lines: Vec<u64>,
    /// The addresses of the allocations of other graphs that it frees.
    foreign: HashSet<usize>,
    /// Two executables would allocate the same addresses, so there is one at most.
    pub executable: Weak<()>,
}

impl Reuse {
    /// Takes note of a new node, which depends on `after`.
    pub fn add(&mut self, node: Key, after: &[Key]) {
        if let Some(horizon) = self.horizon(after) {
            self.horizons.insert(node, horizon);
        }
    }

    /// An allocation for a node that will depend on `after`.
    pub fn allocate(
        &mut self,
        device: Device,
        size: usize,
        peers: &[Device],
        after: &[Key],
    ) -> Result<Allocation> {
        let horizon = self.horizon(after).unwrap_or_default();
        self.addresses.allocate(device, size, peers, &horizon)
    }

    /// Whether one of its nodes frees this allocation of another graph.
    pub fn frees(&self, allocation: &Allocation) -> bool {
        self.foreign.contains(&allocation.address())
    }

    /// Takes note that `node`, which has been added, frees `allocation`.
    pub fn free(&mut self, node: Key, allocation: &Allocation) {
        let horizon = Arc::make_mut(self.horizons.entry(node).or_default());
        // It continues a line if it comes after all of that.
        let whole_line = horizon.stamps().find(|it| self.lines[it.line as usize - 1] == it.count);
        let line = whole_line.map(|it| it.line).unwrap_or_else(|| {
            self.lines.push(0);
            self.lines.len() as u64
        });
        let count = &mut self.lines[line as usize - 1];
        *count += 1;
        let stamp = Stamp { line, count: *count };
        horizon.add(stamp);
        if !self.addresses.free(allocation, stamp) {
            self.foreign.insert(allocation.address());
        }
    }

    /// Prepares for the loss of a dependency. Returns false if some node's address is safe only
    /// because of its dependencies.
    pub fn loosen(&mut self) -> bool {
        if !self.addresses.has_reused() {
            self.horizons = HashMap::new();
        }
        !self.addresses.has_reused()
    }

    fn horizon(&self, after: &[Key]) -> Option<Arc<Horizon>> {
        after.iter().filter_map(|key| self.horizons.get(key)).cloned().reduce(|mut all, other| {
            for stamp in other.stamps().rev() {
                if !all.covers(stamp) {
                    Arc::make_mut(&mut all).add(stamp);
                }
            }
            all
        })
    }
}
