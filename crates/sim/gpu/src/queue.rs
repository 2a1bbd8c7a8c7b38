//! What the driver and the device share of a queue.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use sim_isa::GlobalWaveSync;

use crate::Packet;

/// What a doorbell holds until it is first rung. Zero is a valid AQL value.
pub(crate) const NOT_RUNG: u64 = u64::MAX;

/// The packets that a queue carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    /// Dispatches and barriers.
    Aql,
    /// Copies.
    Sdma,
}

/// Where a queue's parts lie. All addresses are GPU addresses.
#[derive(Clone, Copy, Debug)]
pub struct QueueLayout {
    /// A number that no other queue of the process has had.
    pub id: u32,
    /// The GPU that serves it.
    pub gpu: usize,
    /// Its packets.
    pub kind: QueueKind,
    /// The ring.
    pub ring: u64,
    /// The ring's size, a power of two.
    pub ring_bytes: u64,
    /// Where the device reports how far it has read.
    pub read_index: u64,
    /// Where producers record how far they have reserved.
    pub write_index: u64,
    /// The context-save area, whose header says how to report errors; or 0.
    pub context_save_area: u64,
    /// The word that producers store to.
    pub doorbell: &'static AtomicU64,
}

impl QueueLayout {
    /// The address of the slot that holds the AQL packet with this index.
    #[inline]
    pub fn slot_address(&self, index: u64) -> u64 {
        self.ring + (index.wrapping_mul(Packet::BYTES) & (self.ring_bytes - 1))
    }
}

/// A queue that the device serves.
pub struct Queue {
    layout: QueueLayout,
    suspended: AtomicBool,
    stopped: AtomicBool,
    /// The compute units that it may use, if not all.
    units: Mutex<Option<Arc<[u32]>>>,
    wave_sync: OnceLock<GlobalWaveSync>,
}

impl Queue {
    pub(crate) fn new(layout: QueueLayout) -> Self {
        layout.doorbell.store(NOT_RUNG, Release);
        Self {
            layout,
            suspended: AtomicBool::new(false),
            stopped: AtomicBool::new(false),
            units: Mutex::default(),
            wave_sync: OnceLock::new(),
        }
    }

    /// Where its parts lie.
    #[inline]
    pub fn layout(&self) -> &QueueLayout {
        &self.layout
    }

    /// Holds the queue's work where it is, or lets it go on.
    pub fn set_suspended(&self, suspended: bool) {
        self.suspended.store(suspended, Release);
    }

    /// Confines later dispatches to these compute units. With none, they never start.
    pub fn set_compute_units(&self, units: impl IntoIterator<Item = u32>) {
        *self.units.lock() = Some(units.into_iter().collect());
    }

    /// Gives the queue the global wave sync unit, which cooperative kernels need.
    pub fn attach_wave_sync(&self) {
        self.wave_sync.get_or_init(GlobalWaveSync::default);
    }

    /// The global wave sync unit, if the queue has it.
    pub fn wave_sync(&self) -> Option<&GlobalWaveSync> {
        self.wave_sync.get()
    }

    /// Ends the queue for good, after a fault or when it is destroyed.
    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    pub(crate) fn is_runnable(&self) -> bool {
        !self.is_stopped() && !self.suspended.load(Acquire)
    }

    pub(crate) fn compute_units(&self) -> Option<Arc<[u32]>> {
        self.units.lock().clone()
    }

    pub(crate) fn doorbell(&self) -> u64 {
        self.layout.doorbell.load(Acquire)
    }
}
