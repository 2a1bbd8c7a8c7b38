//! `cargo xtask`: builds, demonstrates, tests and measures rocdev.
//!
//! Compiling and running one program on a machine is left to the harness, `rocdev-tests`.

mod bench;
mod demo;
mod dist;
mod hardware;
mod kernels;
mod process;
mod suites;
mod test;

use std::env;
use std::process::ExitCode;

use clap::Parser;

/// Builds, demonstrates, tests and measures rocdev.
#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Set up what is missing, build, print the devices and run real kernels
    Demo,
    /// Set up what is missing and run the default suites, or the one named
    Test(test::Options),
    /// Make a release build in target/dist, and an archive of it
    Dist(dist::Options),
    /// Measure rocdev beside AMD's runtime, interleaved, as ratios
    Bench(bench::Options),
    /// Compile the device layer's own kernels again, after their source has changed
    Kernels,
}

fn main() -> ExitCode {
    // `cargo run` describes this package in the environment. Build scripts that watch those
    // variables would run again each time that cargo is started the other way.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            // SAFETY: there is no other thread yet.
            unsafe { env::remove_var(name) };
        }
    }
    let result = match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Kernels => kernels::build(),
    };
    result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::FAILURE
    })
}

/// Whether `name` contains one of the user's `filters`, or there are none.
fn matches_any(filters: &[String], name: &str) -> bool {
    filters.is_empty() || filters.iter().any(|part| name.contains(part))
}
