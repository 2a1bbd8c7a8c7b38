//! `rocdev completions`: a script with which a shell completes commands, options and machines.

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;
use sim_machine::Machine;

use crate::machine::MachineOption;
use crate::output;

pub fn completions(shell: Shell, rocdev: Command) -> Result<ExitCode> {
    // Only here are these all the values: the option itself also takes a path.
    let with_machines = |option: Arg| match option.get_id() == MachineOption::ID {
        true => option.value_parser(PossibleValuesParser::new(Machine::built_in_names())),
        false => option,
    };
    let mut rocdev = rocdev.mut_subcommands(|command| command.mut_args(with_machines));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut rocdev, "rocdev", &mut script);
    output::print(String::from_utf8(script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
