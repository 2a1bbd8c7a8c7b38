//! The program's own memory that is pinned for GPUs. Unlike other blocks, pins may overlap.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::{Block, Origin, RED_ZONE_BYTES};

#[derive(Default)]
pub(super) struct Pins {
    /// By GPU address.
    blocks: BTreeMap<u64, Block>,
    by_host: HashMap<u64, SameStart>,
    /// No pin has been longer, which bounds a search.
    longest: u64,
}

/// The pins of one host address. Unpinning names only that, so they all last until the last ends.
#[derive(Default)]
struct SameStart {
    count: usize,
    gpu_addresses: Vec<u64>,
}

impl Pins {
    pub fn insert(&mut self, host: u64, range: Range<u64>) {
        self.longest = self.longest.max(range.end - range.start);
        let same = self.by_host.entry(host).or_default();
        same.count += 1;
        let block = self.blocks.entry(range.start).or_insert_with(|| {
            same.gpu_addresses.push(range.start);
            Block::new(range.clone(), range.clone(), Origin::Pin)
        });
        block.range.end = block.range.end.max(range.end);
    }

    /// Returns the blocks that end.
    pub fn remove(&mut self, host: u64) -> Vec<Block> {
        let Some(same) = self.by_host.get_mut(&host) else { return Vec::new() };
        same.count -= 1;
        let ended = (same.count == 0).then(|| self.by_host.remove(&host)).flatten();
        let addresses = ended.into_iter().flat_map(|same| same.gpu_addresses);
        addresses.filter_map(|address| self.blocks.remove(&address)).collect()
    }

    /// At least those that hold `address` or lie within a red zone of it.
    pub fn near(&self, address: u64) -> impl Iterator<Item = &Block> {
        let lowest = address.saturating_sub(self.longest.saturating_add(RED_ZONE_BYTES));
        let starts = lowest..=address.saturating_add(RED_ZONE_BYTES);
        self.blocks.range(starts).rev().map(|(_, block)| block)
    }
}
