//! `cargo xtask bench`: rocdev beside AMD's runtime, and the simulator beside the host.
//!
//! Times drift on a shared machine, so whatever is compared runs in turns, a fresh process each
//! time, and the figure is the median of the ratios within a round.

mod growth;
mod opencl;
mod overhead;
mod released;
mod samples;
mod simulator;
mod start_up;

use std::cell::RefCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rocdev_tests::{Gpus, Outcome, Run, Tree, compile_for, hardware, machine, workspace};

use crate::hardware::Part;
use crate::{dist, matches_any};

/// The release of ROCm to compare with, where Debian's tree of it has been made.
const NEWEST: &str = "7.2";

#[derive(clap::Args)]
pub struct Options {
    /// Measure only what has one of these in its name: a case of workloads.hip or overhead.hip,
    /// `opencl`, `start-up`, `resident`, `scaling`, `simulator`, `released` or `check`
    filters: Vec<String>,
    /// How many times to run each thing
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How many batches a case times in one run
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(1..))]
    batches: u32,
    /// The simulated machine
    #[arg(long, default_value = "mi210")]
    machine: String,
    /// Compare with the pinned ROCm, even if there is a tree of Debian's ROCm 7.2
    #[arg(long)]
    pinned: bool,
    /// Use this machine's AMD GPU, and write a report to send back
    #[arg(long, conflicts_with = "machine")]
    hardware: bool,
}

/// One run of the benchmarks.
struct Bench<'a> {
    options: &'a Options,
    /// Of the machine's GPUs.
    targets: Vec<String>,
    /// Where programs are built and run, unless that is with the toolchain's ROCm.
    tree: Option<Tree>,
    /// All that has been printed.
    transcript: RefCell<String>,
}

impl Bench<'_> {
    fn say(&self, line: impl Display) {
        println!("{line}");
        *self.transcript.borrow_mut() += &format!("{line}\n");
    }

    /// Compiles `tests/PATH` for the machine.
    fn compile(&self, path: &str, flags: &[&str]) -> Result<PathBuf> {
        let source = workspace().join("tests").join(path);
        match self.tree {
            Some(tree) => tree.compile_for(&self.targets[0], &source, &[&["-O2"], flags].concat()),
            None => compile_for(&self.targets, &source, flags),
        }
    }

    fn machine(&self) -> Run {
        match self.tree {
            _ if self.options.hardware => hardware(),
            Some(tree) => tree.machine(&self.options.machine),
            None => machine(&self.options.machine),
        }
        .timeout(600)
    }

    /// A timed run on each runtime: AMD's, then ours.
    fn runtimes(&self) -> [Run; 2] {
        let timed = self.machine().options((!self.options.hardware).then_some("--pin"));
        ["amd", "rocdev"].map(|name| timed.clone().options(["--runtime", name]))
    }

    /// Runs every section that the user asked for, and tells whether all had their figures.
    fn measure(&self) -> Result<bool> {
        let has_cases = overhead::has_cases(self)?;
        let wanted = |section: &&Section| match section.name {
            "times" | "counts" => has_cases,
            name => matches_any(&self.options.filters, name),
        };
        let sections: Vec<_> = SECTIONS.iter().filter(wanted).collect();
        ensure!(!sections.is_empty(), "no benchmark has such a name");
        let mut complete = true;
        for Section { name, needs_simulator, measure } in sections {
            if *needs_simulator && self.options.hardware {
                self.say(format!("\nskip {name} (it needs the simulator)"));
            } else if let Err(error) = measure(self) {
                self.say(format!("\nFAIL {name}: {error:#}"));
                complete = false;
            }
        }
        Ok(complete)
    }
}

struct Section {
    name: &'static str,
    needs_simulator: bool,
    measure: fn(&Bench) -> Result<()>,
}

const SECTIONS: [Section; 9] = [
    Section { name: "times", needs_simulator: false, measure: overhead::times },
    Section { name: "counts", needs_simulator: true, measure: overhead::counts },
    Section { name: "opencl", needs_simulator: false, measure: opencl::times },
    Section { name: "start-up", needs_simulator: false, measure: start_up::times },
    Section { name: "resident", needs_simulator: false, measure: growth::resident },
    Section { name: "scaling", needs_simulator: false, measure: growth::scaling },
    Section { name: "simulator", needs_simulator: true, measure: simulator::speed },
    Section { name: "released", needs_simulator: true, measure: released::speed },
    Section { name: "check", needs_simulator: true, measure: simulator::check },
];

pub fn run(options: &Options) -> Result<()> {
    let report = options.hardware.then(crate::hardware::begin).transpose()?;
    dist::prepare()?;
    let gpus = Gpus::of((!options.hardware).then_some(options.machine.as_ref()))?;
    let wants_tree = !options.pinned && !options.hardware;
    let tree = wants_tree.then(|| Tree::existing(NEWEST, &Tree::COMPILER)).flatten();
    let bench = Bench { options, targets: gpus.targets(), tree, transcript: RefCell::default() };
    let subject = match &report {
        Some(report) => report.subject(),
        None => format!("a simulated {}, not a GPU's speed", options.machine),
    };
    bench.say(format!(
        "Host cost on {subject}. Medians of {} rounds (lowest-highest).",
        options.rounds
    ));
    let version =
        execute(&bench.runtimes()[0], &bench.compile("benchmarks/version.hip", &[])?, &[])?;
    let origin = if tree.is_some() { "Debian's tree" } else { "the toolchain" };
    bench.say(format!("The baseline is AMD's HIP {}, from {origin}.", version.stdout.trim()));
    let complete = bench.measure();
    if let Some(report) = report {
        let failure = complete.as_ref().err().map(|error| format!("FAIL: {error:#}"));
        report
            .write(Part::Benchmarks, &(bench.transcript.take() + &failure.unwrap_or_default()))?;
        println!("\n{report}");
    }
    ensure!(complete?, "some figures are missing");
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

fn verdict(speed_up: f64, target: f64) -> String {
    format!("{target}{}", if speed_up < target { " (missed)" } else { "" })
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e4 => format!("{nanoseconds:.0} ns"),
        ..1e7 => format!("{:.0} us", nanoseconds / 1e3),
        _ => format!("{:.0} ms", nanoseconds / 1e6),
    }
}
