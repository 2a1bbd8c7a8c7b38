//! Runs tests side by side, and keeps how each ended.

use std::sync::Mutex;
use std::time::Instant;
use std::{fmt, thread};

use anyhow::Result;

/// How a test ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    /// Under `--hardware`: it passed, but says nothing about this machine's GPU.
    PassedWithoutGpu,
    /// With the reason.
    Skipped(String),
    /// With what it printed.
    Failed(String),
}

impl Verdict {
    /// The line, or for a failure the lines, that say so of the test `name`.
    pub fn describe(&self, name: &str) -> String {
        match self {
            Self::Passed => format!("ok   {name}"),
            Self::PassedWithoutGpu => format!("ok   {name} (without the GPU)"),
            Self::Skipped(reason) => format!("skip {name} ({reason})"),
            Self::Failed(output) => format!("FAIL {name}: {}\n", output.trim_end()),
        }
    }
}

/// Tests' names and verdicts. Displays as `N passed, N failed, N skipped`.
#[derive(Debug, Default)]
pub struct Tally(pub Vec<(String, Verdict)>);

impl Tally {
    /// Runs named tests, `jobs` at a time, and prints each verdict. An error is a failure.
    pub fn of<Test: Sync>(
        tests: &[(String, Test)],
        jobs: usize,
        run: impl Fn(&Test) -> Result<Verdict> + Sync,
    ) -> Self {
        let waiting = Mutex::new(tests.iter());
        let next = || waiting.lock().expect("taking the next cannot panic").next();
        let finish = |(name, test): &(String, Test)| {
            let start = Instant::now();
            let verdict = run(test).unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")));
            let seconds = start.elapsed().as_secs();
            let time = if seconds > 0 { format!(" ({seconds} s)") } else { String::new() };
            println!("{}", verdict.describe(&format!("{name}{time}")));
            (name.clone(), verdict)
        };
        let work = || Vec::from_iter(std::iter::from_fn(next).map(finish));
        let mut verdicts: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|it| it.join().expect("the harness panicked")).collect()
        });
        verdicts.sort_by(|a, b| a.0.cmp(&b.0));
        Self(verdicts)
    }

    /// Adds the tests of `other`, with `prefix` before their names.
    pub fn add(&mut self, prefix: &str, other: Self) {
        self.0.extend(
            other.0.into_iter().map(|(name, verdict)| (format!("{prefix}{name}"), verdict)),
        );
    }

    /// The names of the tests that failed.
    pub fn failed(&self) -> impl Iterator<Item = &str> {
        let failed = self.0.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Failed(_)));
        failed.map(|(name, _)| name.as_str())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |is: fn(&Verdict) -> bool| self.0.iter().filter(|test| is(&test.1)).count();
        let skipped = count(|verdict| matches!(verdict, Verdict::Skipped(_)));
        let without_gpu = count(|verdict| *verdict == Verdict::PassedWithoutGpu);
        let failed = self.failed().count();
        write!(f, "{} passed", self.0.len() - failed - skipped)?;
        if without_gpu > 0 {
            write!(f, " ({without_gpu} without the GPU)")?;
        }
        write!(f, ", {failed} failed, {skipped} skipped")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_is_counted_once_and_an_error_fails() {
        let verdicts = [Some(Verdict::Passed), Some(Verdict::Skipped("why".into())), None];
        let tests: Vec<_> = ["a", "b", "c"].map(String::from).into_iter().zip(verdicts).collect();
        let tally = Tally::of(&tests, 2, |it| it.clone().ok_or(anyhow::anyhow!("on purpose")));
        assert_eq!(tally.to_string(), "1 passed, 1 failed, 1 skipped");
        assert_eq!(Vec::from_iter(tally.failed()), ["c"]);
    }
}
