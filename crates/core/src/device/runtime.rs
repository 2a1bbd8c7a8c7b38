//! The one runtime of a process.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};
use std::time::Duration;

use memory::Memory;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use queue::{Context, Queue, QueuePool};
use signal::WaitPolicy;

use super::code::Code;
use crate::error::Result;
use crate::settings::Settings;

pub(super) const DEFAULT_STACK_BYTES: u32 = 1024;

/// Nothing but constants is built before the first call, so that call may come from a static
/// constructor; and nothing is torn down, so the last may come from a static destructor.
pub(super) static RUNTIME: OnceCell<Runtime> = OnceCell::new();

/// The GPUs of this process and their memory.
pub struct Runtime {
    pub(crate) context: Arc<Context>,
    settings: Settings,
    pub(super) gpus: Vec<GpuState>,
}

pub(super) struct GpuState {
    pub index: usize,
    pub queues: QueuePool<Queue>,
    /// What is loaded, for naming the kernels in a fault report.
    pub code: Mutex<Vec<Weak<Code>>>,
    pub stack_bytes: AtomicU32,
    pub wait_policy: AtomicU32,
}

impl Runtime {
    pub(super) fn new(context: Context, settings: Settings) -> Self {
        let state = |index| GpuState {
            index,
            queues: QueuePool::new(settings.max_hardware_queues),
            code: Mutex::default(),
            stack_bytes: AtomicU32::new(DEFAULT_STACK_BYTES),
            wait_policy: AtomicU32::new(WaitPolicy::Brief as u32),
        };
        let gpus = (0..context.memory.topology().gpus.len()).map(state).collect();
        Self { context: Arc::new(context), settings, gpus }
    }

    /// The runtime, if it has been started.
    #[inline]
    pub fn running() -> Option<&'static Self> {
        RUNTIME.get()
    }

    /// The settings that it was started with.
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The memory object map, for finding out what an address is and for managed-memory advice.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.context.memory
    }

    /// Fails if a GPU has faulted.
    #[inline]
    pub fn check(&self) -> Result<()> {
        Ok(self.context.waiter.check()?)
    }

    /// The time on the clock of [`Event::time`](crate::Event::time).
    pub fn time(&self) -> Result<Duration> {
        let system = self.memory().topology().system;
        Ok(system.duration_of(system.ticks()?))
    }

    /// The index of the GPU whose own memory holds `address`.
    pub fn owner_of(&self, address: usize) -> Option<usize> {
        self.memory().summary(address)?.owner
    }
}
