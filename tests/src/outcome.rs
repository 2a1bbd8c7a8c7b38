//! What a finished run left behind.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{fmt, fs, io};

use anyhow::Result;
use serde_json::Value;

/// The files of a run's folder.
pub(crate) const STATUS: &str = "status";
pub(crate) const STDOUT: &str = "stdout";
pub(crate) const STDERR: &str = "stderr";
pub(crate) const STATS: &str = "stats.json";
pub(crate) const PACKETS: &str = "packets.jsonl";

/// How a run ended. Displaying it shows the status and both streams.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status of `rocdev run`.
    pub status: ExitStatus,
    /// All of standard output.
    pub stdout: String,
    /// All of standard error.
    pub stderr: String,
    /// The object that `--stats` wrote.
    pub stats: Value,
    /// The packet log, in order. Empty unless [`Run::log_packets`](crate::Run::log_packets) is on.
    pub packets: Vec<Value>,
}

impl Outcome {
    /// Runs any command to its end, with no counters. Panics if it cannot be started.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Self::try_of(command).unwrap_or_else(|error| panic!("{command:?}: {error}"))
    }

    /// Like [`Outcome::of`], for a command that may be absent.
    pub fn try_of(command: &mut Command) -> io::Result<Self> {
        let output = command.output()?;
        Ok(Self {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            stats: Value::Null,
            packets: Vec::new(),
        })
    }

    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let text = |name| {
            String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).into_owned()
        };
        Ok(Self {
            status: ExitStatus::from_raw(text(STATUS).parse()?),
            stdout: text(STDOUT),
            stderr: text(STDERR),
            stats: serde_json::from_str(&text(STATS)).unwrap_or_default(),
            packets: text(PACKETS).lines().map(serde_json::from_str).collect::<Result<_, _>>()?,
        })
    }

    /// One of the simulator's counters, such as `barrier_packets`. Panics if there is none such.
    #[track_caller]
    pub fn stat(&self, name: &str) -> u64 {
        crate::needs_simulator("the simulator's counters");
        self.stats[name].as_u64().unwrap_or_else(|| panic!("no `{name}` in {}", self.stats))
    }

    /// Panics, showing both streams, unless the exit status is 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "the run failed: {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        for (name, text) in [(STDOUT, &self.stdout), (STDERR, &self.stderr)] {
            if !text.is_empty() {
                write!(f, "\n--- {name}\n{}", text.trim_end())?;
            }
        }
        Ok(())
    }
}
