//! What all queues of a process share.

use memory::Memory;
use signal::Waiter;

use crate::{Coherence, CuMask};

/// The user's say in how queues work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether a wait appends a barrier packet. If not, every dispatch carries a signal and
    /// releases at system scope, and a wait uses the last one's.
    pub barrier_sync: bool,
    /// Whether every dispatch acquires and releases at system scope.
    pub always_system_scope: bool,
    /// Whether kernel arguments go in VRAM where they can. `None` leaves it to the chip.
    pub device_kernargs: Option<bool>,
    /// Whether the CPU's writes to VRAM are flushed through the HDP register where there is one.
    pub flush_by_register: bool,
    /// The compute units that all queues are confined to.
    pub global_cu_mask: Option<CuMask>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            barrier_sync: true,
            always_system_scope: false,
            device_kernargs: None,
            flush_by_register: false,
            global_cu_mask: None,
        }
    }
}

/// The services and options that queues work with.
pub struct Context {
    /// The process's memory.
    pub memory: Memory,
    /// For each device, its fences and flushes.
    pub coherence: Vec<Coherence>,
    /// Where to wait for room in a queue.
    pub waiter: Waiter,
    /// The user's options.
    pub options: Options,
    pub(crate) on_error: fn(usize, hsa::Status),
}

impl Context {
    /// `on_error` is told the device and the cause when an error stops a queue, on a thread of
    /// ROCr's.
    pub fn new(memory: Memory, options: Options, on_error: fn(usize, hsa::Status)) -> Self {
        let gpus = memory.topology().gpus.iter();
        let coherence = gpus.map(|gpu| Coherence::of(gpu, &options)).collect();
        Self { memory, coherence, waiter: Waiter::default(), options, on_error }
    }
}
