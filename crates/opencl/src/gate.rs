//! Work that waits on the host until other things have happened.
//!
//! A job counts the gates that are still shut before it, so opening a gate costs only as much as
//! the jobs that wait at that gate.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

/// It may open gates, whose jobs it leaves to its caller. So a chain of any length needs no stack.
type Job = Box<dyn FnOnce(&mut Ready) + Send>;

/// Something that happens once.
#[derive(Default)]
pub struct Gate {
    opened: OnceLock<()>,
    waiting: Mutex<Vec<Arc<Waiting>>>,
}

struct Waiting {
    shut_gates: AtomicUsize,
    job: Mutex<Option<Job>>,
}

/// Jobs whose gates have all opened.
#[derive(Default)]
pub struct Ready(VecDeque<Job>);

impl Gate {
    pub fn open(&self, ready: &mut Ready) {
        self.opened.get_or_init(|| ());
        let waiting = std::mem::take(&mut *self.waiting.lock());
        waiting.iter().for_each(|waiting| waiting.pass(ready));
    }

    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    pub fn wait(&self) {
        self.opened.wait();
    }
}

impl Waiting {
    fn pass(&self, ready: &mut Ready) {
        if self.shut_gates.fetch_sub(1, Ordering::AcqRel) == 1 {
            ready.0.extend(self.job.lock().take());
        }
    }
}

impl Ready {
    /// Calls `open`, and then every job that this makes ready. No lock is held meanwhile, since a
    /// job may call the program back.
    pub fn run_after<T>(open: impl FnOnce(&mut Self) -> T) -> T {
        let mut ready = Self::default();
        let outcome = open(&mut ready);
        while let Some(job) = ready.0.pop_front() {
            job(&mut ready);
        }
        outcome
    }
}

/// Has the thread that opens the last of `gates` run `job`, or this one if all are open.
pub fn after<'a>(
    gates: impl IntoIterator<Item = &'a Gate>,
    job: impl FnOnce(&mut Ready) + Send + 'static,
) {
    // The one more is this call, so that the job cannot start before all gates have been counted.
    let job = Arc::new(Waiting { shut_gates: 1.into(), job: Mutex::new(Some(Box::new(job))) });
    for gate in gates {
        let mut waiting = gate.waiting.lock();
        if !gate.is_open() {
            job.shut_gates.fetch_add(1, Ordering::Relaxed);
            waiting.push(job.clone());
        }
    }
    Ready::run_after(|ready| job.pass(ready));
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_job_runs_once_when_its_last_gate_opens() {
        let ([first, second, open], (ran, runs)) = (<[Gate; 3]>::default(), mpsc::channel());
        Ready::run_after(|ready| open.open(ready));
        after([&first, &second, &first, &open], move |_| ran.send(()).unwrap());
        let count_after = |gate: &Gate| {
            Ready::run_after(|ready| gate.open(ready));
            runs.try_iter().count()
        };
        assert_eq!([&first, &second, &second].map(count_after), [0, 1, 0]);
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let gates: Vec<Arc<Gate>> = (0..100_000).map(|_| Arc::default()).collect();
        for pair in gates.windows(2) {
            let next = pair[1].clone();
            after([&*pair[0]], move |ready| next.open(ready));
        }
        Ready::run_after(|ready| gates[0].open(ready));
        assert!(gates.iter().all(|gate| gate.is_open()));
    }
}
