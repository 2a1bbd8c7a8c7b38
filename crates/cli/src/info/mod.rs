//! `rocdev info`: the devices and their links, as the device layer finds them.

mod dot;
mod json;
mod text;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rocdev::{Device, LinkType, Runtime};
use sim_machine::Settings;

use crate::machine::MachineOption;
use crate::{environment, output};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    machine: MachineOption,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Draw the CPU nodes, GPUs and links, as input for Graphviz
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    /// Describe what this very process sees
    #[arg(long, hide = true)]
    in_place: bool,
}

pub fn info(options: &Options) -> Result<ExitCode> {
    if !options.in_place {
        let mut again = with_rocr(options.machine.settings()?.as_ref())?;
        again.args(options.json.then_some("--json")).args(options.dot.then_some("--dot"));
        return Err(again.exec()).context("cannot start this command again");
    }
    let devices: Vec<Device> = Runtime::get()?.devices().collect();
    output::print(&match options {
        Options { json: true, .. } => json::report(&devices),
        Options { dot: true, .. } => dot::report(&devices),
        _ => text::report(&devices),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// This command again, with ROCr and the simulator, which come through the loader's environment.
pub fn with_rocr(simulation: Option<&Settings>) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["info", "--in-place"]);
    environment::arrange(&mut command, None, simulation)?;
    Ok(command)
}

fn link_name(link_type: LinkType) -> &'static str {
    match link_type {
        LinkType::Xgmi => "xGMI",
        LinkType::Pcie => "PCIe",
        LinkType::HyperTransport => "HyperTransport",
        LinkType::Qpi => "QPI",
        LinkType::Infiniband => "InfiniBand",
    }
}

fn indices(devices: &[Device]) -> Vec<usize> {
    devices.iter().map(|device| device.index()).collect()
}
