//! `rocdev capture`: saves a machine's topology for `--machine`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use sim_machine::{Machine, Topology};

use crate::machine::MachineOption;
use crate::output::{self, count};

#[derive(clap::Args)]
pub struct Options {
    /// The file to write
    #[arg(value_name = "OUT.tar.gz")]
    out: PathBuf,
    #[command(flatten)]
    machine: MachineOption,
}

pub fn capture(Options { out, machine }: &Options) -> Result<ExitCode> {
    // `--machine` tells an archive from a description by its name.
    let extension = out.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(extension == "gz" || extension == "tgz", "{} must end in .tar.gz", out.display());
    let topology = match machine.named()? {
        Some((machine, _)) => machine.topology().clone(),
        None => Topology::of_this_machine()
            .context("there is no AMD GPU to capture, and `rocdev doctor` says why")?,
    };
    let gpus = topology.gpus().len();
    ensure!(gpus > 0, "there is no AMD GPU to capture, and `rocdev doctor` says why");

    let mut archive = Vec::new();
    topology.capture(&mut archive)?;
    fs::write(out, archive).with_context(|| format!("cannot write {}", out.display()))?;
    if let hidden @ 1.. = topology.unreadable_nodes() {
        eprintln!("rocdev: left out {} that this process may not read", count(hidden, "node"));
    }
    // It is still worth having, for a bug report.
    if let Err(error) = Machine::load(out) {
        eprintln!("rocdev: this capture cannot be simulated: {error}");
    }
    let (gpus, cpus) = (count(gpus, "GPU"), count(topology.cpu_nodes(), "CPU node"));
    output::print(&format!("Saved {gpus} and {cpus} in {}", out.display()))?;
    Ok(ExitCode::SUCCESS)
}
