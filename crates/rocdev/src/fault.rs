//! GPU faults: recorded once, explained on stderr, and returned by every later call.
//!
//! ROCr reports only the first memory fault of a process and never completes the faulted work, so
//! no device can be trusted afterwards and the waking of waiters is up to us.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::OnceLock;

use hsa::{Status, SystemFault};
use memory::Neighbour;
use parking_lot::Mutex;

use crate::{Device, Result, Runtime, workers};

static FIRST: OnceLock<Fault> = OnceLock::new();
static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());

type Listener = Box<dyn FnOnce(&Fault) + Send>;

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
    pub(crate) fn first() -> Option<Self> {
        FIRST.get().cloned()
    }
}

impl Runtime {
    /// Has another thread call `listener` once a GPU has faulted, after waiting threads have been
    /// woken. If one has faulted already, that is at once.
    pub fn on_fault(&self, listener: impl FnOnce(&Fault) + Send + 'static) {
        LISTENERS.lock().push(Box::new(listener));
        if self.check().is_err() {
            call_listeners();
        }
    }
}

fn call_listeners() {
    let Some(fault) = FIRST.get() else { return };
    for listener in std::mem::take(&mut *LISTENERS.lock()) {
        // With no thread to be had, the fault still reaches the program as an error.
        let _ = workers::spawn(move || listener(fault));
    }
}

pub(crate) fn install_handlers(system: hsa::System) -> Result<()> {
    extern "C" fn in_forked_child() {
        if let Some(runtime) = Runtime::running() {
            FIRST.get_or_init(|| Fault::Forked);
            runtime.context.waiter.halt();
        }
    }
    // SAFETY: the handler takes no lock and allocates nothing.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    Ok(system.on_fault(on_system_fault)?)
}

fn on_system_fault(fault: SystemFault) {
    let (gpu, fault) = match fault {
        SystemFault::Memory { gpu, address, read_only } => {
            (gpu, Fault::IllegalAddress { address, read_only })
        }
        SystemFault::Hardware { gpu } => (gpu, Fault::DeviceLost),
    };
    raise(Runtime::running().and_then(|runtime| runtime.memory().topology().device_of(gpu)), fault);
}

pub(crate) fn on_queue_error(device: usize, status: Status) {
    let fault = match status {
        Status::EXCEPTION => Fault::Trap,
        Status::ILLEGAL_INSTRUCTION => Fault::IllegalInstruction,
        Status::APERTURE_VIOLATION => Fault::OutsideApertures,
        Status::OUT_OF_RESOURCES => Fault::OutOfScratch,
        other => Fault::Queue(other.to_string()),
    };
    raise(Some(device), fault);
}

pub(crate) fn raise(device: Option<usize>, fault: Fault) {
    let Some(runtime) = Runtime::running() else { return };
    if FIRST.set(fault.clone()).is_ok() {
        // Before any waiter wakes, since its program may exit at once.
        let device = device.and_then(|index| runtime.device(index).ok());
        let report = explain(runtime, device, &fault);
        let _ = io::stderr().write_all(report.as_bytes());
        tracing::error!(target: "rocdev::kernel", "a GPU has faulted: {fault}");
        trace::fault(&report);
        runtime.context.waiter.halt();
        call_listeners();
    }
}

fn explain(runtime: &Runtime, device: Option<Device>, fault: &Fault) -> String {
    let place = device.map_or("another GPU".into(), |device| format!("device {}", device.index()));
    let mut report = format!("rocdev: fault on {place}: {fault}\n");
    if let Fault::IllegalAddress { address, .. } = *fault
        && let Some(block) = runtime.memory().nearest(address)
    {
        let _ = writeln!(report, "  the address is {}", relate(address, &block));
    }
    let Some(device) = device else { return report };
    let _ = device.state().queues.try_for_each(|queue| {
        let Some((running, queued)) = queue.running_kernel_objects() else { return Ok(()) };
        for name in running.into_iter().filter_map(|object| device.kernel_name(object)) {
            writeln!(report, "  kernel in flight: {name}")?;
        }
        match queued {
            0 => Ok(()),
            _ => writeln!(report, "  packets that had not started on one queue: {queued}"),
        }
    });
    report
}

fn relate(address: usize, Neighbour { range, kind, freed, .. }: &Neighbour) -> String {
    let place = if address < range.start {
        format!("{} bytes before", range.start - address)
    } else if address < range.end {
        format!("{} bytes inside", address - range.start)
    } else {
        format!("{} bytes after", address - range.end)
    };
    let state = if *freed { ", which was freed" } else { "" };
    format!("{place} {} bytes of {kind} at {:#x}{state}", range.len(), range.start)
}
