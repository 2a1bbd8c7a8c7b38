//! Which bytes belong to a live block, and which block an address is nearest to.
//!
//! ROCr packs small allocations back to back in one mapping. Each is padded at its end only, so that
//! its address stays one that ROCr knows; the padding of one is the red zone before the next, and
//! whatever else of such a mapping is no allocation is out of bounds too.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use sim_gpu::Location;

use super::parts::Parts;
use super::pins::Pins;
use super::{Block, Origin, RED_ZONE_BYTES};
use crate::memory::translation::Translation;
use crate::report::Text;

const QUARANTINE_BYTES: u64 = 256 << 20;
/// The newest block stays even if it is over that, but not so large that it might crowd others out.
const LARGEST_QUARANTINED: u64 = 1 << 30;
/// A block may be a mapping, of which Linux allows 65,530.
const QUARANTINE_BLOCKS: usize = 4096;
/// Each new block is compared with all of them.
const MAX_GONE: usize = 256;

#[derive(Default)]
pub(crate) struct Heap {
    /// All but pins.
    blocks: BTreeMap<u64, Block>,
    pins: Pins,
    /// In stream order.
    pub(super) parts: Parts,
    /// The parts that the program has been given and has not given back, in the order of its calls.
    pub(super) owned_parts: BTreeMap<u64, Block>,
    /// The addresses of the freed blocks whose memory is kept, oldest first.
    quarantine: VecDeque<u64>,
    quarantined_bytes: u64,
    /// Blocks whose memory has gone, oldest first. They only give names to reports.
    gone: VecDeque<Block>,
}

impl Heap {
    pub(super) fn insert(&mut self, block: Block) {
        self.reusing(&block.padded);
        self.blocks.insert(block.range.start, block);
    }

    pub(super) fn get_mut(&mut self, address: u64) -> Option<&mut Block> {
        self.blocks.get_mut(&address)
    }

    /// Ends the block that starts at `address`, with no quarantine.
    pub(super) fn remove(&mut self, address: u64) -> Option<Block> {
        let block = self.blocks.remove(&address)?;
        let parts = self.parts.remove_in(&block.range);
        let named = if block.is_divided { parts } else { vec![block.clone()] };
        named.into_iter().for_each(|gone| self.remember(gone));
        Some(block)
    }

    /// Makes `range` a part of the block that holds it, all of whose other bytes need one too.
    pub(super) fn lend(&mut self, range: Range<u64>, kind: String) {
        let Some((_, whole)) = self.blocks.range_mut(..=range.start).next_back() else { return };
        if range.end <= whole.range.end && matches!(whole.origin, Origin::Pool | Origin::Mapping) {
            whole.is_divided = true;
            self.parts.insert(Block {
                label: Some(kind),
                stack: self.owned_parts.get(&range.start).and_then(|part| part.stack.clone()),
                ..Block::new(range.clone(), range, whole.origin)
            });
        }
    }

    pub(super) fn pin(&mut self, host: u64, range: Range<u64>) {
        self.reusing(&range);
        self.pins.insert(host, range);
    }

    /// Returns the ranges that are no longer pinned.
    pub(super) fn unpin(&mut self, host: u64) -> Vec<Range<u64>> {
        let ended = self.pins.remove(host);
        let ranges = ended.iter().map(|block| block.range.clone()).collect();
        ended.into_iter().for_each(|block| self.remember(block));
        ranges
    }

    fn remember(&mut self, block: Block) {
        if self.gone.len() == MAX_GONE {
            self.gone.pop_front();
        }
        self.gone.push_back(Block { is_freed: true, ..block });
    }

    fn reusing(&mut self, range: &Range<u64>) {
        self.gone.retain(|old| old.range.end <= range.start || range.end <= old.range.start);
    }

    /// Quarantines the live block that starts at `address`, and returns those that make way for it.
    pub(super) fn free(&mut self, address: u64) -> Option<Vec<Block>> {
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
    pub(super) fn release_while(&mut self, condition: impl Fn(&Self) -> bool) -> Vec<Block> {
        let mut released = Vec::new();
        while condition(self)
            && let Some(address) = self.quarantine.pop_front()
        {
            let Some(block) = self.blocks.remove(&address) else { continue };
            self.quarantined_bytes -= block.size();
            self.parts.remove_in(&block.range);
            released.push(block);
        }
        released
    }

    pub(super) fn owned(&self) -> impl Iterator<Item = &Block> {
        self.blocks
            .values()
            .filter(|block| block.is_owned_by_program)
            .chain(self.owned_parts.values())
    }

    /// The last block that starts at or before `address`, and the first that starts after it.
    fn around(&self, address: u64) -> [Option<&Block>; 2] {
        let before = self.blocks.range(..=address).next_back();
        let after = self.blocks.range(address.saturating_add(1)..).next();
        [before, after].map(|entry| entry.map(|(_, block)| block))
    }

    /// The block that holds `address`, red zones included.
    pub fn holder(&self, address: u64) -> Option<&Block> {
        self.around(address).into_iter().flatten().find(|block| block.padded.contains(&address))
    }

    /// Usable bytes around `address`, unless that byte is not usable. They may run past its page,
    /// and mean nothing there.
    pub fn usable(&self, address: u64, translation: &Translation) -> Option<Range<u64>> {
        let holds = |range: &Range<u64>| range.contains(&address);
        let around @ [before, after] = self.around(address);
        let mut neighbours = around.into_iter().flatten();
        if let Some(block) = neighbours.clone().find(|block| holds(&block.padded)) {
            let usable = if block.is_divided {
                self.parts.usable(address)
            } else {
                Some(block.range.clone())
            };
            return usable.filter(|range| holds(range) && !block.is_freed);
        }
        if translation.is_only_pinned {
            return self.pins.near(address).map(|pin| pin.range.clone()).find(holds);
        }
        let (start, end) = translation.mapping;
        let is_packed_with = |block: &Block| {
            matches!(block.origin, Origin::Pool | Origin::Import)
                && matches!(translation.location, Location::Vram(_))
                && (start..end).contains(&block.range.start)
        };
        let gap =
            before.map_or(0, |it| it.padded.end)..after.map_or(u64::MAX, |it| it.padded.start);
        (!neighbours.any(is_packed_with)).then_some(gap)
    }

    /// The first byte of `range`, which lies on one page, that may not be used.
    pub fn first_unusable(&self, mut range: Range<u64>, translation: &Translation) -> Option<u64> {
        while !range.is_empty() {
            match self.usable(range.start, translation) {
                Some(usable) => range.start = usable.end,
                None => return Some(range.start),
            }
        }
        None
    }

    /// Whether the aligned four bytes that hold `address` hold part of a variable.
    pub fn shares_word_with_variable(&self, address: u64) -> bool {
        let before = self.around(address | 3)[0];
        before.is_some_and(|it| it.origin == Origin::Variable && it.range.end > address & !3)
    }

    /// The block to name in a report about `address`.
    pub fn nearest(&self, address: u64) -> Option<&Block> {
        let whole = self.around(address).into_iter().flatten().filter(|block| !block.is_divided);
        let present = whole.chain(self.parts.around(address)).chain(self.pins.near(address));
        let gone = self.gone.iter().rfind(|block| block.range.contains(&address));
        present.chain(gone).min_by_key(|block| block.distance(address))
    }

    /// Whether `address` is just outside a block, where a red zone could have been.
    pub fn is_near_miss(&self, address: u64) -> bool {
        let distance = self.nearest(address).map(|block| block.distance(address));
        distance.is_some_and(|distance| (1..=RED_ZONE_BYTES).contains(&distance))
    }

    /// Whether races count on the page of `address`: on any but those that a runtime keeps to itself.
    pub fn is_programs(&self, address: u64) -> bool {
        self.holder(address)
            .is_none_or(|it| it.origin != Origin::Pool || it.is_divided || it.label.is_some())
    }

    pub fn is_managed(&self, address: u64) -> bool {
        self.holder(address).is_some_and(|block| block.origin == Origin::Pages)
    }

    /// Whether `address` is not known to lie in device memory.
    pub fn is_host_memory(&self, address: u64) -> bool {
        self.nearest(address).is_none_or(|block| !block.is_device_memory())
    }

    /// Says where `address` lies, and where that was allocated.
    pub fn place(&self, address: u64) -> Text {
        let block = self.nearest(address);
        let stack = block.and_then(|it| {
            it.stack.as_ref().or_else(|| self.owned_parts.get(&it.range.start)?.stack.as_ref())
        });
        let allocation =
            stack.map(|stack| stack.describe("allocated at").in_background().indented());
        Text::from(self.locate(address)).and(allocation.unwrap_or_default())
    }

    /// Says where `address` lies.
    pub fn locate(&self, address: u64) -> String {
        self.nearest(address).map_or(format!("address {address:#x}"), |block| block.locate(address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap_of(sizes: &[u64]) -> Heap {
        let mut heap = Heap::default();
        for (index, size) in (1..).zip(sizes) {
            let start = index << 32;
            heap.insert(Block::new(start..start + size, start..start + size, Origin::Pool));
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
