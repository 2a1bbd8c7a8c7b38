//! What common operations cost on the host, with each runtime and with none.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rocdev_tests::{Run, code_object};

use super::samples::in_turns;
use super::{Bench, execute, figure};
use crate::matches_any;

const OVERHEAD: &str = "benchmarks/overhead.hip";

/// The speed-ups over AMD's runtime that we aim for, by the start of a case's name. Any other case
/// should be no slower.
const TARGETS: [(&str, f64); 13] = [
    ("first_kernel", 10.0),
    ("launch_enqueue", 8.0),
    ("launch_2threads", 5.0),
    ("launch_sync", 4.0),
    ("event_record", 6.0),
    ("event_wait", 5.0),
    ("graph_launch", 15.0),
    ("copy_h2d_4k", 3.0),
    ("copy_d2h_4k", 3.0),
    ("malloc_free_async", 10.0),
    ("malloc_free", 2.0),
    ("stream_create_destroy", 20.0),
    ("lookup_100k", 3.0),
];
const MEAN_TARGET: f64 = 5.0;

/// Each column of the table of counts, and the counters that add up to it.
const COUNTED: [(&str, &[&str]); 4] = [
    ("AQL packets", &["dispatch_packets", "barrier_packets"]),
    ("SDMA packets", &["sdma_packets"]),
    ("AQL signals", &["signalled_packets"]),
    ("ioctls", &["ioctls"]),
];

/// The cases that the options ask for.
pub fn cases(bench: &Bench) -> Result<Vec<String>> {
    let listed = execute(&bench.machine(), &bench.compile(OVERHEAD, &[])?, &["--list"])?.stdout;
    Ok(listed
        .lines()
        .filter(|case| matches_any(&bench.options.filters, case))
        .map(String::from)
        .collect())
}

pub fn times(bench: &Bench) -> Result<()> {
    let kernel = tempfile::NamedTempFile::new()?;
    let source = r#"extern "C" __global__ void nothing(int*, int) {}"#;
    std::fs::write(
        &kernel,
        code_object(source, &[&format!("--offload-arch={}", bench.targets[0])]),
    )?;
    let [amd, ours] = bench.runtimes();
    let bare = ours.clone().env("FLOOR_CODE_OBJECT", kernel.path());
    let subjects = [
        (amd, bench.compile(OVERHEAD, &[])?),
        (ours, bench.compile(OVERHEAD, &[])?),
        (bare, floor(bench)?),
    ];
    let with_floor = execute(&subjects[2].0, &subjects[2].1, &["--list"])?.stdout;
    let batches = bench.options.batches.to_string();

    bench.say(format!(
        "\n{:22} {:>10} {:>10} {:>10}  {:24} target",
        "time per operation", "AMD", "rocdev", "bare ROCr", "speed-up"
    ));
    let mut speed_ups = Vec::new();
    let all = each_case(bench, |case| {
        let count = if with_floor.lines().any(|line| line == case) { 3 } else { 2 };
        let times = in_turns(bench.options.rounds, &subjects[..count], |(run, program)| {
            Ok([figure(&execute(run, program, &["--batches", &batches, case])?, case)?])
        })?;
        let time =
            |index: usize| times.get(index).map_or(String::new(), |[t]| duration(t.median()));
        let speed_up = times[0][0].over(&times[1][0]);
        let target = TARGETS.iter().find(|(start, _)| case.starts_with(start)).map_or(1.0, |t| t.1);
        speed_ups.push(speed_up.median());
        let verdict = verdict(speed_up.median(), target);
        Ok(format!("{:>10} {:>10} {:>10}  {speed_up:24} {verdict}", time(0), time(1), time(2)))
    });
    if speed_ups.len() > 1 {
        let mean = (speed_ups.iter().map(|x| x.ln()).sum::<f64>() / speed_ups.len() as f64).exp();
        let label = format!("geometric mean of {}", speed_ups.len());
        let is_whole = bench.options.filters.is_empty() && all.is_ok();
        let verdict = if is_whole { verdict(mean, MEAN_TARGET) } else { String::new() };
        bench.say(format!("{label:56} {mean:<24.2} {verdict}"));
    }
    all
}

pub fn counts(bench: &Bench) -> Result<()> {
    let headings: String = COUNTED.iter().map(|(heading, _)| format!("{heading:>18}")).collect();
    bench.say(format!("\n{:22} {headings}", "count, AMD / rocdev"));
    let [amd, ours] = bench.runtimes();
    each_case(bench, |case| {
        let pairs =
            per_operation(bench, &amd, case)?.into_iter().zip(per_operation(bench, &ours, case)?);
        Ok(pairs.map(|(amd, ours)| format!("{:>18}", format!("{amd:.2} / {ours:.2}"))).collect())
    })
}

/// The difference between a longer run and a shorter one leaves out start-up and exit.
fn per_operation(bench: &Bench, run: &Run, case: &str) -> Result<[f64; COUNTED.len()]> {
    let with = |batches| {
        execute(run, &bench.compile(OVERHEAD, &[])?, &["--operations", "--batches", batches, case])
    };
    let (short, long) = (with("1")?, with("5")?);
    let operations = figure(&long, "operations")? - figure(&short, "operations")?;
    let more = |counter: &&str| long.stat(counter).saturating_sub(short.stat(counter));
    Ok(COUNTED.map(|(_, counters)| counters.iter().map(more).sum::<u64>() as f64 / operations))
}

pub fn opencl(bench: &Bench) -> Result<()> {
    let ([_, ours], case) = (bench.runtimes(), "launch_enqueue");
    let opencl = bench.compile("benchmarks/opencl.cpp", &["-xc++", "-ldl"])?;
    let batches = bench.options.batches.to_string();
    let times =
        in_turns(bench.options.rounds, &[bench.compile(OVERHEAD, &[])?, opencl], |program| {
            Ok([figure(&execute(&ours, program, &["--batches", &batches, case])?, case)?])
        })?;
    let ([hip], [opencl]) = (&times[0], &times[1]);
    bench.say("\nenqueuing a kernel on rocdev");
    bench.say(format!("HIP {}, OpenCL {}", duration(hip.median()), duration(opencl.median())));
    bench.say(format!("OpenCL / HIP {}, target at most 2", opencl.over(hip)));
    Ok(())
}

/// Prints a row for each case. One that fails does not cost the figures of the others.
fn each_case(bench: &Bench, mut row: impl FnMut(&str) -> Result<String>) -> Result<()> {
    let mut failures = String::new();
    for case in &cases(bench)? {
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

fn verdict(speed_up: f64, target: f64) -> String {
    format!("{target}{}", if speed_up < target { " (missed)" } else { "" })
}

fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e4 => format!("{nanoseconds:.0} ns"),
        ..1e7 => format!("{:.0} us", nanoseconds / 1e3),
        _ => format!("{:.0} ms", nanoseconds / 1e6),
    }
}
