//! Runs part of a Rust test on the simulated machine.
//!
//! The simulator is preloaded, so it needs a new process. The test starts its own executable again,
//! naming itself; the child retraces the test up to the same call, runs the closure and exits.
//! Earlier calls on the way give the child the outcomes that the parent saved.

use std::cell::{Cell, OnceCell};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, process, thread};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::outcome::STATUS;
use crate::{Outcome, Run};

/// Set in the child: the folder that has a numbered folder for each call so far.
const CALLS_FOLDER: &str = "ROCDEV_TEST_CALLS";

/// Made by the child on reaching its call, so that a test which runs nothing cannot pass.
const REACHED: &str = "reached";

thread_local! {
    // The test runner gives each test a thread of its own, named after the test.
    static CALLS: Cell<u32> = const { Cell::new(0) };
    static FOLDER: OnceCell<TempDir> = const { OnceCell::new() };
}

impl Run {
    /// Runs `body` in a child process on the simulated machine, and panics unless it succeeds.
    ///
    /// Call it from the test's own thread, as often as needed. What the test did before the call
    /// happens again in the child.
    #[track_caller]
    pub fn run(&self, body: impl FnOnce()) -> Outcome {
        self.try_run(body).succeeded()
    }

    /// Like [`Run::run`], but gives the outcome however the child ends.
    pub fn try_run(&self, body: impl FnOnce()) -> Outcome {
        let call = CALLS.replace(CALLS.get() + 1).to_string();
        let outcome = match env::var_os(CALLS_FOLDER) {
            Some(calls) => in_child(&Path::new(&calls).join(call), body),
            None => self.in_parent(&call),
        };
        outcome.unwrap_or_else(|error| panic!("{error:#}"))
    }

    fn in_parent(&self, call: &str) -> Result<Outcome> {
        let calls: PathBuf = FOLDER.with(|folder| {
            folder.get_or_init(|| TempDir::new().expect("a temporary folder")).path().into()
        });
        let folder = calls.join(call);
        fs::create_dir(&folder)?;
        let (executable, thread) = (env::current_exe()?, thread::current());
        let test = thread.name().context("call this from the test's own thread")?;
        let mut line = vec![executable.as_os_str()];
        line.extend([test, "--exact", "--nocapture", "--quiet"].map(OsStr::new));
        let run = self.clone().env(CALLS_FOLDER, calls).env("ROCDEV_DIST", crate::dist());
        let outcome = run.execute(&line, &folder)?;
        let ran_nothing = outcome.status.success() && !folder.join(REACHED).exists();
        ensure!(!ran_nothing, "the child did not reach call {call} of `{test}`: {outcome}");
        Ok(outcome)
    }
}

fn in_child(folder: &Path, body: impl FnOnce()) -> Result<Outcome> {
    if folder.join(STATUS).exists() {
        return Outcome::load(folder);
    }
    fs::write(folder.join(REACHED), "")?;
    body();
    process::exit(0)
}
