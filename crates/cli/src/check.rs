//! The launcher's part in `rocdev run --check`: its options, and its summary.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sim_machine::{Counter, Journal, Selection, Stats, Suppressions, for_stderr};

use crate::environment::Runtime;
use crate::sarif;

#[derive(clap::Args)]
#[group(id = "checking")]
pub struct Options {
    /// Find races, bad accesses, unset memory and misused barriers; findings fail the run
    #[arg(long)]
    pub check: bool,
    /// The seed from which --check varies the order of work
    #[arg(long, value_name = "N", default_value_t = 1, requires = "check")]
    pub seed: u64,
    /// Write the findings of --check as SARIF, for code scanning
    #[arg(long, value_name = "FILE", requires = "check")]
    pub report: Option<PathBuf>,
    /// Leave out the findings that this file names, in lines `kernel: PATTERN` and `file: PATTERN`
    #[arg(long, value_name = "FILE", requires = "check")]
    suppressions: Option<PathBuf>,
    /// Report only on the kernels that match; may be repeated
    #[arg(long, value_name = "PATTERN", requires = "check")]
    kernel: Vec<String>,
}

fn read_suppressions(path: &Path) -> Result<Suppressions> {
    let (mut bytes, most) = (Vec::new(), Suppressions::MAX_BYTES);
    File::open(path)?.take(most + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= most, "it is larger than {} KiB", most >> 10);
    Ok(String::from_utf8(bytes).context("it is not UTF-8 text")?.parse()?)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Options {
    pub fn selection(&self, runtime: Runtime) -> Result<Selection> {
        let read = |path: &Path| {
            read_suppressions(path)
                .with_context(|| format!("cannot use the suppressions {}", path.display()))
        };
        let mut suppressions =
            self.suppressions.as_deref().map(read).transpose()?.unwrap_or_default();
        if runtime == Runtime::Amd {
            // It has a true race, which the user can do nothing about.
            suppressions.add_kernel("__amd_rocclr_initHeap");
        }
        Ok(Selection { kernels: self.kernel.clone(), suppressions })
    }

    /// Sums up a run that has ended, and returns whether it had findings.
    pub fn conclude(&self, reports: &Path, counters: &Stats) -> Result<bool> {
        let [mut findings, unprinted] =
            Journal::collect(reports).context("cannot read the findings")?;
        unprinted.iter().for_each(|finding| eprint!("{}", for_stderr("error", &finding.text)));
        let count = counters.get(Counter::CheckFindings) + unprinted.len() as u64;
        findings.extend(unprinted);
        if let Some(file) = &self.report {
            let document = sarif::document(&findings, &std::env::current_dir().unwrap_or_default());
            fs::write(file, document)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        if count == 0 && counters.get(Counter::DispatchPackets) == 0 {
            eprintln!("rocdev: the program ran no kernel, so --check has checked none");
            return Ok(false);
        }
        let (made, kernels) =
            (counted(count, "finding"), counted(counters.get(Counter::CheckedKernels), "kernel"));
        let suppressed = match counters.get(Counter::CheckSuppressed) {
            0 => String::new(),
            count => format!(", and suppressed {count} more"),
        };
        eprintln!("rocdev: --check --seed {} made {made} in {kernels}{suppressed}", self.seed);
        Ok(count > 0)
    }
}
