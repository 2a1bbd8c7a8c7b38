//! `cargo xtask bench`: rocdev beside AMD's runtime, and the simulator beside the host.
//!
//! Times drift on a shared machine, so whatever is compared runs in turns, a fresh process each
//! time, and the figure is the median of the ratios within a round.

mod overhead;
mod samples;
mod simulator;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rocdev_tests::{Outcome, Run, machine};

use crate::dist;

#[derive(clap::Args)]
pub struct Options {
    /// Measure only what has one of these in its name: a case of overhead.hip, `resident`,
    /// `scaling`, `simulator` or `check`
    filters: Vec<String>,
    /// How many times to run each thing
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How many batches a case of overhead.hip times in one run
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(1..))]
    batches: u32,
    /// The simulated machine, which must have gfx90a GPUs
    #[arg(long, default_value = "mi210")]
    machine: String,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|part| name.contains(part))
    }

    fn simulated(&self) -> Run {
        machine(&self.machine).timeout(600)
    }

    /// A timed run on each runtime: AMD's, then ours.
    fn runtimes(&self) -> [Run; 2] {
        ["amd", "rocdev"].map(|name| self.simulated().options(["--pin", "--runtime", name]))
    }
}

pub fn run(options: &Options) -> Result<()> {
    rocdev_toolchain::setup()?;
    dist::product()?;
    let cases = overhead::cases(options)?;
    type Section = fn(&Options) -> Result<()>;
    let others: [(&str, Section); 5] = [
        ("opencl", overhead::opencl),
        ("resident", overhead::resident),
        ("scaling", overhead::scaling),
        ("simulator", simulator::speed),
        ("check", simulator::check),
    ];
    let others: Vec<_> = others.into_iter().filter(|(name, _)| options.wants(name)).collect();
    ensure!(!cases.is_empty() || !others.is_empty(), "no benchmark has such a name");

    println!(
        "Host cost on a simulated {}, not a GPU's speed. Medians of {} rounds (lowest-highest).",
        options.machine, options.rounds
    );
    let mut results = Vec::new();
    if !cases.is_empty() {
        results.extend([overhead::times(options, &cases), overhead::counts(options, &cases)]);
    }
    results.extend(others.iter().map(|(_, section)| section(options)));
    let failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    failures.iter().for_each(|failure| eprintln!("\n{failure:#}"));
    ensure!(failures.is_empty(), "some figures are missing");
    Ok(())
}

/// Runs a benchmark program, which must succeed.
fn execute(run: &Run, program: &Path, arguments: &[&str]) -> Result<Outcome> {
    let outcome = run.program(program, arguments);
    ensure!(outcome.status.success(), "{} {}: {outcome}", program.display(), arguments.join(" "));
    Ok(outcome)
}

/// The value on a benchmark's line `name value unit`.
fn figure(outcome: &Outcome, name: &str) -> Result<f64> {
    let value =
        |line: &str| line.strip_prefix(name)?.strip_prefix(' ')?.split(' ').next()?.parse().ok();
    outcome.stdout.lines().find_map(value).with_context(|| format!("no `{name}` in {outcome}"))
}
