//! What a pool and its allocations share, and how its memory comes back.

use std::sync::Arc;

use memory::MemoryObject;
use queue::Point;
use quick_lock::Mutex;

use super::stock::{Segment, Stock};
use crate::alloc::room::{self, Hoard, is_reached, owe_settling};
use crate::alloc::stamp::Freed;
use crate::device::Device;

/// A pool, for as long as the program has it or any of its allocations.
pub(super) struct Shared {
    pub device: Device,
    pub stock: Mutex<Stock>,
}

/// Gives an allocation of `size` bytes back to its pool.
#[inline]
pub(crate) fn take_back(object: Arc<MemoryObject>, size: usize, freed: Freed) {
    let Some(Ok(pool)) = object.lender().cloned().map(Arc::downcast::<Shared>) else { return };
    let mut stock = pool.stock.lock();
    stock.usage.used.subtract(size);
    stock.park(object, freed);
    if stock.needs_settling() {
        owe_settling();
    }
    if stock.is_closed {
        drop(stock);
        pool.wind_down();
    }
}

impl Shared {
    /// Gives back empty segments that no work is using, until it holds `keep` bytes at most. Returns
    /// whether any went.
    pub fn trim_to(&self, keep: usize) -> bool {
        let segments = self.stock.lock().shrink_to(keep, is_reached);
        self.release(segments)
    }

    /// Has the empty segments of a closed pool go as soon as they can, whether or not the host waits.
    #[cold]
    pub fn wind_down(self: Arc<Self>) {
        self.trim_to(0);
        let (runtime, (bytes, points)) = (self.device.runtime(), self.spare());
        if bytes > 0
            && let Ok(work) = runtime.work_before(&points)
        {
            let _ = runtime.after(work, move |outcome| {
                if outcome.is_ok() {
                    owe_settling();
                    room::settle();
                }
                drop(self);
            });
        }
    }

    /// Not under the pool's lock, since the driver may take long.
    fn release(&self, segments: Vec<Segment>) -> bool {
        segments.iter().for_each(|segment| self.device.runtime().memory().remove_segment(segment));
        !segments.is_empty()
    }
}

impl Hoard for Shared {
    fn trim(&self) -> bool {
        self.trim_to(0)
    }

    fn spare(&self) -> (usize, Vec<Point>) {
        self.stock.lock().spare()
    }

    fn settle(&self) {
        let mut stock = self.stock.lock();
        if !stock.needs_settling() {
            return;
        }
        // What the host has waited for is any stream's to have, whatever the options.
        stock.arena().retire(|_, point| point.is_behind());
        if stock.arena().has_pending() {
            owe_settling();
        }
        let threshold = stock.threshold();
        let segments = stock.shrink_to(threshold, Point::has_passed);
        drop(stock);
        self.release(segments);
    }

    /// The caller takes the allocations out of the memory object map.
    fn reset(&self) {
        let mut stock = self.stock.lock();
        let segments = Vec::from_iter(stock.arena().segments().cloned());
        let (access, is_closed) = (stock.access.clone(), stock.is_closed);
        *stock = Stock::new(self.device, stock.options);
        (stock.access, stock.is_closed) = (access, is_closed);
        drop(stock);
        self.release(segments);
    }
}
