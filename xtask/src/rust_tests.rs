//! Runs `cargo test`, and counts its results from what it prints.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rocdev_tests::programs::Tally;
use rocdev_tests::{dist, toolchain};

use crate::cargo;

pub fn run(arguments: &[&str], filters: &[String]) -> Result<Tally> {
    count(cargo(&["test"]).args(arguments), filters)
}

/// Examples in rustdoc use a GPU as a reader would, so each runs under `rocdev run`.
pub fn run_doc_tests(filters: &[String]) -> Result<Tally> {
    let rocdev = dist().join("bin/rocdev");
    let runner =
        format!("target.'cfg(unix)'.runner = [{rocdev:?}, 'run', '--machine=mi250x-node', '--']");
    count(&mut cargo(&["test", "--workspace", "--doc", "--config", &runner]), filters)
}

fn count(cargo: &mut Command, filters: &[String]) -> Result<Tally> {
    cargo.args(["--no-fail-fast", "--"]).args(filters);
    // Tests that compare with LLVM find its tools there.
    cargo.env("ROCM_PATH", toolchain().root()).env("ROCDEV_DIST", dist());
    let mut child = cargo.stdout(Stdio::piped()).spawn().context("cannot start cargo")?;
    let mut tally = Tally::default();
    for line in BufReader::new(child.stdout.take().context("no pipe")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        note(&line, &mut tally);
    }
    // A build error or a crash leaves no line of its own.
    if !child.wait()?.success() && tally.failed.is_empty() {
        tally.failed.push("(cargo test itself)".into());
    }
    tally.passed = tally.passed.saturating_sub(tally.skipped);
    Ok(tally)
}

/// The test runner has no notion of skipping: such a test says so, and then passes.
fn note(line: &str, tally: &mut Tally) {
    if line.starts_with("skipped ") {
        tally.skipped += 1;
    } else if let Some(summary) = line.strip_prefix("test result: ") {
        let passed = summary.split(' ').nth(1).and_then(|count| count.parse().ok());
        tally.passed += passed.unwrap_or(0);
    } else if let Some(name) =
        line.strip_prefix("test ").and_then(|l| l.strip_suffix(" ... FAILED"))
    {
        tally.failed.push(name.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_read_from_the_runners_lines() {
        let mut tally = Tally::default();
        let lines = [
            "test a::b ... FAILED",
            "skipped c: there is no dump",
            "test result: FAILED. 12 passed; 1 failed; 0 ignored",
        ];
        lines.iter().for_each(|line| note(line, &mut tally));
        assert_eq!((tally.passed, tally.skipped, tally.failed), (12, 1, vec!["a::b".to_owned()]));
    }
}
