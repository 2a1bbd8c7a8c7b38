//! GPU faults. The first is kept, and is the error of every later call.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

/// How long a caller waits for the report of a fault before it gets the error anyway.
const REPORT_PATIENCE: Duration = Duration::from_secs(2);

static FIRST: OnceLock<Fault> = OnceLock::new();
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

/// What went wrong on a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A kernel or a copy used an address that it may not.
    #[error("illegal {} at address {address:#x}", if *read_only { "write to read-only memory" } else { "memory access" })]
    IllegalAddress {
        /// The address, which hardware may round down to its page.
        address: usize,
        /// Whether it is mapped, but not for writing.
        read_only: bool,
    },
    /// A kernel used an address outside every kind of memory.
    #[error("illegal memory access outside the address space")]
    OutsideApertures,
    /// A kernel trapped, as `abort` and a failed `assert` do.
    #[error("a kernel trapped or failed an assertion")]
    Trap,
    /// A kernel met an instruction that the GPU does not have.
    #[error("a kernel met an illegal instruction")]
    IllegalInstruction,
    /// The scratch memory that a kernel needs could not be allocated.
    #[error("there is not enough memory for a kernel's scratch space")]
    OutOfScratch,
    /// A cooperative kernel did one of the things above. ROCr does not say which.
    #[error("a cooperative kernel trapped, failed an assertion or could not run")]
    Cooperative,
    /// A queue was stopped for another reason, which this holds in ROCr's words.
    #[error("a queue was stopped: {0}")]
    Queue(String),
    /// Work that had been waiting for its turn could not be started, for the reason that this holds.
    #[error("queued work could not be started: {0}")]
    NotStarted(String),
    /// The GPU was reset, or its memory failed.
    #[error("the GPU was reset or has failed")]
    DeviceLost,
    /// A stream was waiting for a shared event whose record will never be reached.
    #[error("a stream waits for an event of a process that has ended or faulted")]
    Abandoned,
    /// This process was forked from one that was using GPUs, whose queues it does not have.
    #[error("GPUs cannot be used in a process forked after their first use")]
    Forked,
}

impl Fault {
    /// The first fault, once its report is out: the program may exit as soon as it has the error.
    pub(crate) fn first() -> Option<Self> {
        let (fault, asked) = (FIRST.get()?, Instant::now());
        while !IS_REPORTED.load(Acquire) && asked.elapsed() < REPORT_PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        Some(fault.clone())
    }

    /// Keeps this fault, and returns true, unless there has been another.
    pub(crate) fn record(&self) -> bool {
        FIRST.get().is_none() && FIRST.set(self.clone()).is_ok()
    }

    pub(crate) fn set_reported() {
        IS_REPORTED.store(true, Release);
    }
}
