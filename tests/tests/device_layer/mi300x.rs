//! What a launch does differently on an MI300X, with AMD's runtime as the control.

use rocdev_tests::{Outcome, Run, machine};

use crate::support::packets;

fn on_both_runtimes(settings: impl Fn(Run) -> Run, check: impl Fn(&Outcome)) {
    for runtime in ["rocdev", "amd"] {
        let run = settings(machine("mi300x-node").options(["--runtime", runtime]).log_packets());
        check(&run.program(run.compile("programs/cooperative-printf.hip"), &[]).succeeded());
    }
}

/// The value of `key` in each dispatch on the cooperative queue.
fn of_cooperative<'a>(outcome: &'a Outcome, key: &str) -> Vec<&'a str> {
    let dispatches = packets(outcome, "kind", "dispatch").into_iter();
    let cooperative = dispatches.filter(|packet| packet["cooperative"] == true);
    cooperative.filter_map(|packet| packet[key].as_str()).collect()
}

#[test]
fn arguments_are_in_vram_and_no_kernel_sets_up_the_grid_barrier() {
    on_both_runtimes(
        |run| run,
        |outcome| {
            let kernels = of_cooperative(outcome, "kernel");
            assert_eq!(kernels.iter().filter(|name| name.contains("sum_across_grid")).count(), 2);
            let sets_up = |name: &&str| name.contains("gwsInit") || name.contains("grid_barrier");
            assert!(!kernels.iter().any(sets_up), "{kernels:?}");
            let places = of_cooperative(outcome, "kernarg_memory");
            assert!(places.iter().all(|place| place.starts_with("vram")), "{places:?}");
        },
    );
}

#[test]
fn arguments_stay_on_the_host_when_asked() {
    on_both_runtimes(
        |run| run.env("HIP_FORCE_DEV_KERNARG", "0"),
        |outcome| {
            let places = of_cooperative(outcome, "kernarg_memory");
            assert!(places.len() >= 2 && places.iter().all(|place| place.starts_with("host")));
        },
    );
}

#[test]
fn the_flush_register_is_written_before_each_launch_when_asked() {
    on_both_runtimes(
        |run| run.env("DEBUG_CLR_KERNARG_HDP_FLUSH_WA", "1"),
        |outcome| {
            let is_launch = |line: &serde_json::Value| {
                line["kernel"].as_str().is_some_and(|name| name.contains("sum_across_grid"))
            };
            let stretches = Vec::from_iter(outcome.packets.split(is_launch));
            let flushed =
                |lines: &&[serde_json::Value]| lines.iter().any(|l| l["kind"] == "hdp_flush");
            assert!(stretches.len() == 3 && stretches[..2].iter().all(flushed));
        },
    );
}

#[test]
fn scratch_memory_grows_on_every_die_and_is_handed_back() {
    for runtime in ["rocdev", "amd"] {
        let run = machine("mi300x-node").options(["--runtime", runtime]);
        run.program(run.compile("simulator/compute.hip"), &["scratch-growth"]).succeeded();
    }
}
