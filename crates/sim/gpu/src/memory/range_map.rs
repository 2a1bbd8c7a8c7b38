//! A map from disjoint address ranges to values.

use std::collections::BTreeMap;
use std::ops::Range;

/// A value must mean the same at every address of its range, since ranges are split freely.
pub struct RangeMap<V> {
    /// The end and value of each range, by its start.
    ranges: BTreeMap<u64, (u64, V)>,
}

impl<V> Default for RangeMap<V> {
    fn default() -> Self {
        Self { ranges: BTreeMap::new() }
    }
}

impl<V: Clone> RangeMap<V> {
    /// The range that holds `address`.
    pub fn get(&self, address: u64) -> Option<(Range<u64>, &V)> {
        let (&start, (end, value)) = self.ranges.range(..=address).next_back()?;
        (address < *end).then_some((start..*end, value))
    }

    /// The parts of ranges that lie within `range`, from the last to the first.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &V)> {
        let below_end = self.ranges.range(..range.end).rev();
        below_end
            .map(move |(&start, (end, value))| (start.max(range.start)..range.end.min(*end), value))
            .take_while(|(part, _)| !part.is_empty())
    }

    /// The whole gap in which `address` lies, given that no range holds it.
    pub fn gap_around(&self, address: u64) -> Range<u64> {
        let start = self.ranges.range(..=address).next_back().map_or(0, |(_, (end, _))| *end);
        start..self.ranges.range(address..).next().map_or(u64::MAX, |(&start, _)| start)
    }

    /// Cuts `range` out, and returns what was there, from the last part to the first.
    pub fn remove(&mut self, range: Range<u64>) -> Vec<(Range<u64>, V)> {
        let mut removed = Vec::new();
        while let Some((&start, (end, value))) = self.ranges.range_mut(..range.end).next_back() {
            let (whole_end, part) = (*end, start.max(range.start)..range.end.min(*end));
            if part.is_empty() {
                break;
            }
            let value = value.clone();
            if start < part.start {
                *end = part.start;
            } else {
                self.ranges.remove(&start);
            }
            if part.end < whole_end {
                self.ranges.insert(part.end, (whole_end, value.clone()));
            }
            removed.push((part, value));
        }
        removed
    }

    /// Fills `range`, which must be vacant.
    pub fn insert(&mut self, range: Range<u64>, value: V) {
        self.ranges.insert(range.start, (range.end, value));
    }

    /// Fills `range`, which must be vacant, and joins it to equal neighbours.
    pub fn insert_merging(&mut self, mut range: Range<u64>, value: V)
    where
        V: PartialEq,
    {
        if let Some((end, _)) = self.ranges.get(&range.end).filter(|(_, next)| *next == value) {
            let next = std::mem::replace(&mut range.end, *end);
            self.ranges.remove(&next);
        }
        match self.ranges.range_mut(..range.start).next_back() {
            Some((_, (end, before))) if *end == range.start && *before == value => *end = range.end,
            _ => self.insert(range, value),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_an_array(
            edits in prop::collection::vec((0..32u64, 1..9u64, prop::option::of(0..3u8)), 0..40)
        ) {
            let (mut map, mut model) = (RangeMap::default(), [None; 41]);
            for (start, len, value) in edits {
                let cells = &mut model[start as usize..][..len as usize];
                let removed = map.remove(start..start + len);
                let removed = removed.into_iter().rev().flat_map(|(part, old)| part.map(move |_| old));
                prop_assert!(removed.eq(cells.iter().flatten().copied()));
                cells.fill(value);
                if let Some(value) = value {
                    map.insert_merging(start..start + len, value);
                }
            }
            for (address, expected) in (0..).zip(model) {
                let found = map.get(address);
                prop_assert_eq!(found.as_ref().map(|(_, value)| **value), expected);
                if let Some((range, _)) = found {
                    prop_assert_ne!(model[range.end as usize], expected, "equal neighbours merge");
                }
            }
        }
    }
}
