//! Which ROCr there is, and what it finds when it is started.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rocdev_toolchain::{Need, Unsuitable};
use serde_json::Value;
use sim_machine::Settings;

use super::facts::VISIBILITY;
use crate::info;

/// With a hung GPU, ROCr never finishes starting.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Rocr {
    /// The version and the folder of the ROCm that would be used.
    pub found: Option<(String, PathBuf)>,
    pub passed_over: Vec<(PathBuf, Unsuitable)>,
    /// If it was started: the PCI addresses of all GPUs that programs could use, or what went wrong.
    pub trial: Option<Result<Vec<String>, String>>,
}

impl Rocr {
    pub fn untried() -> Self {
        let mut passed_over = Vec::new();
        let note = |root: &_, why| passed_over.push((PathBuf::from(root), why));
        let toolchain = rocdev_toolchain::find_noting(Need::Runtime, note).ok();
        let found = toolchain.map(|found| (found.version().into(), found.root().into()));
        Self { found, passed_over, trial: None }
    }

    pub fn tried(simulation: Option<&Settings>) -> Self {
        let rocr = Self::untried();
        let trial = || list_gpus(simulation).map_err(|error| format!("{error:#}"));
        Self { trial: rocr.found.is_some().then(trial), ..rocr }
    }
}

/// In a child, since ROCr may crash or hang.
fn list_gpus(simulation: Option<&Settings>) -> Result<Vec<String>> {
    let mut command = info::with_rocr(simulation)?;
    for variable in VISIBILITY.into_iter().chain(["AMD_LOG_LEVEL"]) {
        command.env_remove(variable);
    }
    let (mut report, mut complaints) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.arg("--json").stdout(report.try_clone()?).stderr(complaints.try_clone()?);
    let (mut child, started) = (command.spawn()?, Instant::now());
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if started.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(10)),
            None => {
                child.kill()?;
                bail!("it was still starting after {} seconds", PATIENCE.as_secs());
            }
        }
    };
    if !status.success() {
        let mut text = String::new();
        complaints.rewind().and_then(|()| complaints.read_to_string(&mut text))?;
        let lines: Vec<_> = text.lines().map(|line| line.trim_start_matches("rocdev: ")).collect();
        bail!("{} ({status})", lines.join("; "));
    }
    report.rewind()?;
    let report: Value = serde_json::from_reader(std::io::BufReader::new(report))?;
    let devices = report["devices"].as_array().context("its report lists no devices")?;
    Ok(devices.iter().filter_map(|gpu| Some(gpu["pci_address"].as_str()?.into())).collect())
}
