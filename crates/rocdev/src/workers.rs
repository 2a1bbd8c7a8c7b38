//! Threads for what the host does later: host functions, deferred frees, waking futures.
//!
//! Such jobs wait for GPU work, for any length of time, so each running one has a thread to itself.
//! Threads are reused, and end when they have been idle for a while. No launch involves one.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Error, Result};

const IDLE_LIFETIME: Duration = Duration::from_secs(1);
/// Host functions are the program's code, which expects the stack of an ordinary thread.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    idle_threads: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle_threads: 0 });
static JOB_ADDED: Condvar = Condvar::new();

/// Runs `job` soon, whatever other jobs are doing.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut pool = POOL.lock();
    if pool.idle_threads > pool.jobs.len() {
        JOB_ADDED.notify_one();
    } else {
        let builder = thread::Builder::new().name("rocdev-worker".into()).stack_size(STACK_BYTES);
        builder.spawn(work).map_err(|error| Error::NoThread(error.kind()))?;
        pool.idle_threads += 1;
    }
    pool.jobs.push_back(Box::new(job));
    Ok(())
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        JOB_ADDED.wait_while_for(&mut pool, |pool| pool.jobs.is_empty(), IDLE_LIFETIME);
        pool.idle_threads -= 1;
        let Some(job) = pool.jobs.pop_front() else { return };
        MutexGuard::unlocked(&mut pool, || run(job));
        pool.idle_threads += 1;
    }
}

/// The panic hook has reported a panic by the time that it gets here; later jobs still have to run.
fn run(job: Job) {
    let _ = catch_unwind(AssertUnwindSafe(job));
}

/// Jobs that run one after another, on at most one thread at a time.
#[derive(Default)]
pub struct Sequence {
    /// `None` while no thread is working through the jobs.
    jobs: Mutex<Option<VecDeque<Job>>>,
}

impl Sequence {
    /// Has another thread run `job` after the earlier ones.
    pub fn push(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut jobs = self.jobs.lock();
        if jobs.is_none() {
            let sequence = self.clone();
            spawn(move || std::iter::from_fn(|| sequence.pop()).for_each(run))?;
        }
        jobs.get_or_insert_default().push_back(Box::new(job));
        Ok(())
    }

    fn pop(&self) -> Option<Job> {
        let mut jobs = self.jobs.lock();
        let job = jobs.as_mut()?.pop_front();
        if job.is_none() {
            *jobs = None;
        }
        job
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_sequence_keeps_its_order_past_a_panic_and_holds_up_no_other() {
        let (first, second) = (Arc::<Sequence>::default(), Arc::<Sequence>::default());
        let ((open, gate), (report, seen)) = (mpsc::channel(), mpsc::channel());
        first.push(move || gate.recv().unwrap()).unwrap();
        first.push(|| panic!("a job of the program's")).unwrap();
        for number in 0..10 {
            let report = report.clone();
            first.push(move || report.send(number).unwrap()).unwrap();
        }
        drop(report);
        second.push(move || open.send(()).unwrap()).unwrap();
        assert_eq!(seen.iter().collect::<Vec<_>>(), (0..10).collect::<Vec<_>>());
    }
}
