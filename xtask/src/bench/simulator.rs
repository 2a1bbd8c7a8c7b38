//! How fast the simulated GPU is, with and without the checking mode.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::samples::in_turns;
use super::{Bench, execute, figure};

const SIM_SPEED: &str = "benchmarks/sim-speed.hip";

/// Each kernel, and how many times longer than scalar host code we allow it.
const KERNELS: [(&str, u32); 2] = [("arithmetic", 3), ("matrix_product", 8)];

/// What `check-cost.hip` measures.
const CHECK_COSTS: [&str; 7] = [
    "stream",
    "untiled_product",
    "transpose",
    "random_gather",
    "histogram",
    "upload",
    "empty_launch",
];

pub fn speed(bench: &Bench) -> Result<()> {
    let (run, sim_speed, core) = (bench.machine(), bench.compile(SIM_SPEED, &[])?, first_core()?);
    let path = sim_speed.to_str().context("the target folder's name is not UTF-8")?;
    let samples = in_turns(bench.options.rounds, &[run], |run| {
        let all_cores = execute(run, &sim_speed, &[])?;
        let one_core = execute(run, Path::new("taskset"), &["--cpu-list", &core, path])?;
        let seconds =
            figure(&one_core, "arithmetic_time")? + figure(&one_core, "matrix_product_time")?;
        let instructions =
            one_core.stat("wave_instructions") as f64 / figure(&one_core, "launches")?;
        let [first, second] = KERNELS.map(|(kernel, _)| figure(&all_cores, kernel));
        Ok([first?, second?, instructions / seconds / 1e6])
    })?;
    bench.say("\nsimulated GPU time / scalar host time");
    for ((kernel, target), ratio) in KERNELS.iter().zip(&samples[0]) {
        bench.say(format!("{kernel:22} {ratio:24} target at most {target}"));
    }
    bench.say(format!("million wave instructions a second on one core: {}", samples[0][2]));
    Ok(())
}

pub fn check(bench: &Bench) -> Result<()> {
    let (sim_speed, sort) =
        (bench.compile(SIM_SPEED, &[])?, bench.compile("programs/sort.hip", &[])?);
    let runs = [bench.machine(), bench.machine().options(["--check"])];
    let times = in_turns(bench.options.rounds, &runs, |run| {
        let kernels = execute(run, &sim_speed, &[])?;
        let start = Instant::now();
        execute(run, &sort, &[])?;
        let whole = start.elapsed().as_secs_f64();
        Ok([figure(&kernels, "arithmetic_time")?, figure(&kernels, "matrix_product_time")?, whole])
    })?;
    bench.say("\ntime with --check / time without");
    for (index, name) in ["arithmetic", "matrix_product", "all of sort.hip"].iter().enumerate() {
        bench.say(format!(
            "{name:22} {:24} target at most 6",
            times[1][index].over(&times[0][index])
        ));
    }

    let cost = bench.compile("benchmarks/check-cost.hip", &[])?;
    let times = in_turns(bench.options.rounds, &runs, |run| {
        let outcome = execute(run, &cost, &[])?;
        let mut seconds = [0.0; CHECK_COSTS.len()];
        for (time, name) in seconds.iter_mut().zip(CHECK_COSTS) {
            *time = figure(&outcome, name)?;
        }
        Ok(seconds)
    })?;
    bench.say("\nCPU time with --check / CPU time without");
    for (index, name) in CHECK_COSTS.iter().enumerate() {
        bench.say(format!(
            "{name:22} {:24} target at most 6",
            times[1][index].over(&times[0][index])
        ));
    }
    Ok(())
}

/// The number of a core that this process may use.
fn first_core() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    Ok(list.context("no list of cores")?.trim().chars().take_while(char::is_ascii_digit).collect())
}
