//! `rocdev info`: the devices and their links, as the device layer finds them.

mod json;
mod text;

use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rocdev::{Device, LinkType, Runtime};

use crate::environment;
use crate::run::MachineOption;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    machine: MachineOption,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Describe what this very process sees
    #[arg(long, hide = true)]
    in_place: bool,
}

pub fn info(options: &Options) -> Result<ExitCode> {
    if !options.in_place {
        // ROCr and the simulator come through the loader's environment, as for any program.
        let mut again = Command::new(std::env::current_exe()?);
        again.args(["info", "--in-place"]).args(options.json.then_some("--json"));
        environment::arrange(&mut again, None, options.machine.settings()?.as_ref())?;
        return Err(again.exec()).context("cannot start this command again");
    }
    let devices: Vec<Device> = Runtime::get()?.devices().collect();
    let report = if options.json { json::report(&devices) } else { text::report(&devices) };
    match writeln!(io::stdout(), "{report}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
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
