//! How long a program takes to get its first result from one of AMD's large libraries.

use std::path::Path;

use anyhow::Result;
use rocdev_tests::{Tree, toolchain};

use super::samples::in_turns;
use super::{Bench, NEWEST, duration, execute, figure, verdict};

/// Each library's name in paths, and the flags that choose it.
const LIBRARIES: [(&str, &[&str]); 2] =
    [("rocblas", &["-DBLAS", "-lrocblas"]), ("rccl", &["-lrccl"])];
const TARGET: f64 = 2.0;

pub fn times(bench: &Bench) -> Result<()> {
    bench.say(format!(
        "\n{:22} {:>10} {:>10}  {:24} {:12} most resident, AMD / rocdev",
        "time to a first call", "AMD", "rocdev", "speed-up", "target"
    ));
    for (name, flags) in LIBRARIES {
        let is_installed = match bench.tree {
            Some(_) => Tree::existing(NEWEST, &[&format!("lib{name}-dev")]).is_some(),
            None => Path::new(toolchain().root()).join("include").join(name).exists(),
        };
        if !is_installed {
            bench.say(format!("{name:22} skipped, since it is not installed"));
            continue;
        }
        let program = bench.compile("benchmarks/first-call.cpp", flags)?;
        let runs = ["amd", "rocdev"].map(|it| bench.machine().options(["--runtime", it]));
        let figures = in_turns(bench.options.rounds, &runs, |run| {
            let outcome = execute(&run.clone().env("NCCL_SOCKET_IFNAME", "lo"), &program, &[])?;
            Ok([figure(&outcome, "first_call")?, figure(&outcome, "resident")?])
        })?;
        let ([amd, amd_size], [ours, our_size]) = (&figures[0], &figures[1]);
        let speed_up = amd.over(ours);
        bench.say(format!(
            "{name:22} {:>10} {:>10}  {speed_up:24} {:12} {:.0} / {:.0} MiB",
            duration(amd.median()),
            duration(ours.median()),
            verdict(speed_up.median(), TARGET),
            amd_size.median(),
            our_size.median()
        ));
    }
    Ok(())
}
