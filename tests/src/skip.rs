//! What a test tells `cargo xtask test` beyond passing or failing, which is all that Rust's test
//! runner knows of.

use std::io::{self, Write};
use std::process;

/// Starts the line on which a test says that it was skipped. The reason follows.
pub const SKIPPED: &str = "skipped: ";

/// The line on which a test says that it has used this machine's own GPU.
pub const USED_HARDWARE: &str = "running on this machine's GPU";

/// Reports the calling test as skipped. It should then return.
pub fn skip(reason: &str) {
    tell(&format!("{SKIPPED}{reason}"));
}

/// Under `--hardware`, ends the calling test as skipped. `needs` completes "it needs ...".
pub fn needs_simulator(needs: &str) {
    if crate::on_hardware() {
        skip(&format!("it needs {needs}"));
        // `cargo xtask test` gives each test a process of its own.
        process::exit(0);
    }
}

pub(crate) fn tell(line: &str) {
    // Not `println!`, which the test runner hides when a test passes.
    _ = writeln!(io::stdout(), "\n{line}");
}
