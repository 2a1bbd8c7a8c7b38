//! `cargo xtask test`: which suites there are, and running them.

use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use rocdev_tests::programs::{self, Mode, Tally};

use crate::{dist, rust_tests};

struct Suite {
    name: &'static str,
    about: &'static str,
    /// Whether it runs only by name or with `--all`.
    slow: bool,
    work: Work,
}

enum Work {
    /// `cargo test`, with these arguments.
    Rust(&'static [&'static str]),
    /// Documentation examples, on a simulated machine.
    Doc,
    /// The HIP programs, once in each mode.
    Programs(&'static [Mode<'static>]),
    /// The same, for the programs whose names contain this.
    SomePrograms(&'static str, &'static [Mode<'static>]),
}

const PLAIN: Mode = Mode { tags: &["programs"], options: &[], env: &[] };
const AMD: Mode = Mode { tags: &["amd"], options: &["--runtime", "amd"], ..PLAIN };
const NO_BARRIER: Mode = Mode { tags: &["no-barrier"], env: &[("ROC_BARRIER_SYNC", "0")], ..PLAIN };
const CHECK: Mode = Mode { tags: &["check"], options: &["--check"], ..PLAIN };
const CHECK_NO_BARRIER: Mode =
    Mode { tags: &["check", "no-barrier"], options: CHECK.options, ..NO_BARRIER };

const SUITES: &[Suite] = &[
    Suite {
        name: "rust",
        about: "every crate's own tests, and the Rust tests in tests/",
        slow: false,
        work: Work::Rust(&["--workspace", "--tests"]),
    },
    Suite { name: "doc", about: "the examples in rustdoc", slow: false, work: Work::Doc },
    Suite {
        name: "programs",
        about: "the HIP programs in tests/programs, on rocdev",
        slow: false,
        work: Work::Programs(&[PLAIN]),
    },
    Suite {
        name: "amd",
        about: "the programs on AMD's runtime, as the control",
        slow: false,
        work: Work::Programs(&[AMD]),
    },
    Suite {
        name: "no-barrier",
        about: "the programs with ROC_BARRIER_SYNC=0",
        slow: false,
        work: Work::Programs(&[NO_BARRIER]),
    },
    Suite {
        name: "check",
        about: "the programs under --check, with and without barrier sync",
        slow: false,
        work: Work::Programs(&[CHECK, CHECK_NO_BARRIER]),
    },
    Suite {
        name: "check-seeds",
        about: "the programs under --check, with more seeds",
        slow: true,
        work: Work::Programs(&[
            Mode { options: &["--check", "--seed=2"], ..CHECK },
            Mode { options: &["--check", "--seed=3"], ..CHECK_NO_BARRIER },
            Mode { options: &["--check", "--seed=4"], ..CHECK },
            Mode { options: &["--check", "--seed=5"], ..CHECK_NO_BARRIER },
        ]),
    },
    Suite {
        name: "check-amd",
        about: "the programs on AMD's runtime under --check",
        slow: true,
        work: Work::Programs(&[Mode {
            tags: &["amd", "check", "check-amd"],
            options: &["--runtime", "amd", "--check"],
            ..PLAIN
        }]),
    },
    Suite {
        name: "stress",
        about: "the stress programs with more seeds, plain and under --check",
        slow: true,
        work: Work::SomePrograms(
            "stress-",
            &[
                Mode { env: &[("STRESS_SEEDS", "40"), ("STRESS_ROUNDS", "4")], ..PLAIN },
                Mode { env: &[("STRESS_SEEDS", "20"), ("ROC_BARRIER_SYNC", "0")], ..NO_BARRIER },
                Mode { env: &[("STRESS_SEEDS", "20")], ..CHECK },
            ],
        ),
    },
    Suite {
        name: "clients",
        about: "tinygrad and hip-python, unmodified, from PyPI",
        slow: true,
        work: Work::Rust(&["--workspace", "--test", "clients"]),
    },
    Suite {
        name: "install",
        about: "cargo install and a real set-up, as a new user",
        slow: true,
        work: Work::Rust(&["--workspace", "--test", "install"]),
    },
];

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
    /// How many programs to run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<std::num::NonZeroUsize>,
}

fn suite_names() -> PossibleValuesParser {
    let value = |suite: &Suite| {
        let slow = if suite.slow { " (slow)" } else { "" };
        PossibleValue::new(suite.name).help(format!("{}{slow}", suite.about))
    };
    PossibleValuesParser::new(SUITES.iter().map(value))
}

pub fn run(options: &Options) -> Result<()> {
    rocdev_toolchain::setup()?;
    dist::product()?;
    let chosen = |suite: &&Suite| match &options.suite {
        Some(name) => suite.name == name,
        None => options.all || !suite.slow,
    };
    let (mut total, mut summary) = (Tally::default(), String::new());
    for suite in SUITES.iter().filter(chosen) {
        println!("\n== {}: {}", suite.name, suite.about);
        let start = Instant::now();
        let mut tally = suite.run(options)?;
        summary += &format!("{:12} {tally} in {} s\n", suite.name, start.elapsed().as_secs());
        tally.failed.iter_mut().for_each(|name| *name = format!("{} {name}", suite.name));
        total += tally;
    }
    println!("\n{summary}");
    total.failed.iter().for_each(|name| println!("failed: {name}"));
    println!("{total}");
    ensure!(total.failed.is_empty(), "some tests failed");
    ensure!(total.passed + total.skipped > 0, "no test has such a name");
    Ok(())
}

impl Suite {
    fn run(&self, options: &Options) -> Result<Tally> {
        match self.work {
            Work::Rust(arguments) => rust_tests::run(arguments, &options.filters),
            Work::Doc => rust_tests::run_doc_tests(&options.filters),
            Work::Programs(modes) => run_programs(modes, &options.filters, options),
            Work::SomePrograms(part, modes) if options.filters.is_empty() => {
                run_programs(modes, &[part.into()], options)
            }
            Work::SomePrograms(_, modes) => run_programs(modes, &options.filters, options),
        }
    }
}

fn run_programs(modes: &[Mode<'_>], filters: &[String], options: &Options) -> Result<Tally> {
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    let mut tally = Tally::default();
    for &mode in modes {
        if modes.len() > 1 {
            println!("-- {mode}");
        }
        tally += programs::run(mode, filters, jobs.get())?;
    }
    Ok(tally)
}
