//! Dividing segments into allocations, and joining them again.
//!
//! A request gets the smallest free range that it may use, and the rest of that stays free. A freed
//! range joins its neighbours at once if they are of the same line, or if all are idle; joining it
//! to any other would keep that from the requests which could have had it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use smallvec::SmallVec;

use super::stamp::{Horizon, Stamp};

/// Every allocation starts at a multiple of this.
pub(super) const GRANULE: usize = 256;
/// The driver gives whole pages.
pub(super) const PAGE: usize = 4096;
/// The ranges of one line that a search looks at, so that its cost does not grow with the arena.
const GLANCE: usize = 16;
/// A new segment is at least the first of these fractions of the others together, and the second if
/// there is room. So there are few segments, and little is lost at their ends.
const GROWTH: [usize; 2] = [64, 32];
/// A segment that was made for a large request serves those down to this fraction of it.
const SPREAD: usize = 8;
/// A request gets a segment that is not divided if no more than this fraction would be wasted.
const WASTE: usize = 8;
/// Below this size, a tool gets a gap behind each allocation in which to find overruns.
const GAPPED_BELOW: usize = 1 << 20;

/// Segments that each carry an `S`, and their free ranges that each carry a `T`: when it is reached.
pub(super) struct Arena<S, T> {
    segments: BTreeMap<usize, Segment<S>>,
    free: BTreeMap<usize, Free<T>>,
    /// The line, size and address of each free range.
    by_size: BTreeSet<(u64, usize, usize)>,
    reserved: usize,
    /// A larger segment is never divided, since any one allocation in it would keep all of it.
    largest_divided: usize,
}

struct Segment<S> {
    size: usize,
    taken: usize,
    /// Smaller requests stay out of it for as long as it is one of a few large segments.
    smallest: usize,
    value: S,
}

struct Free<T> {
    end: usize,
    stamp: Stamp,
    when: T,
}

/// What a request has got.
pub(super) struct Taken<S, T> {
    pub range: Range<usize>,
    pub segment: S,
    /// When the parts of it that were not idle are reached.
    pub earlier: SmallVec<[T; 1]>,
}

/// The bytes that an allocation of `size` takes if it can, and at the least.
pub(super) fn footprints(size: usize, is_watched: bool) -> Option<[usize; 2]> {
    let least = size.checked_next_multiple_of(GRANULE).filter(|it| *it < usize::MAX / 2)?;
    Some([least + if is_watched && size < GAPPED_BELOW { GRANULE } else { 0 }, least])
}

impl<S: Clone, T: Clone + Default> Arena<S, T> {
    pub fn new(largest_divided: usize) -> Self {
        let (segments, free, by_size) = Default::default();
        Self { segments, free, by_size, reserved: 0, largest_divided }
    }

    /// The bytes of all its segments.
    pub fn reserved(&self) -> usize {
        self.reserved
    }

    pub fn segments(&self) -> impl Iterator<Item = &S> {
        self.segments.values().map(|segment| &segment.value)
    }

    /// How large a segment to add for a request of `size` bytes, where it should stay within `budget`.
    pub fn next_segment_size(&self, size: usize, budget: usize) -> usize {
        let [least, most] = GROWTH.map(|fraction| self.reserved / fraction);
        let step = budget.saturating_sub(self.reserved).clamp(least, most);
        size.max(step.min(self.largest_divided) / PAGE * PAGE).next_multiple_of(PAGE)
    }

    /// Adds a segment, and takes the first of `sizes` that fits from its start.
    pub fn grow(&mut self, range: Range<usize>, value: S, sizes: [usize; 2]) -> Taken<S, T> {
        let (start, size) = (range.start, range.len());
        self.segments.insert(start, Segment { size, taken: 0, smallest: 0, value });
        self.reserved += size;
        self.insert(range, Stamp::default(), T::default());
        self.cut(start, sizes.into_iter().find_map(|it| self.portion(size, it)).unwrap_or(size))
    }

    /// Keeps much smaller requests out of the segment at `start`, which was made for a large one.
    /// They would outlast the large ones, and keep it from ever going back.
    pub fn keep_for_large(&mut self, start: usize) {
        self.segments.entry(start).and_modify(|it| it.smallest = it.size / SPREAD);
    }

    /// Undoes that for all segments.
    pub fn admit_all(&mut self) {
        self.segments.values_mut().for_each(|segment| segment.smallest = 0);
    }

    /// Takes `size` bytes from the smallest free range that `horizon` covers.
    pub fn take(&mut self, size: usize, horizon: &Horizon) -> Option<Taken<S, T>> {
        let smallest_of = |Stamp { line, .. }| {
            let large_enough = self.by_size.range((line, size, 0)..=(line, usize::MAX, usize::MAX));
            let covered = |(.., start): &&(_, _, usize)| horizon.covers(self.free[start].stamp);
            let admitted = large_enough.filter(|(.., start)| self.admits(*start, size));
            admitted.take(GLANCE).find(covered).map(|&(_, size, start)| (size, start))
        };
        let lines = horizon.stamps().chain([Stamp::default()]);
        let (found, start) = lines.filter_map(smallest_of).min()?;
        Some(self.cut(start, self.portion(found, size)?))
    }

    /// Takes `size` bytes from neighbouring ranges that are each `usable`. It looks at every range.
    pub fn take_across(
        &mut self,
        size: usize,
        usable: impl Fn(Stamp) -> bool,
    ) -> Option<Taken<S, T>> {
        let mut run = 0..0;
        let (start, size) =
            self.free.iter().filter(|(_, it)| usable(it.stamp)).find_map(|(&start, it)| {
                let goes_on = start == run.end && !self.segments.contains_key(&start);
                run = if goes_on { run.start..it.end } else { start..it.end };
                let portion = self.portion(run.len(), size)?;
                self.admits(start, size).then_some((run.start, portion))
            })?;
        Some(self.cut(start, size))
    }

    /// Frees what was taken, unless its segment has gone.
    pub fn give_back(&mut self, range: Range<usize>, stamp: Stamp, when: T) {
        let Some((start, segment)) = self.segments.range_mut(..=range.start).next_back() else {
            return;
        };
        if range.end <= start + segment.size {
            segment.taken -= range.len();
            self.insert(range, stamp, when);
        }
    }

    /// Makes idle each free range for which `is_reached` holds.
    pub fn retire(&mut self, is_reached: impl Fn(Stamp, &T) -> bool) {
        let pending =
            self.by_size.range((1, 0, 0)..).map(|&(.., start)| (start, &self.free[&start]));
        let reached = pending.filter(|(_, it)| is_reached(it.stamp, &it.when));
        for start in Vec::from_iter(reached.map(|(start, _)| start)) {
            let end = self.remove(start).end;
            self.insert(start..end, Stamp::default(), T::default());
        }
    }

    /// Whether any free range is not idle.
    pub fn has_pending(&self) -> bool {
        self.by_size.last().is_some_and(|&(line, ..)| line != 0)
    }

    /// The size of each segment with no allocation in it, and when its ranges are reached.
    pub fn empty_segments(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = &T>)> {
        self.empty().map(|range| (range.len(), self.free.range(range).map(|(_, free)| &free.when)))
    }

    /// Takes out segments with no allocation in them whose ranges are all reached, largest first,
    /// until they add up to `bytes`.
    pub fn shrink(&mut self, bytes: usize, is_reached: impl Fn(&T) -> bool) -> Vec<S> {
        let (mut empty, mut removed) = (Vec::from_iter(self.empty()), Vec::new());
        let goal = self.reserved.saturating_sub(bytes);
        empty.sort_by_key(Range::len);
        while self.reserved > goal
            && let Some(range) = empty.pop()
        {
            if self.free.range(range.clone()).all(|(_, free)| is_reached(&free.when)) {
                let starts =
                    Vec::from_iter(self.free.range(range.clone()).map(|(start, _)| *start));
                starts.into_iter().for_each(|start| _ = self.remove(start));
                self.reserved -= range.len();
                removed.extend(self.segments.remove(&range.start).map(|segment| segment.value));
            }
        }
        removed
    }

    fn empty(&self) -> impl Iterator<Item = Range<usize>> {
        let empty = self.segments.iter().filter(|(_, segment)| segment.taken == 0);
        empty.map(|(&start, segment)| start..start + segment.size)
    }

    /// Whether a request for `size` bytes may use the segment that holds `address`. One that is most
    /// of the arena serves all, as programs expect that fill a pool ahead of time.
    fn admits(&self, address: usize, size: usize) -> bool {
        let large = self.reserved / GROWTH[1]..=self.reserved / 2;
        let segment = self.segments.range(..=address).next_back();
        segment.is_some_and(|(_, it)| size >= it.smallest || !large.contains(&it.size))
    }

    /// How much of `free` bytes a request for `size` gets, if it may have them.
    fn portion(&self, free: usize, size: usize) -> Option<usize> {
        match free.checked_sub(size)? {
            _ if free <= self.largest_divided => Some(size),
            spare => (spare <= free / WASTE).then_some(free),
        }
    }

    /// Takes `size` bytes that are all free.
    fn cut(&mut self, start: usize, size: usize) -> Taken<S, T> {
        let (mut at, end, mut earlier) = (start, start + size, SmallVec::new());
        while at < end {
            let free = self.remove(at);
            at = free.end;
            earlier.extend((!free.stamp.is_idle()).then(|| free.when.clone()));
            if at > end {
                self.insert(end..at, free.stamp, free.when);
            }
        }
        let (_, segment) =
            self.segments.range_mut(..=start).next_back().expect("free ranges lie in segments");
        segment.taken += size;
        if size < segment.smallest {
            segment.smallest = 0;
        }
        Taken { range: start..end, segment: segment.value.clone(), earlier }
    }

    fn insert(&mut self, Range { mut start, end }: Range<usize>, stamp: Stamp, when: T) {
        let joins = |border, other: &Free<T>| {
            other.stamp.line == stamp.line && !self.segments.contains_key(&border)
        };
        let before = self.free.range(..start).next_back();
        let before =
            before.filter(|(_, it)| it.end == start && joins(start, it)).map(|(at, _)| *at);
        let after = self.free.get(&end).filter(|it| joins(end, it)).map(|_| end);
        let mut free = Free { end, stamp, when };
        for at in before.into_iter().chain(after) {
            let other = self.remove(at);
            let end = free.end.max(other.end);
            start = start.min(at);
            free = Free { end, ..if other.stamp.count > free.stamp.count { other } else { free } };
        }
        self.by_size.insert((stamp.line, free.end - start, start));
        self.free.insert(start, free);
    }

    fn remove(&mut self, start: usize) -> Free<T> {
        let free = self.free.remove(&start).expect("callers name free ranges");
        self.by_size.remove(&(free.stamp.line, free.end - start, start));
        free
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SEGMENT: usize = 24;

    fn horizon(stamps: &[(u64, u64)]) -> Horizon {
        let mut horizon = Horizon::default();
        stamps.iter().for_each(|&(line, count)| horizon.add(Stamp { line, count }));
        horizon
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]

        /// The model has the stamp of every free byte. Three segments touch each other.
        #[test]
        fn the_arena_agrees_with_a_table_of_bytes(
            steps in prop::collection::vec((0..7u8, 1..12usize, 1..4u64), 0..120)
        ) {
            let (mut arena, mut live) = (Arena::<usize, ()>::new(usize::MAX), Vec::new());
            for start in [0, SEGMENT, 2 * SEGMENT] {
                live.push(arena.grow(start..start + SEGMENT, start, [SEGMENT; 2]).range);
            }
            let mut bytes: Vec<Option<Stamp>> = vec![None; 3 * SEGMENT];
            for (count, (step, size, line)) in (1..).zip(steps) {
                match step {
                    0..3 => {
                        let own = horizon(&[(line, u64::MAX)]);
                        let usable = |byte: &Option<Stamp>| byte.is_some_and(|it| own.covers(it));
                        let fits = bytes.chunks(SEGMENT).any(|it| it.windows(size).any(|it| it.iter().all(usable)));
                        let taken = arena.take(size, &own).or_else(|| arena.take_across(size, |it| own.covers(it)));
                        prop_assert_eq!(taken.is_some(), fits);
                        if let Some(Taken { range, segment, .. }) = taken {
                            prop_assert!(range.len() == size && bytes[range.clone()].iter().all(usable));
                            prop_assert!(segment <= range.start && range.end <= segment + SEGMENT);
                            bytes[range.clone()].fill(None);
                            live.push(range);
                        }
                    }
                    3..6 if !live.is_empty() => {
                        let range = live.swap_remove(size % live.len());
                        bytes[range.clone()].fill(Some(Stamp { line, count }));
                        arena.give_back(range, Stamp { line, count }, ());
                    }
                    _ => {
                        arena.retire(|stamp, ()| stamp.line == line);
                        bytes.iter_mut().flatten().filter(|it| it.line == line).for_each(|it| *it = Stamp::default());
                    }
                }
                let empty = bytes.chunks(SEGMENT).filter(|it| it.iter().all(Option::is_some)).count();
                prop_assert_eq!(arena.empty_segments().count(), empty);
            }
        }
    }

    #[test]
    fn joined_ranges_are_as_late_as_the_later() {
        let mut arena = Arena::<(), u64>::new(usize::MAX);
        let first = arena.grow(0..8, (), [4; 2]).range;
        let second = arena.take(4, &Horizon::default()).unwrap().range;
        for (range, count) in [(second, 2), (first, 1)] {
            arena.give_back(range, Stamp { line: 1, count }, count);
        }
        assert!(arena.take(8, &horizon(&[(1, 1)])).is_none());
        assert!(arena.shrink(8, |count| *count < 2).is_empty());
        assert_eq!(arena.take(8, &horizon(&[(1, 2)])).unwrap().earlier[..], [2]);
    }

    #[test]
    fn a_very_large_segment_serves_only_requests_of_nearly_its_size() {
        let mut arena = Arena::<(), ()>::new(100);
        let whole = arena.grow(0..800, (), [790; 2]).range;
        arena.give_back(whole, Stamp::default(), ());
        assert!(
            arena.take(699, &Horizon::default()).is_none()
                && arena.take_across(699, |_| true).is_none()
        );
        assert_eq!(arena.take(700, &Horizon::default()).unwrap().range, 0..800);
    }
}
