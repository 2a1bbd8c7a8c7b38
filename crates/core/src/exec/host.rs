//! What the host does in a runner's order. No thread waits for its turn.

use std::mem::ManuallyDrop;

use queue::{Completions, Engine, OwnedLine};
use signal::Completion;
use trace::{HostWork, Track};

use super::Runner;
use crate::error::Result;
use crate::reactor::workers::{self, RUNNING_FOR};

/// Lets a runner's later work go on when it is dropped, which a panic does too.
struct Turn(Completion);

impl Drop for Turn {
    fn drop(&mut self) {
        RUNNING_FOR.set(None);
        self.0.complete();
    }
}

impl Runner {
    /// Has a worker call `function`, which is the program's and may take any time.
    pub(super) fn run_on_host(&self, function: Box<dyn FnOnce(Result<()>) + Send>) -> Result<()> {
        let (running_for, track) = ((self.device.index(), self.id()), self.strand.track());
        let line = self.strand.line().map(|line| line.host_work(true));
        self.in_turn(|| {
            let traced = track.map(Track::host_function);
            move |turn: Result<Turn>| {
                workers::spawn(move || {
                    RUNNING_FOR.set(turn.is_ok().then_some(running_for));
                    HostWork::run(traced, || {
                        OwnedLine::run(line, || {
                            function(turn.as_ref().map(drop).map_err(Clone::clone))
                        })
                    });
                });
            }
        })
    }

    /// Does `chore`, which is short and never waits: now if the earlier work has finished, and else
    /// on the reactor. After a fault it is leaked, with all that it owns.
    pub(crate) fn do_chore(&self, chore: impl FnOnce() + Send + 'static) -> Result<()> {
        let (chore, line) =
            (ManuallyDrop::new(chore), self.strand.line().map(|line| line.host_work(false)));
        let chore = move || OwnedLine::run(line, ManuallyDrop::into_inner(chore));
        if self.device.runtime().context.waiter.poll(&self.strand.completion()?)? {
            chore();
            return Ok(());
        }
        self.in_turn(|| |turn: Result<Turn>| turn.map_or((), |_turn| chore()))
    }

    /// Has the reactor start the job that `make` gives. `make` runs in the order of submission.
    /// After a fault the job gets the error, and later work stays held back.
    fn in_turn<J: FnOnce(Result<Turn>) + Send + 'static>(
        &self,
        make: impl FnOnce() -> J,
    ) -> Result<()> {
        let started = self.strand.submit_off_ring([None, None], |earlier, done| {
            let (work, done, job) =
                (Completions::from_iter(earlier.map(|it| it.0.clone())), done.clone(), make());
            let start = move |outcome: Result<()>| job(outcome.map(|()| Turn(done)));
            self.device.runtime().after(work, start).map(|()| Engine::Other)
        });
        started.map(drop)
    }
}
