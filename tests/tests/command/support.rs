//! What the tests of the command share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rocdev_tests::{Outcome, dist};
use tempfile::NamedTempFile;

/// `rocdev` with these arguments.
pub fn rocdev(arguments: &[&str]) -> Command {
    if arguments.iter().any(|argument| argument.starts_with("--machine")) {
        rocdev_tests::needs_simulator("a particular simulated machine");
    }
    let mut command = rocdev_tests::rocdev();
    command.args(arguments);
    command
}

/// Asserts that a command fails with a message that has `part`.
#[track_caller]
pub fn assert_refused(command: &mut Command, part: &str) -> Outcome {
    let outcome = Outcome::of(command);
    assert!(!outcome.status.success() && outcome.stderr.contains(part), "no `{part}`: {outcome}");
    outcome
}

/// Writes a file, and any folders above it.
pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// A file that describes a machine: `version = 1`, and then `text`.
pub fn described(text: &str) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(".toml").unwrap();
    write(file.path(), &format!("version = 1\n{text}"));
    file
}

/// Copies a file to a new path, ready to execute.
pub fn install(from: &Path, to: &Path) {
    // In another process: a file that this one had open for writing while another test forks would
    // be "text file busy".
    Outcome::of(Command::new("install").arg("-D").args([from, to])).succeeded();
}

/// Copies the product into `folder`, and gives the path of the command there.
pub fn copy_of_dist(folder: &Path) -> PathBuf {
    Outcome::of(Command::new("cp").arg("-RL").args([dist(), folder])).succeeded();
    folder.join("bin/rocdev")
}

/// Waits for something that another process will bring about.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "still waiting after a minute");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends a signal, named as for `kill`.
pub fn signal(name: &str, process: u32) {
    Outcome::of(Command::new("sh").arg("-c").arg(format!("kill -{name} {process}"))).succeeded();
}
