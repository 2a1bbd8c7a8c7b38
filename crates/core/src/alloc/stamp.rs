//! Who may have memory that has been freed in order, but may still be in use.
//!
//! Frees are counted along *lines*, each of which runs in order: a stream, or a path through a
//! graph. Work that is known to come after a line's nth free may reuse all that its first n freed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use queue::Point;
use quick_lock::Mutex;
use smallvec::SmallVec;

/// The lines that a horizon remembers. Forgetting one only loses reuse.
const REMEMBERED_LINES: usize = 8;

/// The first `count` frees of one line. The default is no free at all, which everything follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// From one.
    pub line: u64,
    pub count: u64,
}

impl Stamp {
    pub fn is_idle(self) -> bool {
        self.line == 0
    }
}

/// The frees that some work is known to come after, latest learnt first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Horizon(SmallVec<[Stamp; 2]>);

impl Horizon {
    pub fn covers(&self, stamp: Stamp) -> bool {
        stamp.is_idle() || self.0.iter().any(|it| it.line == stamp.line && it.count >= stamp.count)
    }

    pub fn add(&mut self, stamp: Stamp) {
        if !self.covers(stamp) {
            self.0.retain(|it| it.line != stamp.line);
            self.0.truncate(REMEMBERED_LINES - 1);
            self.0.insert(0, stamp);
        }
    }

    pub fn stamps(&self) -> impl DoubleEndedIterator<Item = Stamp> {
        self.0.iter().copied()
    }
}

/// A stream as a line: its own frees, and those of others that its work comes after.
pub(crate) struct Line {
    pub id: u64,
    count: AtomicU64,
    followed: Mutex<Horizon>,
}

/// When memory stops being in use. The default is a time that has passed, for every stream.
#[derive(Clone, Default)]
pub(crate) struct Freed {
    pub stamp: Stamp,
    pub point: Point,
}

impl Line {
    pub fn new(id: u64) -> Self {
        Self { id, count: AtomicU64::new(0), followed: Mutex::default() }
    }

    /// Counts a free at `point`, which was taken first: an event that sees the count is then later.
    #[inline]
    pub fn free_at(&self, point: Point) -> Freed {
        Freed { stamp: Stamp { line: self.id, count: self.count.fetch_add(1, Release) + 1 }, point }
    }

    /// The frees that an event recorded from now on comes after.
    #[inline]
    pub fn frees(&self) -> Stamp {
        Stamp { line: self.id, count: self.count.load(Acquire) }
    }

    /// Notes that its later work comes after `frees`.
    #[inline]
    pub fn follow(&self, frees: Stamp) {
        if frees.count > 0 {
            self.followed.lock().add(frees);
        }
    }

    /// What its next work comes after: its own frees, and if asked those that it has waited for.
    pub(super) fn horizon(&self, with_events: bool) -> Horizon {
        let mut horizon =
            if with_events { self.followed.lock().clone() } else { Horizon::default() };
        horizon.add(Stamp { line: self.id, count: u64::MAX });
        horizon
    }
}
