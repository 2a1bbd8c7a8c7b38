//! What steady-state HIP operations cost, in counts. Times are for `cargo xtask bench`.

use rocdev_tests::{GpuWork, Outcome, Run, machine, program};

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

/// Each with the wait for the device that ends a step. A wait for work that happens to have finished
/// takes no packet, so these are the most that a step may take. Two runs differ in such waits, which
/// leaves a few too many or too few in their difference.
#[test]
fn a_workload_gives_the_gpu_no_more_than_it_must() {
    let run = machine("mi210");
    let workloads = run.compile("benchmarks/workloads.hip");
    let doorbells = run.compile_with("benchmarks/doorbells.cpp", &["-xc++", "-shared"]);
    // Dispatches, barriers, DMA jobs, system fences, signals and doorbells.
    for (case, most) in [
        ("token_eager", [400, 1, 0, 2, 1, 401]),
        ("token_replay", [400, 1, 0, 2, 1, 2]),
        ("token_recapture", [400, 1, 0, 2, 1, 2]),
        ("token_patch_one_node", [400, 1, 0, 2, 1, 2]),
        ("graph_first_launch", [400, 1, 0, 2, 1, 2]),
        ("overlapped_streams", [120, 52, 0, 24, 22, 172]),
        ("pool_temporaries", [100, 12, 0, 16, 12, 112]),
        ("small_fills_and_copies", [150, 1, 0, 2, 1, 151]),
        ("library_queries", [0; 6]),
        ("llama_token", [586, 10, 0, 21, 10, 596]),
    ] {
        let work = GpuWork::of(&run, &workloads, case, &doorbells);
        assert_eq!(work.dispatches, f64::from(most[0]), "{case}");
        assert!(work.doorbells >= work.barriers, "{case}: the doorbells were not counted");
        let is_within =
            work.counts().iter().zip(most).all(|(count, most)| *count <= f64::from(most));
        assert!(is_within, "{case}: {work:?}");
    }
}
