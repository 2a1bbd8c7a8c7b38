//! The free ranges of an arena, found by either end or by size.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::stamp::Stamp;

/// Each doubling of the size is divided into this many classes.
const CLASSES_PER_DOUBLING: u32 = 8;
const CLASSES: usize = (usize::BITS * CLASSES_PER_DOUBLING) as usize;

/// A free range, which carries a `T`: when it is reached.
pub(super) struct Free<T> {
    pub range: Range<usize>,
    /// The start of its segment.
    pub segment: usize,
    pub stamp: Stamp,
    pub when: T,
}

/// The line, size and address of a free range.
type Rank = (u64, usize, usize);

pub(super) struct Vacancies<T> {
    by_start: FxHashMap<usize, Free<T>>,
    start_by_end: FxHashMap<usize, usize>,
    /// Each in order. Most have a range or two, so that searching one costs next to nothing.
    classes: Vec<BTreeSet<Rank>>,
    /// A bit for each class that has any.
    occupied: [u64; CLASSES / 64],
    pending: usize,
}

impl<T> Vacancies<T> {
    pub fn new() -> Self {
        let (by_start, start_by_end, classes, occupied) = Default::default();
        Self { by_start, start_by_end, classes, occupied, pending: 0 }
    }

    #[inline]
    pub fn starting_at(&self, start: usize) -> Option<&Free<T>> {
        self.by_start.get(&start)
    }

    #[inline]
    pub fn ending_at(&self, end: usize) -> Option<&Free<T>> {
        self.starting_at(*self.start_by_end.get(&end)?)
    }

    /// In no order.
    pub fn all(&self) -> impl Iterator<Item = &Free<T>> {
        self.by_start.values()
    }

    /// Whether any is not idle.
    pub fn has_pending(&self) -> bool {
        self.pending > 0
    }

    /// The smallest range of at least `size` bytes, and of those the lowest, that is of one of `lines`
    /// and `suits`. Of each line and class it looks at the first `glance` that are `eligible`.
    #[inline]
    pub fn best_fit(
        &self,
        size: usize,
        (lines, glance): (&[u64], usize),
        eligible: impl Fn(&Free<T>) -> bool,
        suits: impl Fn(&Free<T>) -> bool,
    ) -> Option<&Free<T>> {
        let mut class = class_of(size);
        loop {
            class = self.next_occupied(class)?;
            let best_of = |&line: &u64| {
                let large_enough = self.classes[class].range((line, size, 0)..);
                let ranges =
                    large_enough.take_while(|it| it.0 == line).map(|it| &self.by_start[&it.2]);
                ranges.filter(|free| eligible(free)).take(glance).find(|free| suits(free))
            };
            let best =
                lines.iter().filter_map(best_of).min_by_key(|it| (it.range.len(), it.range.start));
            if best.is_some() {
                return best;
            }
            class += 1;
        }
    }

    #[inline]
    pub fn insert(&mut self, free: Free<T>) {
        let (start, size) = (free.range.start, free.range.len());
        let class = class_of(size);
        if class >= self.classes.len() {
            self.classes.resize_with(class + 1, BTreeSet::new);
        }
        self.classes[class].insert((free.stamp.line, size, start));
        self.occupied[class / 64] |= 1 << (class % 64);
        self.pending += usize::from(!free.stamp.is_idle());
        self.start_by_end.insert(free.range.end, start);
        self.by_start.insert(start, free);
    }

    #[inline]
    pub fn remove(&mut self, start: usize) -> Free<T> {
        let free = self.by_start.remove(&start).expect("callers name free ranges");
        let class = class_of(free.range.len());
        self.classes[class].remove(&(free.stamp.line, free.range.len(), start));
        self.occupied[class / 64] &= !(u64::from(self.classes[class].is_empty()) << (class % 64));
        self.pending -= usize::from(!free.stamp.is_idle());
        self.start_by_end.remove(&free.range.end);
        free
    }

    #[inline]
    fn next_occupied(&self, class: usize) -> Option<usize> {
        (class / 64..self.occupied.len()).find_map(|word| {
            let bits = self.occupied[word] & u64::MAX << class.saturating_sub(word * 64);
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        })
    }
}

/// Never lower for a greater size, which is not zero.
#[inline]
fn class_of(size: usize) -> usize {
    let below_top_bit = size << size.leading_zeros() << 1;
    let step = below_top_bit >> (usize::BITS - CLASSES_PER_DOUBLING.ilog2());
    (size.ilog2() * CLASSES_PER_DOUBLING) as usize + step
}
