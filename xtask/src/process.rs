//! Starting other programs.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Cargo, at the top of the checkout.
pub fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(rocdev_tests::workspace());
    cargo
}

/// Runs a command on our own streams.
pub fn succeed(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {name}"))?;
    ensure!(status.success(), "{name} failed ({status})");
    Ok(())
}
