//! `cargo xtask test`: runs the suites that [`crate::suites`] lists.

mod header;
mod needs;
mod programs;
mod rust;
mod tally;

use std::num::NonZeroUsize;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};

use crate::hardware::{self, Part};
use crate::suites::{SUITES, Suite, Work};
use crate::{dist, matches_any};
pub use programs::Mode;
use tally::{Tally, Verdict};

#[derive(clap::Args)]
pub struct Options {
    /// The one suite to run
    #[arg(value_parser = suite_names())]
    suite: Option<String>,
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// Add the slow suites
    #[arg(long, conflicts_with = "suite")]
    all: bool,
    /// Use this machine's AMD GPU, and write a report to send back
    #[arg(long)]
    hardware: bool,
    /// How many tests to run at once [default: one for each core, or 1 with --hardware]
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
}

fn suite_names() -> PossibleValuesParser {
    let value = |suite: &Suite| {
        let slow = if suite.slow { " (slow)" } else { "" };
        PossibleValue::new(suite.name).help(format!("{}{slow}", suite.about))
    };
    PossibleValuesParser::new(SUITES.iter().map(value))
}

/// Which of a suite's tests to run, and how many at once.
struct Selection {
    filters: Vec<String>,
    jobs: usize,
}

impl Selection {
    fn wants(&self, name: &str) -> bool {
        matches_any(&self.filters, name)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let report = options.hardware.then(hardware::begin).transpose()?;
    dist::prepare()?;
    // Tests that share a real GPU would see each other's use of its memory.
    let cores = if options.hardware { 1 } else { thread::available_parallelism()?.get() };
    let jobs = options.jobs.map_or(cores, NonZeroUsize::get);
    let selection = Selection { filters: options.filters.clone(), jobs };
    let chosen = |suite: &&Suite| match &options.suite {
        Some(name) => suite.name == name,
        None => options.all || !suite.slow,
    };

    let (mut total, mut summary) = (Tally::default(), String::new());
    for suite in SUITES.iter().filter(chosen) {
        println!("\n== {}: {}", suite.name, suite.about);
        if let Some(report) = &report {
            // A GPU that hangs may take the machine with it.
            let unfinished = format!("{summary}{:12} did not finish\n", suite.name);
            report.write(Part::Tests, &details(&unfinished, &total))?;
        }
        let start = Instant::now();
        let tally = run_suite(suite, &selection).unwrap_or_else(|error| {
            Tally::of(&[("as a whole".into(), ())], 1, |()| {
                Ok(Verdict::Failed(format!("{error:#}")))
            })
        });
        summary += &format!("{:12} {tally} in {} s\n", suite.name, start.elapsed().as_secs());
        total.add(&format!("{} ", suite.name), tally);
    }
    println!("\n{summary}");
    total.failed().for_each(|name| println!("failed: {name}"));
    if let Some(report) = &report {
        report.write(Part::Tests, &details(&summary, &total))?;
        println!("{report}");
    }
    println!("{total}");
    ensure!(total.failed().count() == 0, "some tests failed");
    ensure!(!total.0.is_empty(), "no test has such a name");
    Ok(())
}

fn run_suite(suite: &Suite, selection: &Selection) -> Result<Tally> {
    match suite.work {
        Work::Rust(arguments) => rust::run(arguments, selection),
        Work::Doc => rust::run_doc_tests(selection),
        Work::SomePrograms(parts, modes) if selection.filters.is_empty() => {
            let filters = parts.iter().map(|&part| part.into()).collect();
            run_programs(modes, &Selection { filters, ..*selection })
        }
        Work::Programs(modes) | Work::SomePrograms(_, modes) => run_programs(modes, selection),
    }
}

fn run_programs(modes: &[Mode], selection: &Selection) -> Result<Tally> {
    if let [mode] = modes {
        return programs::run(*mode, selection);
    }
    let mut tally = Tally::default();
    for &mode in modes {
        println!("-- {mode}");
        tally.add(&format!("[{mode}] "), programs::run(mode, selection)?);
    }
    Ok(tally)
}

/// The tests' part of a hardware report: the counts, the failures, and then the rest.
fn details(summary: &str, total: &Tally) -> String {
    let mut tests: Vec<_> = total.0.iter().collect();
    tests.sort_by_key(|(_, verdict)| !matches!(verdict, Verdict::Failed(_)));
    let lines: Vec<_> = tests.iter().map(|(name, verdict)| verdict.describe(name)).collect();
    format!("{summary}{total}\n\n{}", lines.join("\n"))
}
