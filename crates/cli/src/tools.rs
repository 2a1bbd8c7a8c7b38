//! `rocdev setup`, `cc` and `cmake-toolchain`: the commands that install ROCm and build with it.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rocdev_toolchain::{Need, find};
use sim_machine::Machine;

use crate::hardware;

pub fn setup() -> Result<ExitCode> {
    let toolchain = rocdev_toolchain::setup()?;
    println!("ROCm {} is ready in {}", toolchain.version(), toolchain.root().display());
    Ok(ExitCode::SUCCESS)
}

pub fn cc(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let targets = targets(take_machine(&mut arguments)?.as_deref())?;
    let error = find(Need::Everything)?.compiler(&arguments, &targets).exec();
    Err(error).context("cannot start clang")
}

pub fn cmake_toolchain(machine: Option<&OsStr>) -> Result<ExitCode> {
    let targets = targets(machine)?;
    let file = find(Need::Everything)?.cmake_file(&targets)?;
    io::stdout().write_all(&[file.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// Removes `--machine` from among clang's flags, where it may stand anywhere, and gives its value.
fn take_machine(arguments: &mut Vec<OsString>) -> Result<Option<OsString>> {
    let (mut machine, mut given) = (None, mem::take(arguments).into_iter());
    while let Some(argument) = given.next() {
        match argument.as_bytes().strip_prefix(b"--machine") {
            Some([]) => machine = Some(given.next().context("--machine needs a name or a file")?),
            Some([b'=', value @ ..]) => machine = Some(OsStr::from_bytes(value).into()),
            _ => arguments.push(argument),
        }
    }
    Ok(machine)
}

/// The GPUs of `machine`. Without one, this machine's, or else the one that `rocdev run` simulates.
fn targets(machine: Option<&OsStr>) -> Result<Vec<String>> {
    let found = match machine {
        Some(machine) => Machine::load(machine)?.gpus().into_iter().map(|gpu| gpu.target).collect(),
        None => hardware::gpu_targets(),
    };
    let distinct = Vec::from_iter(BTreeSet::from_iter(found));
    Ok(if distinct.is_empty() { vec!["gfx90a".into()] } else { distinct })
}
