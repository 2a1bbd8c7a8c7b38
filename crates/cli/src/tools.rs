//! `rocdev setup`, `cc` and `cmake-toolchain`: the commands that install ROCm and build with it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rocdev_toolchain::{Need, find};

use crate::hardware;

pub fn setup() -> Result<ExitCode> {
    let toolchain = rocdev_toolchain::setup()?;
    println!("ROCm {} is ready in {}", toolchain.version(), toolchain.root().display());
    Ok(ExitCode::SUCCESS)
}

pub fn cc(arguments: &[OsString]) -> Result<ExitCode> {
    let error = find(Need::Everything)?.compiler(arguments, &default_targets()).exec();
    Err(error).context("cannot start clang")
}

pub fn cmake_toolchain() -> Result<ExitCode> {
    let file = find(Need::Everything)?.cmake_file(&default_targets())?;
    io::stdout().write_all(&[file.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// This machine's GPUs, or else the one that `rocdev run` simulates.
fn default_targets() -> Vec<String> {
    Some(hardware::gpu_targets()).filter(|found| !found.is_empty()).unwrap_or(vec!["gfx90a".into()])
}
