//! The simulated machine under AMD's own HIP runtime, which owes nothing to rocdev.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use rocdev_tests::{Outcome, Run, compile, machine, program, shared_file, workspace};

const SIGSEGV: i32 = 11;

fn memory(run: Run, case: &str) -> Outcome {
    run.options(["--runtime", "amd"]).program(program("simulator/memory.hip"), &[case])
}

fn compute(run: Run, case: &str) -> Outcome {
    run.options(["--runtime", "amd"]).program(program("simulator/compute.hip"), &[case])
}

/// Runs on one MI210, with further keys for the machine and for the GPU.
fn on_mi210_with(machine_keys: &str, gpu_keys: &str, run: impl Fn(Run) -> Outcome) -> Outcome {
    let file = tempfile::NamedTempFile::with_suffix(".toml").unwrap();
    let text =
        format!("version = 1\n{machine_keys}\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'\n{gpu_keys}");
    fs::write(&file, text).unwrap();
    run(machine(file.path()))
}

fn assert_prints(outcome: &Outcome, text: &str) {
    assert!(outcome.status.success() && outcome.stdout.contains(text), "{outcome}");
}

fn assert_fails_with(outcome: &Outcome, text: &str) {
    assert!(!outcome.status.success() && outcome.stderr.contains(text), "{outcome}");
    assert_eq!(outcome.stat("faults"), 1);
}

#[test]
fn one_allocation_maps_at_two_addresses_and_comes_back() {
    memory(machine("mi210"), "one-allocation-at-two-addresses").succeeded();
}

#[test]
fn processes_share_memory_by_handle_and_by_descriptor() {
    rocdev_tests::needs_simulator("the simulator's counters");
    for (legacy, ioctl) in [("1", "ipc_import_handle"), ("0", "import_dmabuf")] {
        let run = machine("mi210").env("HSA_ENABLE_IPC_MODE_LEGACY", legacy);
        let outcome = memory(run, "two-processes").succeeded();
        assert_eq!(outcome.stats["ioctls_by_name"][ioctl], 1);
    }
}

#[test]
fn a_forked_child_leaves_its_parent_working() {
    memory(machine("mi210"), "fork-after-use").succeeded();
}

#[test]
fn host_pages_follow_the_svm_and_xnack_settings() {
    for (keys, expected) in [
        ("svm = false", "managed 0, pageable 0, same address 0"),
        ("xnack = false", "managed 1, pageable 0, same address 1"),
        ("", "managed 1, pageable 1, same address 1"),
    ] {
        let outcome =
            on_mi210_with(keys, "", |run| memory(run.env("HSA_XNACK", "1"), "host-pages"));
        assert_prints(&outcome, expected);
        assert_eq!(outcome.stat("svm_calls") == 0, keys == "svm = false");
    }
}

#[test]
fn plain_host_pages_need_xnack() {
    let with_xnack = || machine("mi210").env("HSA_XNACK", "1");
    assert_fails_with(&memory(machine("mi210"), "unregistered-pages"), "Page not present");
    memory(with_xnack(), "unregistered-pages").succeeded();
    assert_fails_with(&memory(with_xnack(), "read-only-pages"), "read-only page");
}

#[test]
fn a_registration_ends_with_its_pages() {
    assert_fails_with(&memory(machine("mi210"), "unmapped-pages"), "Page not present");
}

#[test]
fn the_cpu_reaches_vram_only_through_a_large_bar() {
    memory(machine("mi210"), "vram-from-the-cpu").succeeded();
    let status = memory(machine("mi210-small-bar"), "vram-from-the-cpu").status;
    assert!(status.signal() == Some(SIGSEGV) || status.code() == Some(128 + SIGSEGV), "{status}");
}

#[test]
fn vram_runs_out() {
    assert_prints(
        &on_mi210_with("", "memory_mib = 500", |run| memory(run, "exhaustion")),
        "7 blocks",
    );
}

#[test]
fn peers_reach_only_what_is_mapped_for_them() {
    let outcome = memory(machine("mi210-dual-socket"), "every-gpu");
    assert_prints(&outcome, "2 GPUs");
    assert!(outcome.stats["host_allocations_by_node"]["1"].as_u64() > Some(0));
    let outcome = memory(machine("mi210-dual-socket"), "peer-without-access");
    assert_fails_with(&outcome, "Memory access fault by GPU node-3");
}

#[test]
fn a_real_dump_runs_kernels_on_all_its_gpus() {
    let Some(dump) = shared_file("machines/mi210-8gpu-2hives.tar.gz") else { return };
    assert_prints(&memory(machine(dump), "every-gpu"), "8 GPUs");
}

#[test]
fn spinning_starves_nothing() {
    compute(machine("mi210"), "spinning-kernel").succeeded();
    compute(machine("mi210"), "spinning-workgroups").succeeded();
}

#[test]
fn the_largest_cooperative_grid_is_resident() {
    let outcome = compute(machine("mi210").log_packets(), "largest-cooperative-grid").succeeded();
    let is_kernel = |name: &str| name.contains("count_then_read");
    let launch = outcome.packets.iter().find(|line| line["kernel"].as_str().is_some_and(is_kernel));
    let launch = launch.expect("the log names the kernel");
    assert_eq!(launch["cooperative"], true);
    assert_eq!(launch["grid"][0], 104 * 2048);
}

#[test]
fn compute_unit_masks_are_honoured() {
    rocdev_tests::needs_simulator("the 104 compute units of the simulated mi210");
    compute(machine("mi210"), "masks").succeeded();
}

#[test]
fn scratch_memory_grows_and_is_handed_back() {
    compute(machine("mi210"), "scratch-growth").succeeded();
}

#[test]
fn an_illegal_instruction_is_named() {
    let outcome = compute(machine("mi210"), "illegal-instruction");
    for text in ["bfff0000", "in kernel nonsense at offset 0x4", "ERROR_ILLEGAL_INSTRUCTION"] {
        assert_fails_with(&outcome, text);
    }
}

#[test]
fn pcie_atomics_can_be_absent() {
    let outcome = on_mi210_with("pcie_atomics = false", "", |run| compute(run, "atomics-support"));
    assert_prints(&outcome, "host atomics 0");
}

#[test]
fn the_device_starts_while_a_library_is_being_loaded() {
    let source = workspace().join("tests/simulator/constructor.hip");
    let library = compile(&source, &["-shared", "-fPIC"]).unwrap();
    let outcome = compute(machine("mi210").env("LIBRARY", library), "load-library").succeeded();
    assert_eq!(outcome.stat("sdma_bytes"), 2 * 4096);
}

#[test]
fn a_program_runs_under_valgrind() {
    rocdev_tests::needs_simulator("the simulator");
    if std::process::Command::new("valgrind").arg("--version").output().is_err() {
        return rocdev_tests::skip("Valgrind is not installed");
    }
    // This program waits for long enough to sleep in the driver.
    let sleeper = program("programs/callback-order.hip");
    let arguments = ["--tool=none", "--fair-sched=yes", sleeper.to_str().unwrap()];
    assert_prints(&machine("mi210").program("valgrind", &arguments), "PASS");
}
