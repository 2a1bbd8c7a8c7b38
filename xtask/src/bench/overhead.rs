//! What calls, and the sequences that applications make of them, cost with each runtime and with none.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rocdev_tests::{GpuWork, code_object};

use super::samples::in_turns;
use super::{Bench, duration, execute, figure, verdict};
use crate::matches_any;

/// A program of cases, and the speed-ups over AMD's runtime that we aim for.
struct Program {
    path: &'static str,
    each: f64,
    mean: f64,
}

const PROGRAMS: [Program; 2] = [
    Program { path: "benchmarks/workloads.hip", each: 3.0, mean: 8.0 },
    Program { path: "benchmarks/overhead.hip", each: 1.0, mean: 7.0 },
];

/// A launch should take no longer than this many of bare ROCr's.
const LAUNCH_OVER_FLOOR: (&str, f64) = ("launch_enqueue", 4.0);

/// Whether the options ask for any case.
pub fn has_cases(bench: &Bench) -> Result<bool> {
    PROGRAMS.iter().try_fold(false, |any, program| {
        Ok(any || !cases(bench, &bench.compile(program.path, &[])?)?.is_empty())
    })
}

pub fn times(bench: &Bench) -> Result<()> {
    let outcomes = PROGRAMS.each_ref().map(|program| time(bench, program));
    outcomes.into_iter().collect()
}

fn time(bench: &Bench, program: &Program) -> Result<()> {
    let kernel = tempfile::NamedTempFile::new()?;
    let source = r#"extern "C" __global__ void nothing(int*, int) {}"#;
    let target = format!("--offload-arch={}", bench.targets[0]);
    std::fs::write(&kernel, code_object(source, &[&target]))?;
    let ([amd, ours], built) = (bench.runtimes(), bench.compile(program.path, &[])?);
    let bare = ours.clone().env("FLOOR_CODE_OBJECT", kernel.path());
    let subjects = [(amd, built.clone()), (ours, built.clone()), (bare, floor(bench)?)];
    let with_floor = execute(&subjects[2].0, &subjects[2].1, &["--list"])?.stdout;
    let batches = bench.options.batches.to_string();

    let (mut speed_ups, mut over_floor) = (Vec::new(), None);
    let heading =
        format!("{:>10} {:>10} {:>10}  {:24} target", "AMD", "rocdev", "bare ROCr", "speed-up");
    let all = each_case(bench, &built, ("time per operation", &heading), |case| {
        let count = if with_floor.lines().any(|line| line == case) { 3 } else { 2 };
        let times = in_turns(bench.options.rounds, &subjects[..count], |(run, program)| {
            Ok([figure(&execute(run, program, &["--batches", &batches, case])?, case)?])
        })?;
        if case == LAUNCH_OVER_FLOOR.0 {
            over_floor = Some(times[1][0].over(&times[2][0]));
        }
        let time =
            |index: usize| times.get(index).map_or(String::new(), |[t]| duration(t.median()));
        let speed_up = times[0][0].over(&times[1][0]);
        speed_ups.push(speed_up.median());
        let verdict = verdict(speed_up.median(), program.each);
        Ok(format!("{:>10} {:>10} {:>10}  {speed_up:24} {verdict}", time(0), time(1), time(2)))
    });
    if speed_ups.len() > 1 {
        let mean = (speed_ups.iter().map(|x| x.ln()).sum::<f64>() / speed_ups.len() as f64).exp();
        let label = format!("geometric mean of {}", speed_ups.len());
        let is_whole = bench.options.filters.is_empty() && all.is_ok();
        let verdict = if is_whole { verdict(mean, program.mean) } else { String::new() };
        bench.say(format!("{label:56} {mean:<24.2} {verdict}"));
    }
    if let Some(ratio) = over_floor {
        bench.say(format!(
            "a launch / bare ROCr's: {ratio}, target at most {}",
            LAUNCH_OVER_FLOOR.1
        ));
    }
    all
}

pub fn counts(bench: &Bench) -> Result<()> {
    let heading: String = GpuWork::NAMES.iter().map(|name| format!("{name:>16}")).collect();
    let doorbells = bench.compile("benchmarks/doorbells.cpp", &["-xc++", "-shared"])?;
    for program in &PROGRAMS {
        let built = bench.compile(program.path, &[])?;
        each_case(bench, &built, ("count, AMD / rocdev", &heading), |case| {
            let [amd, ours] =
                bench.runtimes().map(|run| GpuWork::of(&run, &built, case, &doorbells));
            let pairs = amd.counts().into_iter().zip(ours.counts());
            Ok(pairs
                .map(|(amd, ours)| format!("{:>16}", format!("{amd:.1} / {ours:.1}")))
                .collect())
        })?;
    }
    Ok(())
}

/// The cases of `program` that the options ask for.
fn cases(bench: &Bench, program: &Path) -> Result<Vec<String>> {
    let listed = execute(&bench.machine(), program, &["--list"])?.stdout;
    let wanted = listed.lines().filter(|case| matches_any(&bench.options.filters, case));
    Ok(wanted.map(String::from).collect())
}

/// Prints a table with a row for each case. One that fails does not cost the figures of the others.
fn each_case(
    bench: &Bench,
    program: &Path,
    (title, heading): (&str, &str),
    mut row: impl FnMut(&str) -> Result<String>,
) -> Result<()> {
    let (cases, mut failures) = (cases(bench, program)?, String::new());
    if !cases.is_empty() {
        bench.say(format!("\n{title:22} {heading}"));
    }
    for case in &cases {
        let text = row(case).unwrap_or_else(|error| {
            failures += &format!("{error:#}\n");
            "failed".into()
        });
        bench.say(format!("{case:22} {text}"));
    }
    ensure!(failures.is_empty(), failures);
    Ok(())
}

fn floor(bench: &Bench) -> Result<PathBuf> {
    // The compiler is set up for HIP, but this program must not load a HIP runtime.
    let flags = ["-xc++", "-Wl,--no-as-needed", "-lhsa-runtime64", "-Wl,--as-needed"];
    bench.compile("benchmarks/floor.cpp", &flags)
}
