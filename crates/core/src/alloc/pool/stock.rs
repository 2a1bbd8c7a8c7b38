//! A pool's memory, and the choice of what serves a request.

use std::sync::Arc;

use memory::{Memory, MemoryObject, Permission};
use queue::Point;

use super::options::{PoolOptions, PoolUsage};
use super::parked::{Block, Parked};
use crate::alloc::arena::{Arena, Taken};
use crate::alloc::room::is_reached;
use crate::alloc::stamp::{Freed, Line};
use crate::device::Device;

/// A parked block may serve a request of down to half its size. What all such loans waste together
/// stays below this fraction of the most that was ever in use, and each takes that fraction of it.
const WASTE: usize = 16;
/// A request up to this fraction of a pool is too small for its place to matter; and so is a parked
/// block, beside a request.
const SMALL: usize = 16;
/// The sizes of this many requests are remembered.
const RECENT: usize = 32;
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
    parked: Parked,
    /// The bytes that loans have beyond their sizes.
    wasted: usize,
    /// Of the latest requests that have ended the parking.
    recent_sizes: [usize; RECENT],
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
            parked: Parked::default(),
            wasted: 0,
            recent_sizes: [0; RECENT],
        }
    }

    /// The arena, with all free memory in it.
    pub fn arena(&mut self) -> &mut Arena<Segment, Point> {
        self.unpark_from(0);
        &mut self.arena
    }

    /// Ends the loan of `size` bytes of `object`.
    #[inline]
    pub fn park(&mut self, object: Arc<MemoryObject>, size: usize, freed: Freed) {
        self.usage.used.subtract(size);
        self.wasted = self.wasted.saturating_sub(object.capacity() - size);
        if let Some(oldest) = self.parked.add((object, freed)) {
            self.unpark(oldest);
        }
    }

    /// A recent free that `line` may use, of one of `sizes` or a little more.
    #[inline]
    pub fn take_parked(&mut self, sizes: [usize; 2], line: &Line) -> Option<Arc<MemoryObject>> {
        let [wanted, least] = sizes;
        let spare = (self.usage.used.peak / WASTE).saturating_sub(self.wasted) / WASTE;
        self.parked.take(least..=wanted + spare.min(wanted), line)
    }

    /// Counts the loan of `size` bytes of `object`.
    #[inline]
    pub fn count_loan(&mut self, object: &MemoryObject, size: usize) {
        self.usage.used.add(size);
        self.wasted += object.capacity() - size;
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
        if (sizes[0] <= self.arena.reserved() / SMALL || self.recent_sizes.contains(&sizes[0]))
            && let Some(taken) = best_fit(&mut self.arena)
        {
            return Some(taken);
        }
        self.recent_sizes.rotate_right(1);
        self.recent_sizes[0] = sizes[0];
        self.unpark_from(sizes[0] / SMALL);
        if let Some(taken) = best_fit(&mut self.arena) {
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

    fn unpark_from(&mut self, size: usize) {
        let mut parked = std::mem::take(&mut self.parked);
        parked.take_from(size).for_each(|block| self.unpark(block));
        self.parked = parked;
    }

    fn unpark(&mut self, (object, freed): Block) {
        self.memory.remove(&object);
        let range = object.address()..object.address() + object.capacity();
        // As idle memory it joins more neighbours, and is the best fit for more streams.
        let is_idle = self.options.opportunistic && freed.point.is_behind();
        let Freed { stamp, point } = if is_idle { Freed::default() } else { freed };
        self.arena.give_back(object.whole().address(), range, stamp, point);
    }
}
