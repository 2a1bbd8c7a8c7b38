//! How much memory a process needs, and how costs grow with the number of objects.

use anyhow::Result;

use super::samples::in_turns;
use super::{Bench, execute, figure};

pub fn resident(bench: &Bench) -> Result<()> {
    let resident = bench.compile("benchmarks/resident.hip", &[])?;
    let sizes = in_turns(bench.options.rounds, &bench.runtimes(), |run| {
        Ok([figure(&execute(run, &resident, &[])?, "resident")?])
    })?;
    let ([amd], [ours]) = (&sizes[0], &sizes[1]);
    bench.say("\nresident memory after the first kernel, with ROCr and any simulator");
    bench.say(format!("AMD {:.0} MiB, rocdev {:.0} MiB", amd.median(), ours.median()));
    bench.say(format!("rocdev / AMD {}, target at most 0.5", ours.over(amd)));
    Ok(())
}

pub fn scaling(bench: &Bench) -> Result<()> {
    const SIZES: [(&str, &str); 4] = [
        ("streams", "1000 / 100"),
        ("graph_nodes", "1000 / 100"),
        ("queued_launches", "2560 / 256"),
        ("registrations", "100000 / 100"),
    ];
    let (scaling, [_, ours]) = (bench.compile("benchmarks/scaling.hip", &[])?, bench.runtimes());
    let ratios = in_turns(bench.options.rounds, &[ours], |run| {
        let outcome = execute(run, &scaling, &[])?;
        let [a, b, c, d] = SIZES.map(|(name, _)| figure(&outcome, name));
        Ok([a?, b?, c?, d?])
    })?;
    bench.say("\ntime for each operation with many / with few; 1 is flat");
    for ((name, sizes), ratio) in SIZES.iter().zip(&ratios[0]) {
        bench.say(format!("{name:22} {sizes:14} {ratio}"));
    }
    Ok(())
}
