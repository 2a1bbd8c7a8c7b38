//! `cargo xtask`: builds, demonstrates, tests and measures rocdev.

mod bench;
mod dist;
mod kernels;
mod rust_tests;
mod suites;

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
    Test(suites::Options),
    /// Make a release build in target/dist
    Dist,
    /// Measure rocdev beside AMD's runtime, interleaved, as ratios
    Bench(bench::Options),
    /// Compile the device layer's own kernels again, after their source has changed
    Kernels,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => demo(),
        Task::Test(options) => suites::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Kernels => kernels::build(),
        Task::Dist => dist::build().map(|folder| eprintln!("built {}", folder.display())),
    };
    result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::FAILURE
    })
}

fn demo() -> Result<()> {
    rocdev_toolchain::setup()?;
    let rocdev = dist::product()?.join("bin/rocdev");
    let target = rocdev_tests::target_folder();
    let program = target.strip_prefix(rocdev_tests::workspace()).unwrap_or(&target).join("demo");
    let program = program.to_str().context("the target folder's name is not UTF-8")?;
    let steps: [&[&str]; 3] =
        [&["info"], &["cc", "xtask/demo.hip", "-o", program], &["run", "--", program]];
    for step in steps {
        println!("\n$ rocdev {}", step.join(" "));
        succeed(Command::new(&rocdev).args(step).current_dir(rocdev_tests::workspace()))?;
    }
    println!("\nThe command is {}.", rocdev.display());
    Ok(())
}

/// Cargo, at the top of the checkout.
fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(rocdev_tests::workspace());
    // `cargo run` describes this package in the environment. Build scripts that watch those
    // variables would run again each time that cargo is started the other way.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Runs a command on our own streams.
fn succeed(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {name}"))?;
    ensure!(status.success(), "{name} failed ({status})");
    Ok(())
}
