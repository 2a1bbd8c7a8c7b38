//! The trace and the log, for HIP, OpenCL and Rust programs.

mod log;
#[allow(unused, reason = "the OpenCL tests use the rest")]
#[path = "../opencl/support.rs"]
mod support;
mod timeline;
mod trace;
mod trace_file;

use rocdev_tests::{Outcome, Run, program};

/// Runs one of the scenes of `scenes.hip`.
fn scene(run: &Run, arguments: &[&str]) -> Outcome {
    run.program(program("diagnostics/scenes.hip"), arguments)
}

/// The number that a scene has printed before `what`.
fn printed(outcome: &Outcome, what: &str) -> u64 {
    let count = |line: &str| line.strip_suffix(what)?.trim().parse().ok();
    outcome.stdout.lines().find_map(count).unwrap_or_else(|| panic!("{outcome}"))
}
