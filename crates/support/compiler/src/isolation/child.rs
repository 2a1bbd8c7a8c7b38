//! The child's life: one thread compiles, and the other watches it.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::thread;
use std::time::Duration;

use super::report::{self, Ending};
use super::{Work, sys};

/// The calling thread's stack may be tiny, and clang recurses as deeply as the source nests.
const STACK_SIZE: usize = 64 << 20;
const TICK: Duration = Duration::from_millis(100);
/// Less than this may be an error of measurement.
const LEAST_PROGRESS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The processor time that the work may take.
    pub processor: Duration,
    /// How long it may take none at all.
    pub patience: Duration,
}

pub(super) fn main(
    parent: u32,
    report: &File,
    stderr: &File,
    scratch: Option<&CStr>,
    limits: Limits,
    work: Work,
) -> ! {
    sys::die_with(parent);
    sys::forbid_core_dump();
    sys::keep_only(report, stderr);
    sys::replace_signal_handlers(on_fault);
    // Whatever may wait for a lock is left to this thread.
    let compile = || {
        sys::use_signal_stack();
        sys::preempt_exit_handlers(on_exit);
        if let Some(folder) = scratch {
            sys::set_variable(c"TMPDIR", folder);
        }
        let mut log = String::new();
        let outcome = work(&mut log);
        if sys::write_report(Ending::SIZE, &report::outcome_bytes(&outcome, &log)) {
            end(Ending::Finished);
        }
        end(Ending::Exit(1))
    };
    sys::run_beside(STACK_SIZE, &compile, |is_started| {
        end(if is_started { watch(limits) } else { Ending::NotStarted })
    })
}

/// Returns when the work has gone beyond a limit.
fn watch(limits: Limits) -> Ending {
    let (mut progress, mut idle) = (Duration::ZERO, Duration::ZERO);
    while idle < limits.patience {
        // Ticks are counted, so that time spent suspended is not.
        thread::sleep(TICK);
        idle += TICK;
        let used = sys::processor_time_of_other_threads();
        if used >= limits.processor {
            return Ending::OutOfTime;
        }
        if used >= progress + LEAST_PROGRESS {
            (progress, idle) = (used, Duration::ZERO);
        }
    }
    Ending::Stalled
}

/// The report says how the child ended, because the parent may never see its status.
fn end(ending: Ending) -> ! {
    sys::write_report(0, &ending.bytes());
    sys::exit_at_once()
}

extern "C" fn on_fault(signal: c_int) {
    end(Ending::Signal(signal as u8))
}

extern "C" fn on_exit(status: c_int, _: *mut c_void) {
    end(Ending::Exit(status as u8))
}
