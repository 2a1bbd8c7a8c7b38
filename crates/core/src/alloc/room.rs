//! Making room: getting back what pools and graphs keep, and waiting for frees under way.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use queue::{Completions, Point};
use signal::Completion;

use crate::device::Device;
use crate::error::Result;
use crate::reactor::Underway;
use crate::reactor::workers::RUNNING_FOR;

const OWED: u8 = 1;
const UNDER_WAY: u8 = 2;

/// Locked before any of them.
static HOARDS: Mutex<Vec<(Device, Weak<dyn Hoard>)>> = Mutex::new(Vec::new());
/// [`OWED`], [`UNDER_WAY`], or zero if no hoard has anything to do after a wait.
static SETTLING: AtomicU8 = AtomicU8::new(0);

/// Something that keeps device memory which the program is not using.
pub(super) trait Hoard: Send + Sync {
    /// Gives back all of that which no work is using, and returns whether there was any.
    fn trim(&self) -> bool;
    /// The bytes that it could give back, and the points that must be reached first.
    fn spare(&self) -> (usize, Vec<Point>);
    /// Gives back what it should not keep, now that the host has waited for work.
    fn settle(&self) {}
    /// Forgets all of its memory, which no work is using.
    fn reset(&self);
}

pub(super) fn add_hoard(device: Device, hoard: Weak<dyn Hoard>) {
    let mut hoards = HOARDS.lock();
    hoards.retain(|(_, hoard)| hoard.strong_count() > 0);
    hoards.push((device, hoard));
}

/// Makes the next [`settle`] look at every hoard.
#[inline]
pub(super) fn owe_settling() {
    SETTLING.store(OWED, Relaxed);
}

/// Applies the pools' release thresholds. Call it when the host has waited for work.
#[inline]
pub(crate) fn settle() {
    if SETTLING.load(Relaxed) != 0 {
        settle_all();
    }
}

#[cold]
fn settle_all() {
    // Held throughout, so that no thread's wait ends while another is still freeing its memory.
    let hoards = HOARDS.lock();
    SETTLING.store(UNDER_WAY, Relaxed);
    hoards.iter().filter_map(|(_, hoard)| hoard.upgrade()).for_each(|hoard| hoard.settle());
    SETTLING.fetch_and(!UNDER_WAY, Relaxed);
}

/// Whether `point` has been reached. Places a marker if nothing else would ever tell.
pub(super) fn is_reached(point: &Point) -> bool {
    point.completion().is_ok_and(|work| work.is_none_or(|work| work.is_complete()))
}

/// A host function must not wait for frees, which may be behind it.
pub(super) fn may_wait() -> bool {
    RUNNING_FOR.get().is_none()
}

impl Device {
    /// Has `allocate` try again for as long as room can be made for `size` bytes.
    #[inline]
    pub(crate) fn with_room<T>(self, size: usize, allocate: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            match self.after_trimming(&allocate) {
                Err(error) if error.is_exhaustion() && self.await_a_free(size)? => {}
                // The last free under way may have ended in between.
                Err(error) if error.is_exhaustion() => return self.after_trimming(&allocate),
                result => return result,
            }
        }
    }

    /// Like [`Self::with_room`], with only the room that can be made without waiting.
    #[inline]
    pub(crate) fn after_trimming<T>(self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(error) if error.is_exhaustion() && self.trim_hoards() => allocate(),
            result => result,
        }
    }

    /// Forgets the memory of its pools and graphs. The caller has waited for every device.
    pub(crate) fn reset_hoards(self) {
        self.hoards().iter().for_each(|hoard| hoard.reset());
    }

    fn trim_hoards(self) -> bool {
        self.hoards().iter().fold(false, |any, hoard| hoard.trim() | any)
    }

    /// If the frees under way could make room for `size` bytes, waits for one and returns true.
    #[cold]
    fn await_a_free(self, size: usize) -> Result<bool> {
        let underway = Underway::bytes(self);
        let (mut bytes, mut work) = (underway, Completions::new());
        for (spare, points) in self.hoards().iter().map(|hoard| hoard.spare()) {
            bytes += spare as u64;
            work.extend(self.runtime().work_before(&points)?);
        }
        let usage = self.memory_usage()?;
        if bytes == 0 || (bytes + usage.free).min(usage.total) < size as u64 || !may_wait() {
            return Ok(false);
        }
        work.retain(|work| !work.is_complete());
        // Whatever was reached before that is found here, and whatever is reached later below.
        if self.trim_hoards() || work.is_empty() && underway == 0 {
            return Ok(true);
        }
        let has_news =
            || work.iter().any(Completion::is_complete) || Underway::bytes(self) != underway;
        Ok(self.runtime().context.waiter.wait_for_condition(has_news).map(|()| true)?)
    }

    fn hoards(self) -> Vec<Arc<dyn Hoard>> {
        let hoards = HOARDS.lock();
        hoards
            .iter()
            .filter(|(device, _)| *device == self)
            .filter_map(|(_, it)| it.upgrade())
            .collect()
    }
}
