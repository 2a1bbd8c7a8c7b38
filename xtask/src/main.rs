//! `cargo xtask`: builds, demonstrates, tests and measures rocdev.
//!
//! Compiling and running one program on a machine is left to the harness, `rocdev-tests`.

mod api;
mod bench;
mod demo;
mod dist;
mod hardware;
mod kernels;
mod suites;
mod test;

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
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
    /// Compare the documented Rust names and the exported C symbols with their snapshot
    Api(api::Options),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test(options) => test::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Kernels => kernels::build(),
        Task::Api(options) => api::run(&options),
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

/// Runs a command on our own streams.
pub fn succeed(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {name}"))?;
    ensure!(status.success(), "{name} failed ({status})");
    Ok(())
}
