//! The allocations that tools hear of: their exact bounds, red zones and quarantine.
//!
//! ROCr packs small allocations back to back in one mapping. Each is padded at its end only, so that
//! its address stays one that ROCr knows; the padding of one is the red zone before the next, and
//! whatever else of such a mapping is no allocation is out of bounds too.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use sim_gpu::{Location, PAGE_BYTES};

use super::translation::Translation;
use crate::report::bytes;

/// The most padding that a block gets on one side.
pub const RED_ZONE_BYTES: u64 = 64 << 10;
/// Larger allocations have a mapping of their own, with unmapped pages around it.
const LARGEST_PACKED: u64 = 2 << 20;
const QUARANTINE_BYTES: u64 = 256 << 20;
/// The newest block stays even if it is over that, but not so large that it might crowd others out.
const LARGEST_QUARANTINED: u64 = 1 << 30;
/// A block may be a mapping, of which Linux allows 65,530.
const QUARANTINE_BLOCKS: usize = 4096;

/// How much to ask of ROCr for an allocation of `size` bytes.
pub fn padded_size(size: u64) -> u64 {
    match size {
        1..=LARGEST_PACKED => size + size.clamp(PAGE_BYTES, RED_ZONE_BYTES),
        _ => size,
    }
}

/// What a [`Block`] must be given back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// One of ROCr's pools.
    Rocr,
    /// The kernel: it is an anonymous mapping.
    Pages,
}

/// One allocation.
#[derive(Clone, Debug)]
pub struct Block {
    /// The bytes that were asked for. They start on a page boundary.
    pub range: Range<u64>,
    /// Those and their red zones.
    pub padded: Range<u64>,
    /// Where it came from.
    pub origin: Origin,
    /// Whether it has been freed, and is only kept so that its addresses are not reused.
    pub is_freed: bool,
    /// What the device layer calls it, if it has been the program's own.
    kind: Option<String>,
    is_owned_by_program: bool,
}

impl Block {
    /// A live allocation.
    pub fn new(range: Range<u64>, padded: Range<u64>, origin: Origin) -> Self {
        Self { range, padded, origin, is_freed: false, kind: None, is_owned_by_program: false }
    }

    /// The bytes that were asked for.
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn distance(&self, address: u64) -> u64 {
        self.range.start.saturating_sub(address).max(address.saturating_sub(self.range.end - 1))
    }

    pub(crate) fn describe(&self) -> String {
        let kind = self.kind.as_ref().map_or(String::new(), |kind| format!(" of {kind}"));
        let state = if self.is_freed { "a freed" } else { "an" };
        format!("{state} allocation of {}{kind} at {:#x}", bytes(self.size()), self.range.start)
    }
}

#[derive(Default)]
pub(crate) struct Heap {
    blocks: BTreeMap<u64, Block>,
    /// The addresses of the freed blocks, oldest first.
    quarantine: VecDeque<u64>,
    quarantined_bytes: u64,
}

impl Heap {
    pub fn insert(&mut self, block: Block) {
        self.blocks.insert(block.range.start, block);
    }

    /// Quarantines the live block that starts at `address`, and returns those that make way for it.
    pub fn free(&mut self, address: u64) -> Option<Vec<Block>> {
        let block = self.blocks.get_mut(&address).filter(|block| !block.is_freed)?;
        (block.is_freed, block.is_owned_by_program) = (true, false);
        self.quarantined_bytes += block.size();
        self.quarantine.push_back(address);
        Some(self.release_while(|heap| {
            let blocks = heap.quarantine.len();
            let room = if blocks > 1 { QUARANTINE_BYTES } else { LARGEST_QUARANTINED };
            blocks > QUARANTINE_BLOCKS || heap.quarantined_bytes > room
        }))
    }

    /// Forgets freed blocks, oldest first, and returns them.
    pub fn release_while(&mut self, condition: impl Fn(&Self) -> bool) -> Vec<Block> {
        let mut released = Vec::new();
        while condition(self)
            && let Some(address) = self.quarantine.pop_front()
        {
            let Some(block) = self.blocks.remove(&address) else { continue };
            self.quarantined_bytes -= block.size();
            released.push(block);
        }
        released
    }

    /// Records that the block at `address` is the program's, and what it is; or that it is no more.
    pub fn set_owned(&mut self, address: u64, kind: Option<String>) {
        if let Some(block) = self.blocks.get_mut(&address) {
            block.is_owned_by_program = kind.is_some();
            block.kind = kind.or(block.kind.take());
        }
    }

    pub fn owned(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values().filter(|block| block.is_owned_by_program)
    }

    /// The last block that starts at or before `address`, and the first that starts after it.
    fn around(&self, address: u64) -> impl Iterator<Item = &Block> {
        let before = self.blocks.range(..=address).next_back();
        let after = self.blocks.range(address.saturating_add(1)..).next();
        before.into_iter().chain(after).map(|(_, block)| block)
    }

    /// The block that holds `address`, red zones included.
    pub fn holder(&self, address: u64) -> Option<&Block> {
        self.around(address).find(|block| block.padded.contains(&address))
    }

    pub fn nearest(&self, address: u64) -> Option<&Block> {
        self.around(address).min_by_key(|block| block.distance(address))
    }

    /// Whether `address` is just outside a block, where a red zone could have been.
    pub fn is_near_miss(&self, address: u64) -> bool {
        let distance = self.nearest(address).map(|block| block.distance(address));
        distance.is_some_and(|distance| (1..=RED_ZONE_BYTES).contains(&distance))
    }

    /// How many bytes from the start of `page` may be used.
    pub fn usable(&self, page: u64, translation: &Translation) -> usize {
        let (start, end) = translation.mapping;
        let is_packed = matches!(translation.location, Location::Vram(_));
        let shares_mapping = |block: &Block| is_packed && (start..end).contains(&block.range.start);
        let usable = match self.holder(page) {
            Some(block) if block.is_freed || page < block.range.start => 0,
            Some(block) => block.range.end.saturating_sub(page).min(PAGE_BYTES),
            None if self.around(page).any(shares_mapping) => 0,
            None => PAGE_BYTES,
        };
        usable as usize
    }

    /// Says where `address` lies.
    pub fn locate(&self, address: u64) -> String {
        let Some(block) = self.nearest(address) else { return format!("address {address:#x}") };
        let (distance, relation) = match block.range {
            Range { start, .. } if address < start => (start - address, "before"),
            Range { end, .. } if address >= end => (address - end, "after"),
            Range { start, .. } => (address - start, "inside"),
        };
        format!("address {address:#x} is {} {relation} {}", bytes(distance), block.describe())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap_of(sizes: &[u64]) -> Heap {
        let mut heap = Heap::default();
        for (index, size) in (1..).zip(sizes) {
            let start = index << 32;
            heap.insert(Block::new(start..start + size, start..start + size, Origin::Rocr));
        }
        heap
    }

    #[test]
    fn the_quarantine_lets_the_oldest_go_and_keeps_a_large_newest() {
        let mut heap = heap_of(&[1, 2, 2 * QUARANTINE_BYTES, 4]);
        let mut free = |index: u64| {
            heap.free(index << 32).map(|released| Vec::from_iter(released.iter().map(Block::size)))
        };
        assert_eq!([free(1), free(2), free(2)], [Some(vec![]), Some(vec![]), None]);
        assert_eq!(free(3), Some(vec![1, 2]));
        assert_eq!(free(4), Some(vec![2 * QUARANTINE_BYTES]));
    }

    #[test]
    fn an_address_is_placed_against_the_nearer_block() {
        let heap = heap_of(&[100, 1]);
        assert_eq!(
            heap.locate((1 << 32) + 100),
            "address 0x100000064 is 0 bytes after an allocation of 100 bytes at 0x100000000"
        );
        assert_eq!(
            heap.locate((2 << 32) - 1),
            "address 0x1ffffffff is 1 byte before an allocation of 1 byte at 0x200000000"
        );
    }
}
