//! Threads for the program's own code: host functions, callbacks and destructors.
//!
//! A job comes here only once it is ready, but may then take any length of time, so each running one
//! has a thread to itself. Threads are reused, and end when they have been idle for a while.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::thread::contain;

/// With this many jobs running, further ones wait for one of them to end.
const MOST_THREADS: usize = 48;
const IDLE_LIFETIME: Duration = Duration::from_secs(1);
/// Host functions are the program's code, which expects the stack of an ordinary thread.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    idle_threads: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle_threads: 0 });
static JOB_ADDED: Condvar = Condvar::new();

thread_local! {
    /// The device index and the stream id whose host function this thread is running.
    pub(crate) static RUNNING_FOR: Cell<Option<(usize, u64)>> = const { Cell::new(None) };
}

/// Runs `job` soon on a worker; or here, if the operating system refuses even one thread.
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    if pool.idle_threads <= pool.jobs.len() && pool.threads < MOST_THREADS {
        let builder = thread::Builder::new().name("rocdev-worker".into()).stack_size(STACK_BYTES);
        let started = usize::from(builder.spawn(work).is_ok());
        pool.threads += started;
        pool.idle_threads += started;
    }
    if pool.threads == 0 {
        drop(pool);
        contain(job);
        return;
    }
    pool.jobs.push_back(Box::new(job));
    JOB_ADDED.notify_one();
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        JOB_ADDED.wait_while_for(&mut pool, |pool| pool.jobs.is_empty(), IDLE_LIFETIME);
        pool.idle_threads -= 1;
        let Some(job) = pool.jobs.pop_front() else {
            pool.threads -= 1;
            return;
        };
        MutexGuard::unlocked(&mut pool, || contain(job));
        pool.idle_threads += 1;
    }
}

/// Jobs that run one after another, on at most one thread at a time.
#[derive(Default)]
pub struct Sequence {
    /// `None` while no thread is working through the jobs.
    jobs: Mutex<Option<VecDeque<Job>>>,
}

impl Sequence {
    /// Has another thread run `job` after the earlier ones.
    pub fn push(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) {
        let mut jobs = self.jobs.lock();
        let is_unattended = jobs.is_none();
        jobs.get_or_insert_default().push_back(Box::new(job));
        drop(jobs);
        if is_unattended {
            let sequence = self.clone();
            spawn(move || std::iter::from_fn(|| sequence.pop()).for_each(|job| _ = contain(job)));
        }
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
        first.push(move || gate.recv().unwrap());
        first.push(|| panic!("a job of the program's"));
        for number in 0..10 {
            let report = report.clone();
            first.push(move || report.send(number).unwrap());
        }
        drop(report);
        second.push(move || open.send(()).unwrap());
        assert_eq!(seen.iter().collect::<Vec<_>>(), (0..10).collect::<Vec<_>>());
    }
}
