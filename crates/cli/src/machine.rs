//! The `--machine` option, which several commands share.

use std::ffi::OsString;

use anyhow::Result;
use sim_machine::{Machine, Settings};

use crate::hardware;

#[derive(clap::Args)]
pub struct MachineOption {
    #[arg(id = Self::ID, long = Self::ID, value_name = "M", help = help())]
    name: Option<OsString>,
}

fn help() -> String {
    let names: Vec<_> = Machine::built_in_names().collect();
    format!(
        "Simulate a machine: a TOML file, a topology dump (folder or .tar.gz), or one of {}",
        names.join(", ")
    )
}

impl MachineOption {
    pub const ID: &str = "machine";

    /// The machine that is named, if one is, and the settings that simulate it.
    pub fn named(&self) -> Result<Option<(Machine, Settings)>> {
        self.name.clone().map(load).transpose()
    }

    /// The simulation to start, validated, or `None` to use the GPU that is there.
    pub fn settings(&self) -> Result<Option<Settings>> {
        let name = match &self.name {
            Some(name) => name.clone(),
            None if !hardware::gpu_targets().is_empty() => return Ok(None),
            None => {
                let name = Settings::from_env()?.machine;
                eprintln!("rocdev: there is no AMD GPU here, so simulating {}", name.display());
                name
            }
        };
        Ok(Some(load(name)?.1))
    }
}

fn load(name: OsString) -> Result<(Machine, Settings)> {
    let machine = Machine::load(&name)?;
    if !Machine::built_in_names().any(|built_in| name.eq_ignore_ascii_case(built_in)) {
        machine.notes().iter().for_each(|note| eprintln!("rocdev: {}: {note}", machine.name()));
    }
    Ok((machine, Settings::new(name)))
}
