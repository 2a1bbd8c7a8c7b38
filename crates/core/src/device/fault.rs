//! GPU faults: recorded once, explained on stderr, and returned by every later call.
//!
//! ROCr reports only the first memory fault of a process and never completes the faulted work, so
//! no device can be trusted afterwards and the waking of waiters is up to us.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hsa::{Status, SystemFault};
use memory::Neighbour;
use parking_lot::Mutex;

use super::{Device, Runtime};
use crate::error::{Error, Fault, Result};

static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());
static IS_FORKED: AtomicBool = AtomicBool::new(false);

type Listener = Box<dyn FnOnce(&Fault) + Send>;

impl Runtime {
    /// Fails in a process that was forked after the runtime had started. Any lock may be held for
    /// good there, by a thread that was not copied, so a front end asks this before it takes one.
    #[inline]
    pub fn check_not_forked() -> Result<()> {
        if IS_FORKED.load(Relaxed) { Err(Error::Fault(Fault::Forked)) } else { Ok(()) }
    }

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
    let Some(fault) = Fault::first() else { return };
    for listener in std::mem::take(&mut *LISTENERS.lock()) {
        let fault = fault.clone();
        // With no thread to be had, the fault still reaches the program as an error.
        let _ = thread::Builder::new().name("rocdev-fault".into()).spawn(move || listener(&fault));
    }
}

pub(super) fn install_handlers(system: hsa::System) -> Result<()> {
    extern "C" fn in_forked_child() {
        if let Some(runtime) = Runtime::running() {
            IS_FORKED.store(true, Relaxed);
            Fault::Forked.record();
            Fault::set_reported();
            runtime.context.waiter.halt_without_waking();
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

pub(super) fn on_queue_error(device: usize, status: Status) {
    let fault = match status {
        Status::EXCEPTION => Fault::Trap,
        Status::ILLEGAL_INSTRUCTION => Fault::IllegalInstruction,
        Status::APERTURE_VIOLATION => Fault::OutsideApertures,
        Status::OUT_OF_RESOURCES => Fault::OutOfScratch,
        other => Fault::Queue(other.to_string()),
    };
    raise(Some(device), fault);
}

impl Device {
    /// Ends all GPU work of the process, for a cause that ROCr does not report.
    pub(crate) fn raise(self, fault: Fault) {
        raise(Some(self.index()), fault);
    }
}

fn raise(device: Option<usize>, fault: Fault) {
    let Some(runtime) = Runtime::running() else { return };
    if fault.record() {
        // First, since explaining takes locks.
        runtime.context.waiter.halt();
        let device = device.and_then(|index| runtime.device(index).ok());
        let report = explain(runtime, device, &fault);
        let _ = io::stderr().write_all(report.as_bytes());
        tracing::error!(target: "rocdev::kernel", "a GPU has faulted: {fault}");
        trace::fault(&report);
        Fault::set_reported();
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
    let _ = device.queues().try_for_each(|queue| {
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
