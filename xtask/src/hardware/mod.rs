//! `--hardware`: turns the harness to this machine's own GPU, and writes the report to send back.

mod anonymous;
mod report;

use std::env;
use std::fs::File;

use anyhow::{Context, Result, ensure};
use rocdev_tests::{Gpus, HARDWARE_VARIABLE, hardware};

use crate::dist;
pub use report::{Part, Report};

/// Set for every process on a simulated machine, to that machine's name.
const SIMULATED_MACHINE: &str = "ROCDEV_SIM_MACHINE";

const NO_GPU: &str = "--hardware needs an AMD GPU (`rocdev doctor` says more)";

/// Makes sure that there is a GPU, and has tests and benchmarks use it from now on.
pub fn begin() -> Result<Report> {
    // Before any download or build.
    let driver = File::options().read(true).write(true).open("/dev/kfd");
    driver.with_context(|| format!("{NO_GPU}: cannot open /dev/kfd"))?;
    dist::prepare()?;

    // `rocdev run` simulates a GPU where it finds none, which must not pass for a real one.
    let enclosing = env::var_os(SIMULATED_MACHINE).map(|name| name.display().to_string());
    let simulates = hardware().program("printenv", &[SIMULATED_MACHINE]).status.success();
    ensure!(enclosing.is_some() || !simulates, "{NO_GPU}: the driver lists none");

    let gpus = Gpus::of(None).context(NO_GPU)?;
    // SAFETY: tasks call this before they start any thread.
    unsafe { env::set_var(HARDWARE_VARIABLE, gpus.targets().join(",")) };
    Report::new(enclosing)
}
