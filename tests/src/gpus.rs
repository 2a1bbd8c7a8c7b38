//! What GPUs a machine has, and whether tests run on this machine's own.

use std::env;
use std::ffi::OsStr;
use std::fs::File;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{Outcome, rocdev};

/// Set by `cargo xtask test --hardware`: the targets of this machine's GPUs, with commas between.
pub const HARDWARE_VARIABLE: &str = "ROCDEV_TEST_HARDWARE";

/// Whether tests run on this machine's own GPU in place of a simulated one.
pub fn on_hardware() -> bool {
    env::var_os(HARDWARE_VARIABLE).is_some()
}

/// Whether this machine has a GPU, or a simulation around the tests makes it seem so.
pub fn has_gpu() -> bool {
    File::open("/dev/kfd").is_ok()
}

/// The targets of the GPUs on which `machine("mi210")` runs.
pub(crate) fn default_targets() -> Vec<String> {
    let list = env::var(HARDWARE_VARIABLE).unwrap_or("gfx90a".into());
    list.split(',').map(String::from).collect()
}

/// Whether GPUs of this target have image instructions. The MI300 series and later Instincts do not.
pub fn has_images(target: &str) -> bool {
    !["gfx94", "gfx95"].iter().any(|series| target.starts_with(series))
}

/// Under `--hardware`, ends the calling test as skipped if the GPU has no images.
pub fn needs_images() {
    if !has_images(&default_targets()[0]) {
        crate::needs_simulator("a GPU with images");
    }
}

/// The devices of a machine, as `rocdev info --json` describes them. There is at least one.
#[derive(Clone, Debug)]
pub struct Gpus(Vec<Value>);

impl Gpus {
    /// Those of a simulated machine or, with `None`, of this one.
    pub fn of(machine: Option<&OsStr>) -> Result<Self> {
        let mut info = rocdev();
        info.args(["info", "--json"]);
        if let Some(machine) = machine {
            info.arg("--machine").arg(machine);
        }
        let outcome = Outcome::of(&mut info);
        ensure!(outcome.status.success(), "`rocdev info` failed: {outcome}");
        let report: Value = serde_json::from_str(&outcome.stdout)?;
        let devices = report["devices"].as_array().filter(|devices| !devices.is_empty());
        Ok(Self(devices.context("`rocdev info` lists no GPU")?.clone()))
    }

    /// Each device's object, in HIP's order.
    pub fn devices(&self) -> &[Value] {
        &self.0
    }

    /// The distinct targets, such as `gfx90a`, with the first device's first.
    pub fn targets(&self) -> Vec<String> {
        let mut targets = Vec::new();
        for target in self.0.iter().filter_map(|device| device["gfx"].as_str()).map(String::from) {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        targets
    }
}
