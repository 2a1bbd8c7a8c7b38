//! `rocdev run --check` and `--inject`: each kind of mistake is caught, and its correction passes.

mod caches;
mod faults;
mod footprint;
mod injection;
mod memory_errors;
mod planted;
mod protocol;
mod reports;
mod rig;
mod scheduling;

use std::fs;

use rocdev_tests::{Outcome, Run, machine};
use tempfile::NamedTempFile;

fn checked(name: &str) -> Run {
    machine(name).options(["--check"])
}

/// On this machine, pinned pages get addresses of their own, and are unmapped when unpinned.
fn machine_without_svm() -> NamedTempFile {
    let file = NamedTempFile::with_suffix(".toml").unwrap();
    fs::write(&file, "version = 1\nsvm = false\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'").unwrap();
    file
}

/// The run failed, with exactly one finding, whose report has all of `parts`.
#[track_caller]
fn assert_finds(outcome: &Outcome, parts: &[&str]) {
    assert_eq!(outcome.stat("check_findings"), 1, "{outcome}");
    assert!(!outcome.status.success() && !outcome.stderr.contains("panicked"), "{outcome}");
    for part in parts {
        assert!(outcome.stderr.contains(part), "`{part}` was not printed; {outcome}");
    }
}

/// Runs `body` twice: correctly, which must pass, and with its mistake, which must be found.
#[track_caller]
fn assert_only_mistake_found(run: Run, parts: &[&str], body: impl Fn(bool)) {
    run.run(|| body(false));
    assert_finds(&run.try_run(|| body(true)), parts);
}
