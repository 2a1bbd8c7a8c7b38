//! Dividing segments into allocations, and joining them again.
//!
//! A request gets the smallest free range that it may use, and the rest of that stays free. A freed
//! range joins its neighbours at once if they are of the same line, or if all are idle; joining it
//! to any other would keep that from the requests which could have had it.

use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::stamp::{Horizon, Stamp};
use super::vacancies::{Free, Vacancies};

/// Every allocation starts at a multiple of this.
pub(super) const GRANULE: usize = 256;
/// The driver gives whole pages.
pub(super) const PAGE: usize = 4096;
/// The ranges of one line and of like size that a search looks at, so that its cost does not grow with the arena.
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
    /// By their starts.
    segments: FxHashMap<usize, Segment<S>>,
    free: Vacancies<T>,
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
        Self {
            segments: FxHashMap::default(),
            free: Vacancies::new(),
            reserved: 0,
            largest_divided,
        }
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
        self.insert(Self::idle(range, start));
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

    /// Takes the first of `sizes` that it can, as [`Self::take`] does.
    #[inline]
    pub fn take_either(&mut self, sizes: [usize; 2], horizon: &Horizon) -> Option<Taken<S, T>> {
        let [wanted, least] = sizes;
        self.take(wanted, horizon)
            .or_else(|| (least < wanted).then(|| self.take(least, horizon))?)
    }

    /// Takes `size` bytes from the smallest free range that `horizon` covers.
    pub fn take(&mut self, size: usize, horizon: &Horizon) -> Option<Taken<S, T>> {
        let lines: SmallVec<[_; 4]> = horizon.stamps().map(|it| it.line).chain([0]).collect();
        let admits = |free: &Free<T>| self.admits(free.segment, size);
        let found =
            self.free.best_fit(size, (&lines, GLANCE), admits, |it| horizon.covers(it.stamp))?;
        Some(self.cut(found.range.start, self.portion(found.range.len(), size)?))
    }

    /// Takes `size` bytes from neighbouring ranges that are each `usable`. It looks at every range.
    pub fn take_across(
        &mut self,
        size: usize,
        usable: impl Fn(Stamp) -> bool,
    ) -> Option<Taken<S, T>> {
        let mut ranges = Vec::from_iter(self.free.all().filter(|it| usable(it.stamp)));
        ranges.sort_unstable_by_key(|it| it.range.start);
        let mut run = 0..0;
        let (start, size) = ranges.into_iter().find_map(|Free { range, segment, .. }| {
            let goes_on = range.start == run.end && range.start != *segment;
            run = if goes_on { run.start..range.end } else { range.clone() };
            let portion = self.portion(run.len(), size)?;
            self.admits(*segment, size).then_some((run.start, portion))
        })?;
        Some(self.cut(start, size))
    }

    /// Frees what was taken from the segment that starts at `segment`, unless that has gone.
    pub fn give_back(&mut self, segment: usize, range: Range<usize>, stamp: Stamp, when: T) {
        if let Some(Segment { taken, .. }) = self.segments.get_mut(&segment) {
            *taken -= range.len();
            self.insert(Free { range, segment, stamp, when });
        }
    }

    /// Makes idle each free range for which `is_reached` holds.
    pub fn retire(&mut self, is_reached: impl Fn(Stamp, &T) -> bool) {
        if !self.has_pending() {
            return;
        }
        let reached =
            self.free.all().filter(|it| !it.stamp.is_idle() && is_reached(it.stamp, &it.when));
        for start in Vec::from_iter(reached.map(|it| it.range.start)) {
            let Free { range, segment, .. } = self.free.remove(start);
            self.insert(Self::idle(range, segment));
        }
    }

    /// Whether any free range is not idle.
    pub fn has_pending(&self) -> bool {
        self.free.has_pending()
    }

    /// The size of each segment with no allocation in it, and when its ranges are reached.
    pub fn empty_segments(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = &T>)> {
        self.empty().map(|range| (range.len(), self.ranges_of(range.start).map(|it| &it.when)))
    }

    /// Takes out segments with no allocation in them whose ranges are all reached, largest first,
    /// until they add up to `bytes`.
    pub fn shrink(&mut self, bytes: usize, is_reached: impl Fn(&T) -> bool) -> Vec<S> {
        let (mut empty, mut removed) = (Vec::from_iter(self.empty()), Vec::new());
        let goal = self.reserved.saturating_sub(bytes);
        empty.sort_by_key(|range| (range.len(), range.start));
        while self.reserved > goal
            && let Some(range) = empty.pop()
        {
            if self.ranges_of(range.start).all(|free| is_reached(&free.when)) {
                let starts = Vec::from_iter(self.ranges_of(range.start).map(|it| it.range.start));
                starts.into_iter().for_each(|start| _ = self.free.remove(start));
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

    /// The free ranges of an empty segment.
    fn ranges_of(&self, segment: usize) -> impl Iterator<Item = &Free<T>> {
        let next = |free: &&Free<T>| self.free.starting_at(free.range.end);
        successors(self.free.starting_at(segment), next).take_while(move |it| it.segment == segment)
    }

    /// Whether a request for `size` bytes may use a segment. One that is most of the arena serves all,
    /// as programs expect that fill a pool ahead of time.
    fn admits(&self, segment: usize, size: usize) -> bool {
        let (segment, large) =
            (&self.segments[&segment], self.reserved / GROWTH[1]..=self.reserved / 2);
        size >= segment.smallest || !large.contains(&segment.size)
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
        let (mut at, end, mut earlier, mut segment) = (start, start + size, SmallVec::new(), 0);
        while at < end {
            let free = self.free.remove(at);
            (at, segment) = (free.range.end, free.segment);
            earlier.extend((!free.stamp.is_idle()).then(|| free.when.clone()));
            if at > end {
                // It would have been joined to its other neighbour before, if it could be.
                self.free.insert(Free { range: end..at, ..free });
            }
        }
        let segment = self.segments.get_mut(&segment).expect("free ranges lie in segments");
        segment.taken += size;
        if size < segment.smallest {
            segment.smallest = 0;
        }
        Taken { range: start..end, segment: segment.value.clone(), earlier }
    }

    fn insert(&mut self, mut free: Free<T>) {
        let joins = |it: &&Free<T>| (it.stamp.line, it.segment) == (free.stamp.line, free.segment);
        let neighbours =
            [self.free.ending_at(free.range.start), self.free.starting_at(free.range.end)];
        for start in neighbours.map(|it| Some(it.filter(joins)?.range.start)).into_iter().flatten()
        {
            let other = self.free.remove(start);
            let range = free.range.start.min(start)..free.range.end.max(other.range.end);
            free =
                Free { range, ..if other.stamp.count > free.stamp.count { other } else { free } };
        }
        self.free.insert(free);
    }

    fn idle(range: Range<usize>, segment: usize) -> Free<T> {
        Free { range, segment, stamp: Stamp::default(), when: T::default() }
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
                        arena.give_back(range.start / SEGMENT * SEGMENT, range, Stamp { line, count }, ());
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
            arena.give_back(0, range, Stamp { line: 1, count }, count);
        }
        assert!(arena.take(8, &horizon(&[(1, 1)])).is_none());
        assert!(arena.shrink(8, |count| *count < 2).is_empty());
        assert_eq!(arena.take(8, &horizon(&[(1, 2)])).unwrap().earlier[..], [2]);
    }

    #[test]
    fn a_very_large_segment_serves_only_requests_of_nearly_its_size() {
        let mut arena = Arena::<(), ()>::new(100);
        let whole = arena.grow(0..800, (), [790; 2]).range;
        arena.give_back(0, whole, Stamp::default(), ());
        assert!(
            arena.take(699, &Horizon::default()).is_none()
                && arena.take_across(699, |_| true).is_none()
        );
        assert_eq!(arena.take(700, &Horizon::default()).unwrap().range, 0..800);
    }
}
