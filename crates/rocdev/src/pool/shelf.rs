//! A pool's free blocks, and the choice among them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

/// The blocks of one size that a search looks at, so that its cost does not grow with the pool.
const GLANCE: usize = 16;

/// Blocks by their capacity, oldest first. An emptied size keeps its list until the next
/// [sweep](Self::sweep), so taking a block and putting it back allocates nothing.
pub(super) struct Shelf<T>(BTreeMap<usize, VecDeque<T>>);

/// The capacities that may serve a request: less than half of a block is left unused.
pub(super) fn serving(capacity: usize) -> RangeInclusive<usize> {
    capacity..=capacity.saturating_mul(2) - 1
}

/// The capacities whose requests a new block of `capacity` can take over.
pub(super) fn outgrown_by(capacity: usize) -> RangeInclusive<usize> {
    capacity / 2..=capacity - 1
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Shelf<T> {
    #[inline]
    pub fn put(&mut self, capacity: usize, block: T) {
        self.0.entry(capacity).or_default().push_back(block);
    }

    /// The smallest block that is `wanted`, among the latest of each size.
    #[inline]
    pub fn take_recent(
        &mut self,
        sizes: RangeInclusive<usize>,
        wanted: impl Fn(&T) -> bool,
    ) -> Option<T> {
        self.0.range_mut(sizes).find_map(|(_, blocks)| {
            let from_end = blocks.iter().rev().take(GLANCE).position(&wanted)?;
            blocks.remove(blocks.len() - 1 - from_end)
        })
    }

    /// The smallest block that is `wanted`, among the oldest of each size. Those refused go to the
    /// back, so that one stalled stream's blocks cannot hide all others.
    pub fn take_old(
        &mut self,
        sizes: RangeInclusive<usize>,
        wanted: impl Fn(&T) -> bool,
    ) -> Option<T> {
        self.0.range_mut(sizes).find_map(|(_, blocks)| {
            let glance = blocks.len().min(GLANCE);
            let found = blocks.iter().take(glance).position(&wanted);
            blocks.rotate_left(found.unwrap_or(glance));
            found.and_then(|_| blocks.pop_front())
        })
    }

    /// Takes blocks that are `wanted`, largest first, until they add up to `bytes`.
    pub fn sweep(&mut self, mut bytes: usize, wanted: impl Fn(&T) -> bool) -> Vec<T> {
        let mut taken = Vec::new();
        for (capacity, blocks) in self.0.iter_mut().rev() {
            let mut unseen = blocks.len();
            while bytes > 0
                && unseen > 0
                && let Some(block) = blocks.pop_front()
            {
                unseen -= 1;
                if wanted(&block) {
                    bytes = bytes.saturating_sub(*capacity);
                    taken.push(block);
                } else {
                    blocks.push_back(block);
                }
            }
        }
        self.0.retain(|_, blocks| !blocks.is_empty());
        taken
    }

    pub fn blocks(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().flatten()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A block's capacity, its stream and a number of its own.
    type Block = (usize, u8, usize);

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]

        /// The model is a plain list, searched whole. No size gets more blocks than a glance sees.
        #[test]
        fn the_shelf_agrees_with_a_list(
            steps in prop::collection::vec((0..6u8, 1..12usize, 0..3u8), 0..120)
        ) {
            let (mut shelf, mut list) = (Shelf::default(), Vec::<Block>::new());
            for (number, (step, size, stream)) in steps.into_iter().enumerate() {
                let wanted = |block: &Block| block.1 == stream;
                let offered = list.iter().copied().filter(wanted).map(|block| block.0);
                let taken = match step {
                    0..3 if list.iter().filter(|block| block.0 == size).count() == GLANCE => vec![],
                    0..3 => {
                        shelf.put(size, (size, stream, number));
                        list.push((size, stream, number));
                        vec![]
                    }
                    3 | 4 => {
                        let take = [Shelf::take_recent, Shelf::take_old][usize::from(step - 3)];
                        let block = take(&mut shelf, serving(size), wanted);
                        let best = offered.filter(|it| *it >= size && *it < 2 * size).min();
                        prop_assert_eq!(block.map(|block| block.0), best);
                        Vec::from_iter(block)
                    }
                    _ => {
                        let blocks = shelf.sweep(size, wanted);
                        let bytes: usize = blocks.iter().map(|block| block.0).sum();
                        prop_assert!(bytes >= size.min(offered.sum()));
                        prop_assert!(blocks.last().is_none_or(|last| bytes - last.0 < size));
                        blocks
                    }
                };
                prop_assert!(taken.iter().all(|block| wanted(block) && list.contains(block)));
                list.retain(|block| !taken.contains(block));
                prop_assert_eq!(shelf.blocks().count(), list.len());
            }
        }
    }

    #[test]
    fn a_stalled_stream_does_not_hide_later_blocks_for_ever() {
        let mut shelf = Shelf::default();
        (0..3 * GLANCE).for_each(|_| shelf.put(1, false));
        shelf.put(1, true);
        let found = (0..4).map(|_| shelf.take_old(1..=1, |free| *free));
        assert_eq!(found.collect::<Vec<_>>(), [None, None, None, Some(true)]);
    }
}
