//! The null stream, and the streams that follow it.
//!
//! Work on the null stream waits, on the GPU, for the earlier work of every follower, and theirs
//! waits for its. Neither side looks at the other unless that has been given something new, so the
//! cost does not grow with the number of streams.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use queue::{Completions, Lane, Point};
use slab::Slab;

use crate::{Device, Result, Stream, StreamOptions};

const UNLISTED: usize = usize::MAX;

/// A stream's lane, and its standing with the null stream.
pub(super) struct Order {
    pub lane: Lane,
    /// The null stream's `submissions` when this stream last waited for it.
    null_seen: AtomicU64,
    /// Its key in [`Unseen::streams`], or [`UNLISTED`]. Changed only under that lock.
    listed_as: AtomicUsize,
}

impl Order {
    pub fn new(lane: Lane) -> Self {
        Self { lane, null_seen: AtomicU64::new(0), listed_as: AtomicUsize::new(UNLISTED) }
    }
}

pub(crate) struct NullStream {
    stream: OnceCell<Stream>,
    submissions: AtomicU64,
    /// Locked before any queue.
    unseen: Mutex<Unseen>,
    has_unseen: AtomicBool,
}

/// Followers' work that the null stream has not been made to wait for.
#[derive(Default)]
struct Unseen {
    streams: Slab<Arc<Order>>,
    of_dropped_streams: Vec<Point>,
}

/// Dropping this tells the other side of the work submitted meanwhile, even if that failed midway.
pub(super) struct Turn<'a> {
    null: &'a NullStream,
    order: &'a Arc<Order>,
    is_null: bool,
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        self.null.after_work(self.order, self.is_null);
    }
}

impl Device {
    /// HIP's legacy default stream, made on first use. Its work and that of streams with
    /// [`StreamOptions::follows_null_stream`] wait for each other.
    #[inline]
    pub fn null_stream(self) -> Result<&'static Stream> {
        let make = || Stream::new(self, StreamOptions::default(), true);
        self.state().null_stream.stream.get_or_try_init(make)
    }
}

impl NullStream {
    pub fn new() -> Self {
        Self {
            stream: OnceCell::new(),
            submissions: AtomicU64::new(0),
            unseen: Mutex::default(),
            has_unseen: AtomicBool::new(false),
        }
    }

    /// Makes a stream wait for what the rules put before its next work.
    #[inline]
    pub(super) fn take_turn<'a>(
        &'a self,
        order: &'a Arc<Order>,
        is_null: bool,
    ) -> Result<Turn<'a>> {
        self.before_work(order, is_null)?;
        Ok(Turn { null: self, order, is_null })
    }

    #[inline]
    fn before_work(&self, order: &Order, is_null: bool) -> Result<()> {
        if is_null {
            return if self.has_unseen.load(Acquire) {
                self.wait_for_followers(order)
            } else {
                Ok(())
            };
        }
        let submissions = self.submissions.load(Acquire);
        if order.null_seen.load(Acquire) != submissions
            && let Some(null) = self.stream.get()
        {
            order.lane.wait_for(&null.lane().point())?;
            order.null_seen.store(submissions, Release);
        }
        Ok(())
    }

    #[inline]
    fn after_work(&self, order: &Arc<Order>, is_null: bool) {
        if is_null {
            self.submissions.fetch_add(1, Release);
        } else if order.listed_as.load(Acquire) == UNLISTED {
            let mut unseen = self.unseen.lock();
            // First, so that a thread which finds the stream listed also finds this set.
            self.has_unseen.store(true, Release);
            if order.listed_as.load(Relaxed) == UNLISTED {
                order.listed_as.store(unseen.streams.insert(order.clone()), Release);
            }
        }
    }

    /// Adds to `work` what the null stream's next work would wait for.
    #[inline]
    pub(super) fn collect_followers(&self, work: &mut Completions) -> Result<()> {
        if self.has_unseen.load(Acquire) {
            let unseen = self.unseen.lock();
            for (_, order) in &unseen.streams {
                work.extend(order.lane.completion()?);
            }
            for point in &unseen.of_dropped_streams {
                work.extend(point.completion()?);
            }
        }
        Ok(())
    }

    /// Keeps only the unfinished work of a stream that is being dropped.
    pub(super) fn forget(&self, order: &Order) {
        if order.listed_as.load(Relaxed) == UNLISTED {
            return;
        }
        let mut unseen = self.unseen.lock();
        if unseen.streams.try_remove(order.listed_as.swap(UNLISTED, Relaxed)).is_some() {
            let points = &mut unseen.of_dropped_streams;
            if points.len() == points.capacity() {
                points.retain(|point| !point.has_passed());
            }
            points.push(order.lane.point());
        }
    }

    #[cold]
    fn wait_for_followers(&self, null: &Order) -> Result<()> {
        let mut unseen = self.unseen.lock();
        let Unseen { streams, of_dropped_streams: points } = &mut *unseen;
        for order in streams.drain() {
            // Unlisted before its end is read: work that this misses then lists it again.
            order.listed_as.store(UNLISTED, Relaxed);
            points.push(order.lane.point());
        }
        points.iter().try_for_each(|point| null.lane.wait_for(point))?;
        points.clear();
        // Only now may another thread skip this, and submit behind the waits.
        self.has_unseen.store(false, Release);
        Ok(())
    }
}
