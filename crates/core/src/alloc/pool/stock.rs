//! A pool's memory, and the choice of what serves a request.

use std::collections::VecDeque;
use std::sync::Arc;

use memory::{Memory, MemoryObject, Permission};
use queue::Point;

use super::options::{PoolOptions, PoolUsage};
use crate::alloc::arena::{Arena, Taken};
use crate::alloc::room::is_reached;
use crate::alloc::stamp::{Freed, Line};
use crate::device::Device;

/// The latest frees that stay whole, and in the memory object map. A loop that allocates the same
/// few sizes again and again then needs no search, no heap allocation and no change of that map.
const PARKED: usize = 32;
/// A pool gives empty segments back before it would hold a quarter more than was ever in use.
const SLACK: usize = 4;
/// Segments up to this fraction of a device's memory are divided.
const LARGEST_DIVIDED: u64 = 32;

pub(super) type Segment = Arc<MemoryObject>;

pub(super) struct Stock {
    pub options: PoolOptions,
    pub usage: PoolUsage,
    /// For each device.
    pub access: Vec<Permission>,
    /// Whether the program has dropped the pool.
    pub is_closed: bool,
    memory: &'static Memory,
    arena: Arena<Segment, Point>,
    /// Oldest first.
    parked: VecDeque<(Arc<MemoryObject>, Freed)>,
    /// Of the latest frees that have left those.
    unparked_sizes: [usize; PARKED],
}

impl Stock {
    pub fn new(device: Device, options: PoolOptions) -> Self {
        let mut access = vec![Permission::None; device.runtime().devices().len()];
        access[device.index()] = Permission::ReadWrite;
        Self {
            options,
            usage: PoolUsage::default(),
            access,
            is_closed: false,
            memory: device.runtime().memory(),
            arena: Arena::new((device.properties().memory_bytes / LARGEST_DIVIDED) as usize),
            parked: VecDeque::new(),
            unparked_sizes: [0; PARKED],
        }
    }

    /// The arena, with all free memory in it.
    pub fn arena(&mut self) -> &mut Arena<Segment, Point> {
        self.unpark_down_to(0);
        &mut self.arena
    }

    #[inline]
    pub fn park(&mut self, object: Arc<MemoryObject>, freed: Freed) {
        self.parked.push_back((object, freed));
        self.unpark_down_to(PARKED);
    }

    /// The latest free of `line` that has one of `sizes`.
    #[inline]
    pub fn take_parked(&mut self, sizes: [usize; 2], line: &Line) -> Option<Arc<MemoryObject>> {
        let serves = |(object, Freed { stamp, .. }): &(Arc<MemoryObject>, Freed)| {
            sizes.contains(&object.capacity()) && (stamp.line == line.id || stamp.is_idle())
        };
        self.parked.remove(self.parked.iter().rposition(serves)?).map(|(object, _)| object)
    }

    /// One of `sizes`, of memory that `line` may use without waiting.
    pub fn take(&mut self, sizes: [usize; 2], line: &Line) -> Option<Taken<Segment, Point>> {
        let PoolOptions { follow_events, opportunistic, .. } = self.options;
        if self.arena.reserved().saturating_sub(self.usage.used.current) < sizes[1] {
            return None;
        }
        let horizon = line.horizon(follow_events);
        let best_fit = |arena: &mut Arena<_, _>| arena.take_either(sizes, &horizon);
        // A size that comes again leaves the parked frees whole, so that a loop over several settles.
        if sizes.iter().any(|size| self.unparked_sizes.contains(size))
            && let Some(taken) = best_fit(&mut self.arena)
        {
            return Some(taken);
        }
        let arena = self.arena();
        best_fit(arena).or_else(|| {
            if !arena.has_pending() {
                return None;
            }
            arena.retire(|stamp, point| {
                opportunistic && !horizon.covers(stamp) && is_reached(point)
            });
            best_fit(arena).or_else(|| arena.take_across(sizes[1], |stamp| horizon.covers(stamp)))
        })
    }

    /// How large a segment to add for a request of `size` bytes.
    pub fn next_segment_size(&self, size: usize) -> usize {
        self.arena.next_segment_size(size, self.budget(size))
    }

    /// The most that it should hold once `size` more bytes are in use.
    pub fn budget(&self, size: usize) -> usize {
        let most_used = self.usage.used.peak.max(self.usage.used.current + size);
        (most_used + most_used / SLACK).min(self.options.limit.unwrap_or(usize::MAX))
    }

    /// Adds `segment`, and takes one of `sizes` from it.
    pub fn grow(&mut self, segment: Segment, sizes: [usize; 2]) -> Taken<Segment, Point> {
        let (start, size) = (segment.address(), segment.size());
        self.usage.reserved.add(size);
        let taken = self.arena.grow(start..start + size, segment, sizes);
        if taken.range.len() > size / 2 {
            self.arena.keep_for_large(start);
        }
        taken
    }

    /// Takes out empty segments whose frees are all `reached`, until it holds `keep` bytes at most.
    #[must_use = "the segments are still in the memory object map"]
    pub fn shrink_to(&mut self, keep: usize, reached: impl Fn(&Point) -> bool) -> Vec<Segment> {
        let excess = self.arena.reserved().saturating_sub(keep);
        let segments = if excess > 0 { self.arena().shrink(excess, reached) } else { Vec::new() };
        self.usage.reserved.current = self.arena.reserved();
        segments
    }

    /// The bytes of its empty segments, and the points that must be reached before they can go.
    pub fn spare(&mut self) -> (usize, Vec<Point>) {
        self.arena().empty_segments().fold(
            Default::default(),
            |(bytes, mut all), (size, points)| {
                all.extend(points.cloned());
                (bytes + size, all)
            },
        )
    }

    /// The most that it keeps once the host has waited.
    #[inline]
    pub fn threshold(&self) -> usize {
        if self.is_closed { 0 } else { self.options.release_threshold as usize }
    }

    #[inline]
    pub fn needs_settling(&self) -> bool {
        self.usage.reserved.current > self.threshold() || !self.options.opportunistic
    }

    #[inline]
    fn unpark_down_to(&mut self, count: usize) {
        while self.parked.len() > count
            && let Some((object, freed)) = self.parked.pop_front()
        {
            self.memory.remove(&object);
            self.unparked_sizes.rotate_right(1);
            self.unparked_sizes[0] = object.capacity();
            let range = object.address()..object.address() + object.capacity();
            // As idle memory it joins more neighbours, and is the best fit for more streams.
            let is_idle = self.options.opportunistic && freed.point.is_behind();
            let Freed { stamp, point } = if is_idle { Freed::default() } else { freed };
            self.arena.give_back(object.whole().address(), range, stamp, point);
        }
    }
}
