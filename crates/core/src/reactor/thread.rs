//! The reactor's thread. It starts with the first job, and no launch involves it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use queue::Completions;

use super::agenda::Agenda;
use crate::device::Runtime;
use crate::error::{Error, Result};

/// The bounds of the naps between looks, where there is no interrupt to sleep on.
const NAPS: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(1)];

type Job = Box<dyn FnOnce(Result<()>) + Send>;
type Watch = Box<dyn FnMut() -> bool + Send>;

/// Locked after any queue, and never while a job runs.
static INBOX: Mutex<Inbox> =
    Mutex::new(Inbox { agenda: Agenda::new(), new_watches: Vec::new(), thread: None });

struct Inbox {
    agenda: Agenda<Job>,
    new_watches: Vec<Watch>,
    thread: Option<Thread>,
}

impl Runtime {
    /// Has the reactor call `job` once all of `work` is complete, or with the error once a GPU has
    /// faulted. `job` must not wait. If this fails, `job` is dropped.
    pub(crate) fn after(
        &'static self,
        work: Completions,
        job: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        self.tell_reactor(|inbox| inbox.agenda.add(work, Box::new(job)))
    }

    /// Has the reactor call `look` every millisecond or sooner, for what no signal announces, until
    /// that returns false or a GPU faults.
    pub(crate) fn watch(&'static self, look: impl FnMut() -> bool + Send + 'static) -> Result<()> {
        self.tell_reactor(|inbox| {
            inbox.new_watches.push(Box::new(look));
            true
        })
    }

    /// Waits until the reactor has run every job that is ready now.
    pub(crate) fn let_reactor_catch_up(&'static self) -> Result<()> {
        if INBOX.lock().thread.is_none() {
            return Ok(());
        }
        let (done, caught_up) = mpsc::channel();
        self.after(Completions::new(), move |outcome| _ = done.send(outcome))?;
        caught_up.recv().unwrap_or(Ok(()))
    }

    /// `change` returns whether the thread must look again.
    fn tell_reactor(&'static self, change: impl FnOnce(&mut Inbox) -> bool) -> Result<()> {
        // A forked child has no reactor, and may have been forked with the lock held.
        self.check()?;
        let mut inbox = INBOX.lock();
        if inbox.thread.is_none() {
            let thread = thread::Builder::new().name("rocdev-reactor".into());
            let started =
                thread.spawn(move || run(self)).map_err(|it| Error::NoThread(it.kind()))?;
            inbox.thread = Some(started.thread().clone());
        }
        if change(&mut inbox) {
            inbox.thread.iter().for_each(Thread::unpark);
        }
        Ok(())
    }
}

fn run(runtime: &'static Runtime) {
    let waiter = &runtime.context.waiter;
    let (mut watches, mut nap) = (Vec::<Watch>::new(), NAPS[0]);
    loop {
        let (state, mut inbox) = (runtime.check(), INBOX.lock());
        let jobs = if state.is_ok() { inbox.agenda.take_ready() } else { inbox.agenda.take_all() };
        if !jobs.is_empty() || !inbox.new_watches.is_empty() {
            watches.append(&mut inbox.new_watches);
            drop(inbox);
            waiter.begin_host_epoch();
            jobs.into_iter().for_each(|job| _ = contain(|| job(state.clone())));
            watches.retain_mut(|look| state.is_ok() && contain(look) == Some(true));
            nap = NAPS[0];
            continue;
        }
        let watched = inbox.agenda.watched();
        drop(inbox);

        if !(watches.is_empty() && waiter.park_for_any(&watched)) {
            thread::park_timeout(nap);
            nap = (2 * nap).min(NAPS[1]);
            watches.retain_mut(|look| state.is_ok() && contain(look) == Some(true));
        }
    }
}

/// The panic hook has reported a panic by the time that it gets here; later jobs still have to run.
pub(super) fn contain<T>(job: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(job)).ok()
}
