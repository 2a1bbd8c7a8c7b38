//! What common operations cost on the host, with each runtime and with none.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rocdev_tests::{Run, code_object, compile, program, workspace};

use super::samples::in_turns;
use super::{Options, execute, figure};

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
pub fn cases(options: &Options) -> Result<Vec<String>> {
    let listed = execute(&options.simulated(), &program(OVERHEAD), &["--list"])?.stdout;
    Ok(listed.lines().filter(|case| options.wants(case)).map(String::from).collect())
}

pub fn times(options: &Options, cases: &[String]) -> Result<()> {
    let kernel = tempfile::NamedTempFile::new()?;
    std::fs::write(
        &kernel,
        code_object(r#"extern "C" __global__ void nothing(int*, int) {}"#, &[]),
    )?;
    let [amd, ours] = options.runtimes();
    let bare = ours.clone().env("FLOOR_CODE_OBJECT", kernel.path());
    let subjects = [(amd, program(OVERHEAD)), (ours, program(OVERHEAD)), (bare, floor()?)];
    let with_floor = execute(&subjects[2].0, &subjects[2].1, &["--list"])?.stdout;
    let batches = options.batches.to_string();

    println!(
        "\n{:22} {:>10} {:>10} {:>10}  {:24} target",
        "time per operation", "AMD", "rocdev", "bare ROCr", "speed-up"
    );
    let mut speed_ups = Vec::new();
    let all = each_case(cases, |case| {
        let count = if with_floor.lines().any(|line| line == case) { 3 } else { 2 };
        let times = in_turns(options.rounds, &subjects[..count], |(run, program)| {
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
        let is_whole = options.filters.is_empty() && all.is_ok();
        let verdict = if is_whole { verdict(mean, MEAN_TARGET) } else { String::new() };
        println!("{label:56} {mean:<24.2} {verdict}");
    }
    all
}

pub fn counts(options: &Options, cases: &[String]) -> Result<()> {
    let headings: String = COUNTED.iter().map(|(heading, _)| format!("{heading:>18}")).collect();
    println!("\n{:22} {headings}", "count, AMD / rocdev");
    let [amd, ours] = options.runtimes();
    each_case(cases, |case| {
        let pairs = per_operation(&amd, case)?.into_iter().zip(per_operation(&ours, case)?);
        Ok(pairs.map(|(amd, ours)| format!("{:>18}", format!("{amd:.2} / {ours:.2}"))).collect())
    })
}

/// The difference between a longer run and a shorter one leaves out start-up and exit.
fn per_operation(run: &Run, case: &str) -> Result<[f64; COUNTED.len()]> {
    let with =
        |batches| execute(run, &program(OVERHEAD), &["--operations", "--batches", batches, case]);
    let (short, long) = (with("1")?, with("5")?);
    let operations = figure(&long, "operations")? - figure(&short, "operations")?;
    let more = |counter: &&str| long.stat(counter).saturating_sub(short.stat(counter));
    Ok(COUNTED.map(|(_, counters)| counters.iter().map(more).sum::<u64>() as f64 / operations))
}

pub fn resident(options: &Options) -> Result<()> {
    let resident = program("benchmarks/resident.hip");
    let sizes = in_turns(options.rounds, &options.runtimes(), |run| {
        Ok([figure(&execute(run, &resident, &[])?, "resident")?])
    })?;
    let ([amd], [ours]) = (&sizes[0], &sizes[1]);
    println!("\nresident memory after the first kernel, with ROCr and the simulator");
    println!("AMD {:.0} MiB, rocdev {:.0} MiB", amd.median(), ours.median());
    println!("rocdev / AMD {}, target at most 0.5", ours.over(amd));
    Ok(())
}

pub fn scaling(options: &Options) -> Result<()> {
    const SIZES: [(&str, &str); 4] = [
        ("streams", "1000 / 100"),
        ("graph_nodes", "1000 / 100"),
        ("queued_launches", "2560 / 256"),
        ("registrations", "100000 / 100"),
    ];
    let (scaling, [_, ours]) = (program("benchmarks/scaling.hip"), options.runtimes());
    let ratios = in_turns(options.rounds, &[ours], |run| {
        let outcome = execute(run, &scaling, &[])?;
        let [a, b, c, d] = SIZES.map(|(name, _)| figure(&outcome, name));
        Ok([a?, b?, c?, d?])
    })?;
    println!("\ntime for each operation with many / with few; 1 is flat");
    for ((name, sizes), ratio) in SIZES.iter().zip(&ratios[0]) {
        println!("{name:22} {sizes:14} {ratio}");
    }
    Ok(())
}

pub fn opencl(options: &Options) -> Result<()> {
    let ([_, ours], case) = (options.runtimes(), "launch_enqueue");
    let opencl = compile(&workspace().join("tests/benchmarks/opencl.cpp"), &["-xc++", "-ldl"])?;
    let batches = options.batches.to_string();
    let times = in_turns(options.rounds, &[program(OVERHEAD), opencl], |program| {
        Ok([figure(&execute(&ours, program, &["--batches", &batches, case])?, case)?])
    })?;
    let ([hip], [opencl]) = (&times[0], &times[1]);
    println!("\nenqueuing a kernel on rocdev");
    println!("HIP {}, OpenCL {}", duration(hip.median()), duration(opencl.median()));
    println!("OpenCL / HIP {}, target at most 2", opencl.over(hip));
    Ok(())
}

/// Prints a row for each case. One that fails does not cost the figures of the others.
fn each_case(cases: &[String], mut row: impl FnMut(&str) -> Result<String>) -> Result<()> {
    let mut failures = String::new();
    for case in cases {
        let text = row(case).unwrap_or_else(|error| {
            failures += &format!("{error:#}\n");
            "failed".into()
        });
        println!("{case:22} {text}");
    }
    ensure!(failures.is_empty(), failures);
    Ok(())
}

fn floor() -> Result<PathBuf> {
    // The compiler is set up for HIP, but this program must not load a HIP runtime.
    let flags = ["-xc++", "-Wl,--no-as-needed", "-lhsa-runtime64", "-Wl,--as-needed"];
    compile(&workspace().join("tests/benchmarks/floor.cpp"), &flags)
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
