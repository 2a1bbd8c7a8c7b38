//! The null stream, and the streams that follow it.
//!
//! Work on the null stream waits, on the GPU, for the earlier work of every follower, and theirs
//! waits for its. Neither side looks at the other unless that has been given something new, so the
//! cost does not grow with the number of streams.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use queue::{Completions, Point};
use slab::Slab;
use smallvec::SmallVec;

use crate::device::{Device, PerDevice};
use crate::error::Result;
use crate::exec::Runner;

const UNLISTED: usize = usize::MAX;

static ORDERS: PerDevice<NullOrder> = PerDevice::new();

/// A stream's runner, and its standing with the null stream.
pub(super) struct Seat {
    pub runner: Runner,
    /// The null stream's `submissions` when this stream last waited for it.
    null_seen: AtomicU64,
    /// Its key in [`Unseen::streams`], or [`UNLISTED`]. Changed only under that lock.
    listed_as: AtomicUsize,
}

impl Seat {
    pub fn new(runner: Runner) -> Self {
        Self { runner, null_seen: AtomicU64::new(0), listed_as: AtomicUsize::new(UNLISTED) }
    }
}

#[derive(Default)]
pub(super) struct NullOrder {
    null: OnceLock<Arc<Seat>>,
    submissions: AtomicU64,
    /// Locked before any queue.
    unseen: Mutex<Unseen>,
    has_unseen: AtomicBool,
}

/// Followers' work that the null stream has not been made to wait for.
#[derive(Default)]
struct Unseen {
    streams: Slab<Arc<Seat>>,
    /// The ends of streams that have left that list, each with a number that is greater for later ones.
    ends: Vec<(u64, Point)>,
    ends_so_far: u64,
}

/// Dropping this tells the other side of the work submitted meanwhile, even if that failed midway.
pub(super) struct Turn<'a> {
    order: &'a NullOrder,
    seat: &'a Arc<Seat>,
    is_null: bool,
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        let Self { order, seat, is_null } = *self;
        if is_null {
            order.submissions.fetch_add(1, Release);
        } else if seat.listed_as.load(Acquire) == UNLISTED {
            let mut unseen = order.unseen.lock();
            // First, so that a thread which finds the stream listed also finds this set.
            order.has_unseen.store(true, Release);
            if seat.listed_as.load(Relaxed) == UNLISTED {
                seat.listed_as.store(unseen.streams.insert(seat.clone()), Release);
            }
        }
    }
}

impl NullOrder {
    pub fn of(device: Device) -> &'static Self {
        ORDERS.of(device)
    }

    pub fn seat_null_stream(&self, seat: &Arc<Seat>) {
        self.null.get_or_init(|| seat.clone());
    }

    /// Makes a stream wait for what the rules put before its next work.
    #[inline]
    pub fn take_turn<'a>(&'a self, seat: &'a Arc<Seat>, is_null: bool) -> Result<Turn<'a>> {
        if !is_null {
            let submissions = self.submissions.load(Acquire);
            if seat.null_seen.load(Acquire) != submissions
                && let Some(null) = self.null.get()
            {
                seat.runner.strand.wait_for(&null.runner.strand.point())?;
                seat.null_seen.store(submissions, Release);
            }
        } else if self.has_unseen.load(Acquire) {
            self.wait_for_followers(&seat.runner)?;
        }
        Ok(Turn { order: self, seat, is_null })
    }

    /// Adds to `work` what the null stream's next work would wait for.
    #[inline]
    pub fn collect_followers(&self, work: &mut Completions) -> Result<()> {
        if self.has_unseen.load(Acquire) {
            let unseen = self.unseen.lock();
            for (_, seat) in &unseen.streams {
                work.extend(seat.runner.strand.completion()?);
            }
            for (_, end) in &unseen.ends {
                work.extend(end.completion()?);
            }
        }
        Ok(())
    }

    /// Tells a tool that the host has seen that work finish.
    #[cold]
    pub fn announce_followers_done(&self) {
        let unseen = self.unseen.lock();
        unseen.streams.iter().for_each(|(_, seat)| seat.runner.strand.announce_done());
        unseen.ends.iter().filter_map(|(_, end)| end.line()).for_each(|line| line.announce_done());
    }

    /// Keeps only the unfinished work of a stream that is being dropped.
    pub fn forget(&self, seat: &Seat) {
        if seat.listed_as.load(Relaxed) == UNLISTED {
            return;
        }
        let mut unseen = self.unseen.lock();
        if unseen.streams.try_remove(seat.listed_as.swap(UNLISTED, Relaxed)).is_some() {
            if unseen.ends.len() == unseen.ends.capacity() {
                unseen.ends.retain(|(_, end)| !end.has_passed());
            }
            unseen.ends_so_far += 1;
            let number = unseen.ends_so_far;
            unseen.ends.push((number, seat.runner.strand.point()));
        }
    }

    /// The queue may be full, so the waits are submitted with no lock held. Their ends stay listed
    /// until then, and another thread that comes meanwhile submits them too.
    #[cold]
    fn wait_for_followers(&self, null: &Runner) -> Result<()> {
        let mut unseen = self.unseen.lock();
        let Unseen { streams, ends, ends_so_far } = &mut *unseen;
        for seat in streams.drain() {
            // Unlisted before its end is read: work that this misses then lists it again.
            seat.listed_as.store(UNLISTED, Relaxed);
            *ends_so_far += 1;
            ends.push((*ends_so_far, seat.runner.strand.point()));
        }
        let (seen, ends) = (*ends_so_far, SmallVec::<[_; 4]>::from_iter(ends.iter().cloned()));
        drop(unseen);
        ends.iter().try_for_each(|(_, end)| null.strand.wait_for(end))?;

        let mut unseen = self.unseen.lock();
        unseen.ends.retain(|(number, _)| *number > seen);
        self.has_unseen.store(!unseen.streams.is_empty() || !unseen.ends.is_empty(), Release);
        Ok(())
    }
}
