//! A map from address ranges to values, searched by any address inside a range.

use std::collections::BTreeMap;
use std::ops::Range;

/// Something that occupies addresses.
pub trait Spanned: Clone {
    /// Its ranges: none empty, none overlapping another.
    fn spans(&self) -> impl Iterator<Item = Range<usize>>;
}

/// Values under half-open ranges that never overlap.
#[derive(Debug)]
pub struct AddressMap<T> {
    by_start: BTreeMap<usize, Entry<T>>,
}

#[derive(Debug)]
struct Entry<T> {
    // Kept here so that a miss touches no value.
    end: usize,
    value: T,
}

impl<T> Default for AddressMap<T> {
    fn default() -> Self {
        Self { by_start: BTreeMap::new() }
    }
}

impl<T: Spanned> AddressMap<T> {
    /// Adds `value` under all its ranges, or under none if one overlaps a range in the map.
    pub fn insert(&mut self, value: &T) -> bool {
        let vacant = value.spans().all(|span| !self.overlaps(&span));
        if vacant {
            for Range { start, end } in value.spans() {
                self.by_start.insert(start, Entry { end, value: value.clone() });
            }
        }
        vacant
    }

    /// Whether any byte of `range` is taken.
    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        let last = self.by_start.range(..range.end).next_back();
        last.is_some_and(|(_, entry)| entry.end > range.start)
    }

    /// The value whose range holds `address`, and the offset of `address` in that range.
    #[inline]
    pub fn find(&self, address: usize) -> Option<(&T, usize)> {
        let (start, entry) = self.by_start.range(..=address).next_back()?;
        (address < entry.end).then_some((&entry.value, address - start))
    }

    /// Erases every range of `value`.
    pub fn remove(&mut self, value: &T) {
        for span in value.spans() {
            self.by_start.remove(&span.start);
        }
    }

    /// The last range that starts at or before `address`, and the first that starts after it.
    pub fn around(&self, address: usize) -> impl Iterator<Item = (Range<usize>, &T)> {
        let before = self.by_start.range(..=address).next_back();
        let after = self.by_start.range(address.saturating_add(1)..).next();
        before.into_iter().chain(after).map(|(&start, entry)| (start..entry.end, &entry.value))
    }

    /// Every value, once.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        let is_first = |start, value: &T| value.spans().next().is_some_and(|it| it.start == start);
        let entries = self.by_start.iter();
        entries.filter_map(move |(&start, Entry { value, .. })| {
            is_first(start, value).then_some(value)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SPACE: usize = 128;

    /// A block in the lower half of the address space, perhaps with an alias in the upper half.
    #[derive(Clone, Debug, PartialEq)]
    struct Block {
        starts: Vec<usize>,
        size: usize,
    }

    impl Spanned for Block {
        fn spans(&self) -> impl Iterator<Item = Range<usize>> {
            self.starts.iter().map(|&start| start..start + self.size)
        }
    }

    #[derive(Clone, Debug)]
    enum Step {
        Insert(Block),
        RemoveAt(usize),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let block = (0..56usize, prop::option::of(64..120usize), 1..=8usize);
        let insert = block.prop_map(|(start, alias, size)| {
            Step::Insert(Block { starts: [start].into_iter().chain(alias).collect(), size })
        });
        prop::collection::vec(prop_oneof![insert, (0..SPACE).prop_map(Step::RemoveAt)], 0..60)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        /// The model records the owner and offset of every single byte.
        #[test]
        fn the_map_agrees_with_a_table_of_bytes(steps in steps()) {
            let mut map = AddressMap::default();
            let mut bytes: Vec<Option<(Block, usize)>> = vec![None; SPACE];
            let mut blocks = 0;
            for step in steps {
                match step {
                    Step::Insert(block) => {
                        let vacant = block.spans().flatten().all(|at| bytes[at].is_none());
                        prop_assert_eq!(map.insert(&block), vacant);
                        for span in block.spans().filter(|_| vacant) {
                            for (offset, at) in span.enumerate() {
                                bytes[at] = Some((block.clone(), offset));
                            }
                        }
                        blocks += usize::from(vacant);
                    }
                    Step::RemoveAt(address) => {
                        if let Some((block, _)) = bytes[address].clone() {
                            map.remove(&block);
                            block.spans().flatten().for_each(|at| bytes[at] = None);
                            blocks -= 1;
                        }
                    }
                }
                for (address, owner) in bytes.iter().enumerate() {
                    let expected = owner.as_ref().map(|(block, offset)| (block, *offset));
                    prop_assert_eq!(map.find(address), expected);
                }
                prop_assert_eq!(map.values().count(), blocks);
            }
        }
    }
}
