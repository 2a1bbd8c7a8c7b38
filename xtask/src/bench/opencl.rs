//! What OpenCL's calls cost on the host, beside AMD's driver.

use std::array;
use std::cell::RefCell;

use anyhow::Result;
use rocdev_tests::Tree;

use super::samples::in_turns;
use super::{Bench, duration, execute, figure, verdict};

/// The release of Debian's tree in which AMD's driver is looked for, and its package.
const DRIVER: (&str, &str) = ("6.4", "rocm-opencl-icd");

/// The cases of opencl.cpp, each with its target.
const CASES: [(&str, f64); 8] = [
    ("launch_enqueue", 5.0),
    ("launch_all_threads", 5.0),
    ("launch_finish", 1.0),
    ("create_release_4k", 1.0),
    ("read_4k", 1.0),
    ("write_4k", 1.0),
    ("map_unmap_4k", 1.0),
    ("repeated_build", 1.0),
];

pub fn times(bench: &Bench) -> Result<()> {
    let (release, package) = DRIVER;
    let tree = Tree::existing(release, &[&Tree::COMPILER[..], &[package]].concat());
    if tree.is_none() && !bench.options.hardware {
        bench.say(format!("\nskip opencl (it needs {package} in Debian's tree of ROCm {release})"));
        return Ok(());
    }
    let there =
        Bench { tree, targets: bench.targets.clone(), transcript: RefCell::default(), ..*bench };
    let program = there.compile("benchmarks/opencl.cpp", &["-xc++", "-ldl"])?;
    if tree.is_none() && execute(&there.runtimes()[0], &program, &["--list"]).is_err() {
        bench.say("\nskip opencl (AMD's driver is not installed, or finds no GPU)");
        return Ok(());
    }
    let batches = bench.options.batches.to_string();
    let times = in_turns(bench.options.rounds, &there.runtimes(), |run| {
        let outcome = execute(run, &program, &["--batches", &batches])?;
        let figures =
            CASES.iter().map(|(case, _)| figure(&outcome, case)).collect::<Result<Vec<_>>>()?;
        Ok(array::from_fn::<_, { CASES.len() }, _>(|case| figures[case]))
    })?;
    bench
        .say(format!("\n{:22} {:>10} {:>10}  {:24} target", "OpenCL", "AMD", "rocdev", "speed-up"));
    for (((case, target), amd), ours) in CASES.iter().zip(&times[0]).zip(&times[1]) {
        let speed_up = amd.over(ours);
        bench.say(format!(
            "{case:22} {:>10} {:>10}  {speed_up:24} {}",
            duration(amd.median()),
            duration(ours.median()),
            verdict(speed_up.median(), *target)
        ));
    }
    Ok(())
}
