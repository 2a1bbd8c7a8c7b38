//! Who may have a block that was freed on a stream, and when.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use queue::Point;
use smallvec::SmallVec;

use crate::{Result, Stream};

/// From this size on ROCr asks the driver for memory, which costs far more than a marker. So the
/// free of such a block is announced, and other streams learn of it as soon as it is reached.
const ANNOUNCED_BYTES: usize = 2 << 20;
/// The other streams whose frees a stream remembers having waited for.
const FOLLOWED_STREAMS: usize = 8;

/// The first `count` frees of one stream.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Frees {
    stream: u64,
    count: u64,
}

/// A stream's own frees, and those of others that its work comes after.
#[derive(Default)]
pub(crate) struct FreeOrder {
    count: AtomicU64,
    followed: Mutex<SmallVec<[Frees; 1]>>,
}

/// When a block stops being in use. The default is a time that has passed, for every stream.
#[derive(Default)]
pub(super) struct Freed {
    /// The frees up to and including this one.
    by: Frees,
    pub point: Point,
}

impl Freed {
    /// After the work submitted to `stream` so far.
    #[inline]
    pub fn on(stream: &Stream, capacity: usize) -> Result<Self> {
        let point = stream.ordered(|lane| match capacity {
            ANNOUNCED_BYTES.. => Ok(lane.announced_point()?),
            _ => Ok(lane.point()),
        })?;
        // Counted after the point is taken, so an event that sees the count is later than that.
        let count = stream.free_order().count.fetch_add(1, Release) + 1;
        Ok(Self { by: Frees { stream: stream.id(), count }, point })
    }

    /// Whether `stream` comes after it by its own order.
    #[inline]
    pub fn precedes(&self, stream: &Stream) -> bool {
        self.by.stream == stream.id() || self.by.count == 0
    }

    /// Whether `stream` comes after it through an event that it has waited for.
    pub fn was_awaited_by(&self, stream: &Stream) -> bool {
        let covers = |it: &Frees| it.stream == self.by.stream && it.count >= self.by.count;
        stream.free_order().followed.lock().iter().any(covers)
    }

    /// Whether it has been reached. Places a marker if nothing else would ever tell.
    pub fn is_reached(&self) -> bool {
        self.point.completion().is_ok_and(|work| work.is_none_or(|work| work.is_complete()))
    }
}

impl Stream {
    /// The frees that an event recorded from now on comes after.
    #[inline]
    pub(crate) fn frees(&self) -> Frees {
        Frees { stream: self.id(), count: self.free_order().count.load(Acquire) }
    }

    /// Notes that this stream's later work comes after `frees`.
    #[inline]
    pub(crate) fn follow(&self, frees: Frees) {
        if frees.count > 0 {
            let mut followed = self.free_order().followed.lock();
            followed.retain(|it| it.stream != frees.stream);
            followed.truncate(FOLLOWED_STREAMS - 1);
            followed.insert(0, frees);
        }
    }
}
