//! The allocations that a pool or a graph lends out of one block.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Block;

/// Parts never overlap. A freed one stays, for reports to name, until another takes its place.
#[derive(Default)]
pub(super) struct Parts(BTreeMap<u64, Block>);

impl Parts {
    pub fn insert(&mut self, part: Block) {
        self.remove_in(&part.range);
        self.0.insert(part.range.start, part);
    }

    /// Frees the part that starts at `address`, and returns its bytes.
    pub fn free(&mut self, address: u64) -> Option<Range<u64>> {
        let part = self.0.get_mut(&address)?;
        part.is_freed = true;
        Some(part.range.clone())
    }

    /// Takes out every part that shares a byte with `range`.
    pub fn remove_in(&mut self, range: &Range<u64>) -> Vec<Block> {
        let overlapping =
            self.0.range(..range.end).rev().take_while(|(_, it)| it.range.end > range.start);
        let starts = Vec::from_iter(overlapping.map(|(start, _)| *start));
        starts.iter().filter_map(|start| self.0.remove(start)).collect()
    }

    /// The last part that starts at or before `address`, and the first that starts after it.
    pub fn around(&self, address: u64) -> impl Iterator<Item = &Block> {
        let before = self.0.range(..=address).next_back();
        before
            .into_iter()
            .chain(self.0.range(address.saturating_add(1)..).next())
            .map(|(_, part)| part)
    }

    /// The bytes of the live part that holds `address`.
    pub fn usable(&self, address: u64) -> Option<Range<u64>> {
        let part = self.around(address).find(|it| it.range.contains(&address) && !it.is_freed);
        part.map(|part| part.range.clone())
    }
}
