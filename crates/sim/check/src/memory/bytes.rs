//! A set of the bytes of one page.

use std::iter;
use std::ops::Range;

use super::PAGE;
use super::host_page::prefetch;

/// A bit for each byte. Ranges given to it are not empty.
#[derive(Clone)]
pub(crate) struct ByteSet([u64; PAGE / 64]);

impl Default for ByteSet {
    fn default() -> Self {
        Self([0; PAGE / 64])
    }
}

/// The words that `range` touches, and its bits in each.
#[inline]
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (range.start / 64, (range.end - 1) / 64);
    (first..last + 1).map(move |word| {
        let from = if word == first { u64::MAX << (range.start % 64) } else { u64::MAX };
        let to = if word == last { u64::MAX >> (63 - (range.end - 1) % 64) } else { u64::MAX };
        (word, from & to)
    })
}

/// The same, if there is only one word, as there nearly always is for one lane.
#[inline(always)]
fn one_word(range: &Range<usize>) -> Option<(usize, u64)> {
    let (shift, len) = (range.start % 64, range.end - range.start);
    (shift + len <= 64).then(|| (range.start / 64, u64::MAX >> (64 - len) << shift))
}

fn lowest((word, bits): (usize, u64)) -> Option<usize> {
    (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize)
}

impl ByteSet {
    #[inline(always)]
    pub fn insert(&mut self, range: Range<usize>) {
        match one_word(&range) {
            Some((word, bits)) => self.0[word] |= bits,
            None => words(range).for_each(|(word, bits)| self.0[word] |= bits),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, byte: usize) {
        prefetch(&self.0[byte / 64]);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn contains(&self, byte: usize) -> bool {
        self.0[byte / 64] >> (byte % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn covers(&self, range: Range<usize>) -> bool {
        let has = |(word, bits): (usize, u64)| self.0[word] & bits == bits;
        one_word(&range).map_or_else(|| words(range).all(has), has)
    }

    pub fn first_in(&self, range: Range<usize>) -> Option<usize> {
        words(range).find_map(|(word, bits)| lowest((word, self.0[word] & bits)))
    }

    pub fn first_shared(&self, other: &Self) -> Option<usize> {
        iter::zip(&self.0, &other.0).map(|(a, b)| a & b).enumerate().find_map(lowest)
    }

    /// Empties the set, and passes each stretch of bytes that it held to `each`.
    pub fn drain(&mut self, mut each: impl FnMut(Range<usize>)) {
        let mut stretch = 0..0;
        for (word, bits) in self.0.iter_mut().enumerate() {
            while *bits != 0 {
                let first = bits.trailing_zeros();
                let end = first + (*bits >> first).trailing_ones();
                *bits &= u64::MAX.unbounded_shl(end);
                let start = 64 * word + first as usize;
                if start != stretch.end {
                    if !stretch.is_empty() {
                        each(stretch.clone());
                    }
                    stretch.start = start;
                }
                stretch.end = 64 * word + end as usize;
            }
        }
        if !stretch.is_empty() {
            each(stretch);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn range() -> impl Strategy<Value = Range<usize>> {
        (0..PAGE, 1..200usize).prop_map(|(start, len)| start..PAGE.min(start + len))
    }

    proptest! {
        #[test]
        fn agrees_with_an_array(ranges in prop::collection::vec(range(), 0..30), probe in range()) {
            let (mut set, mut model) = (ByteSet::default(), [false; PAGE]);
            for range in ranges {
                set.insert(range.clone());
                model[range].fill(true);
            }
            prop_assert_eq!(set.covers(probe.clone()), probe.clone().all(|byte| model[byte]));
            prop_assert_eq!(set.first_in(probe.clone()), probe.clone().find(|&byte| model[byte]));
            let mut drained = [false; PAGE];
            set.drain(|stretch| drained[stretch].fill(true));
            prop_assert_eq!(drained, model);
            prop_assert_eq!(set.first_in(0..PAGE), None);
        }
    }
}
