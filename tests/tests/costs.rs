//! What steady-state HIP operations cost, in counts. Times are for `cargo xtask bench`.

use std::path::Path;

use rocdev_tests::{GpuWork, Outcome, Run, machine, program};
use serde_json::Value;

const OPERATIONS: u64 = 2000;
/// Each burst of 100 operations ends with one wait for the device.
const BURSTS: u64 = OPERATIONS / 100;

#[derive(Debug, Default, PartialEq)]
struct Cost {
    dispatches: u64,
    barriers: u64,
    allocations: u64,
    ioctls: u64,
}

/// The packets are the difference from a run that only warms up; the program counts the rest.
fn cost_of(run: &Run, operation: &str) -> Cost {
    let executable = program("costs/operations.hip");
    let after = |count: u64| run.program(&executable, &[operation, &count.to_string()]).succeeded();
    let (warm, done) = (after(0), after(OPERATIONS));
    let added = |name| done.stat(name) - warm.stat(name);
    Cost {
        dispatches: added("dispatch_packets"),
        barriers: added("barrier_packets"),
        allocations: printed(&done, "allocations"),
        ioctls: printed(&done, "ioctls"),
    }
}

fn printed(outcome: &Outcome, what: &str) -> u64 {
    let count = |line: &str| line.strip_suffix(what)?.trim().parse().ok();
    outcome.stdout.lines().find_map(count).unwrap_or_else(|| panic!("{outcome}"))
}

#[test]
fn no_operation_allocates_or_calls_the_driver_or_adds_a_needless_packet() {
    for (operation, dispatches, barriers) in [
        ("launch", OPERATIONS, BURSTS),
        ("launch_null", OPERATIONS, BURSTS),
        ("launch_sync", OPERATIONS, OPERATIONS),
        ("launch_record", OPERATIONS, OPERATIONS),
        ("graph_of_10", 10 * OPERATIONS, BURSTS),
        ("idle_sync", 0, 0),
        ("pool_pair", 0, 0),
        ("copy_pinned", OPERATIONS, BURSTS),
        ("queries", 0, 0),
    ] {
        let expected = Cost { dispatches, barriers, ..Cost::default() };
        assert_eq!(cost_of(&machine("mi210"), operation), expected, "{operation}");
    }
}

#[test]
fn without_barrier_sync_launching_and_waiting_is_one_packet() {
    let cost = cost_of(&machine("mi210").env("ROC_BARRIER_SYNC", "0"), "launch_sync");
    assert_eq!(cost, Cost { dispatches: OPERATIONS, ..Cost::default() });
}

#[test]
fn large_copies_and_new_streams_need_no_queue_and_no_driver() {
    for operation in ["copy_large", "stream_pair"] {
        let Cost { dispatches, barriers, ioctls, .. } = cost_of(&machine("mi210"), operation);
        assert_eq!([dispatches, barriers, ioctls], [0; 3], "{operation}");
    }
}

#[test]
fn the_counting_sees_what_amds_runtime_does() {
    let amd = machine("mi210").options(["--runtime", "amd"]);
    let outcome = amd.program(program("costs/operations.hip"), &["launch_sync", "100"]).succeeded();
    assert!(
        printed(&outcome, "allocations") >= 100 && printed(&outcome, "ioctls") > 0,
        "{outcome}"
    );
}

#[test]
fn code_is_loaded_at_registration_only_if_deferred_loading_is_off() {
    // ROCr copies each code object to the GPU with a kernel of its own.
    let loads = |deferred| {
        let run = machine("mi210-dual-socket").env("HIP_ENABLE_DEFERRED_LOADING", deferred);
        run.program(program("costs/unused-kernel.hip"), &[]).succeeded().stat("dispatch_packets")
    };
    assert_eq!([loads("1"), loads("0")], [0, 2]);
}

/// The barriers, system fences and signals of a step, as the mean of the last steps of one run.
fn mean_step(run: &Run, workloads: &Path, case: &str, dispatches: usize) -> [f64; 3] {
    const STEPS: usize = 9;
    let arguments = ["--batches", &STEPS.to_string(), case];
    let packets = run.clone().log_packets().program(workloads, &arguments).succeeded().packets;
    let starts = (0..packets.len()).filter(|at| packets[*at]["kind"] == "dispatch");
    let steps = &packets[starts.rev().nth(STEPS * dispatches - 1).unwrap()..];
    let count = |is: &dyn Fn(&Value) -> bool| {
        steps.iter().filter(|it| it["header"].is_number() && is(it)).count()
    };
    let barriers = count(&|it| it["kind"] != "dispatch");
    let fences = count(&|it| it["acquire"] == "system") + count(&|it| it["release"] == "system");
    let signals = count(&|it| it["completion_signal"] != 0);
    [barriers, fences, signals].map(|all| all as f64 / STEPS as f64)
}

/// Each with the wait for the device that ends a step. A wait for work that happens to have finished
/// takes no packet, so the difference of two runs is exact only in what has nothing to do with waits.
#[test]
fn a_workload_gives_the_gpu_no_more_than_it_must() {
    let run = machine("mi210");
    let workloads = run.compile("benchmarks/workloads.hip");
    let doorbells = run.compile_with("benchmarks/doorbells.cpp", &["-xc++", "-shared"]);
    // Dispatches and the doorbells for them, then the most barriers, system fences and signals.
    for (case, dispatches, rings, most) in [
        ("token_eager", 400, 400, [1, 2, 1]),
        ("token_replay", 400, 1, [1, 2, 1]),
        ("token_recapture", 400, 1, [1, 2, 1]),
        ("token_patch_one_node", 400, 1, [1, 2, 1]),
        ("graph_first_launch", 400, 1, [1, 2, 1]),
        ("overlapped_streams", 120, 120, [42, 24, 22]),
        ("pool_temporaries", 100, 100, [12, 16, 12]),
        ("small_fills_and_copies", 150, 150, [1, 2, 1]),
        ("llama_token", 586, 586, [10, 21, 10]),
    ] {
        let work = GpuWork::of(&run, &workloads, case, &doorbells);
        let exact = [work.dispatches, work.doorbells - work.barriers, work.transfers];
        assert_eq!(exact, [dispatches, rings, 0].map(f64::from), "{case}: {work:?}");
        let step = mean_step(&run, &workloads, case, dispatches as usize);
        let is_within =
            step.iter().zip(most).all(|(count, most)| (1.0..=f64::from(most)).contains(count));
        assert!(is_within, "{case}: {step:?}");
    }
    let queries = GpuWork::of(&run, &workloads, "library_queries", &doorbells);
    assert_eq!(GpuWork { ioctls: 0.0, ..queries }, GpuWork::default());
}
