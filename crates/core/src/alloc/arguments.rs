//! Where graphs keep the arguments of their kernels.
//!
//! The driver takes longer to pin memory than a graph takes to build, so stores share segments.
//! Device memory is cheap to get and scarce, so of that no more is held than is in use.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use queue::{ArgumentImage, ArgumentMemory};

use super::arena::{Arena, GRANULE, PAGE};
use super::stamp::{Horizon, Stamp};
use crate::device::{Device, PerDevice};
use crate::error::Result;

/// The least host memory that is taken from the driver, and the most that is kept while it is empty.
const SEGMENT_BYTES: usize = 1 << 20;

static SEGMENTS: PerDevice<Mutex<Segments>> = PerDevice::new();

struct Segments {
    arena: Arena<Arc<ArgumentMemory>, ()>,
    /// [`SEGMENT_BYTES`] if the latest segment was pinned, and else zero.
    slack: usize,
}

/// Memory that one GPU reads kernel arguments from. It is filled from its start, and its owner drops
/// it only when no dispatch that reads it is unfinished.
pub(crate) struct ArgumentStore {
    device: Device,
    segment: Arc<ArgumentMemory>,
    range: Range<usize>,
    next: usize,
}

impl Default for Segments {
    fn default() -> Self {
        Self { arena: Arena::new(usize::MAX), slack: 0 }
    }
}

impl ArgumentStore {
    /// An empty store of `size` bytes on `device`.
    pub fn new(device: Device, size: usize) -> Result<Self> {
        let (segments, size) = (SEGMENTS.of(device), size.next_multiple_of(GRANULE));
        let taken = segments.lock().arena.take(size, &Horizon::default());
        let taken = match taken {
            Some(taken) => taken,
            None => {
                let bytes = size.next_multiple_of(PAGE).max(segments.lock().slack);
                let new = ArgumentMemory::new(&device.runtime().context, device.index(), bytes)?;
                let Segments { arena, slack } = &mut *segments.lock();
                *slack = if new.is_pinned() { SEGMENT_BYTES } else { 0 };
                arena.grow(new.range(), Arc::new(new), [size; 2])
            }
        };
        Ok(Self { device, segment: taken.segment, next: taken.range.start, range: taken.range })
    }

    /// Adds `image` behind what it holds, and returns its address, unless there is no room.
    pub fn append(&mut self, image: &ArgumentImage) -> Option<usize> {
        let address = self.next.next_multiple_of(image.align());
        self.next = Some(address + image.size()).filter(|end| *end <= self.range.end)?;
        // SAFETY: the range is this store's alone, and no dispatch has been given this part of it.
        unsafe { self.segment.write(&self.device.runtime().context, address, image) };
        Some(address)
    }
}

impl Drop for ArgumentStore {
    fn drop(&mut self) {
        let mut segments = SEGMENTS.of(self.device).lock();
        let (Segments { arena, slack }, start) = (&mut *segments, self.segment.range().start);
        arena.give_back(start, self.range.clone(), Stamp::default(), ());
        let empty: usize = arena.empty_segments().map(|(size, _)| size).sum();
        let excess = arena.shrink(empty.saturating_sub(*slack), |()| true);
        // Not under the lock, since the driver may take long.
        drop(segments);
        drop(excess);
    }
}
