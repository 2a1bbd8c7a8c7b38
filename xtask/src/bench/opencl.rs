//! What OpenCL's calls cost on the host.

use anyhow::Result;

use super::samples::in_turns;
use super::{Bench, duration, execute, figure};

const OVERHEAD: &str = "benchmarks/overhead.hip";

pub fn times(bench: &Bench) -> Result<()> {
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
