//! Threads that submit the commands in which the host takes part.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, thread};

use rocdev_core::Sequence;

/// The jobs of all attendants that have not finished.
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

/// The process that has those threads, as a forked one does not.
static OWNER: OnceLock<u32> = OnceLock::new();

thread_local! {
    static IS_ATTENDING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub struct Attendant {
    jobs: Arc<Sequence>,
    unfinished: Arc<AtomicUsize>,
}

/// Counts a job until it is dropped.
struct Unfinished(Arc<AtomicUsize>);

impl Attendant {
    /// Has another thread run `job`, after the earlier ones.
    pub fn push(&self, job: impl FnOnce() + Send + 'static) {
        OWNER.get_or_init(|| {
            // SAFETY: the function takes nothing, and runs before its library is unloaded.
            unsafe { libc::atexit(finish_at_exit) };
            process::id()
        });
        UNFINISHED.fetch_add(1, SeqCst);
        self.unfinished.fetch_add(1, SeqCst);
        let count = Unfinished(self.unfinished.clone());
        self.jobs.push(move || {
            let _count = count;
            IS_ATTENDING.set(true);
            job();
        });
    }

    pub fn is_idle(&self) -> bool {
        self.unfinished.load(SeqCst) == 0
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        IS_ATTENDING.set(false);
        self.0.fetch_sub(1, SeqCst);
        UNFINISHED.fetch_sub(1, SeqCst);
    }
}

/// So that what a kernel prints is not lost, and ROCr is not taken down under a job.
extern "C" fn finish_at_exit() {
    let can_wait = OWNER.get() == Some(&process::id()) && !IS_ATTENDING.get();
    while can_wait && UNFINISHED.load(SeqCst) > 0 {
        thread::sleep(Duration::from_millis(1));
    }
}
