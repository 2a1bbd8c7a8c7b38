//! Users' mistakes, and how their reports read.

use std::fs;
use std::path::PathBuf;

use rocdev_tests::{Outcome, compile, workspace};

use crate::{assert_finds, checked, machine_without_svm};

const SOURCE: &str = "tests/checking/mistakes.hip";
const OUTSIDE: &str = "out of bounds";
const FREED: &str = "use after free";

fn mistakes() -> PathBuf {
    compile(&workspace().join(SOURCE), &["-g"]).unwrap()
}

fn run(runtime: &str, case: &str) -> Outcome {
    checked("mi210").options(["--runtime", runtime]).program(mistakes(), &[case])
}

/// The file and line of the source that carry this mark.
fn line(mark: &str) -> String {
    let source = fs::read_to_string(workspace().join(SOURCE)).unwrap();
    let index = source.lines().position(|line| line.ends_with(&format!("// here: {mark}")));
    format!("mistakes.hip:{}\n", index.unwrap() + 1)
}

#[test]
fn a_report_names_the_kernel_line_thread_and_allocation() {
    let report = [
        "error: invalid write of 1 byte: out of bounds\n",
        "at void store_at<char>(char*, long) in ",
        &line("store"),
        "by thread (5,3,0) in workgroup (2,0,0): wave 1, lane 37, GPU 0\n",
        "is 0 bytes after an allocation of 1001 bytes of device memory at 0x",
    ];
    assert_finds(&run("rocdev", "after-odd-size"), &report);
}

#[test]
fn the_lane_at_fault_is_found_among_its_neighbours() {
    let outcome = run("rocdev", "off-by-one");
    assert_eq!(outcome.stat("check_findings"), 2, "{outcome}");
    for part in
        ["invalid read of 4 bytes", "invalid write of 4 bytes", &line("scale"), "thread (100,0,0)"]
    {
        assert!(outcome.stderr.contains(part), "{outcome}");
    }
}

#[test]
fn an_inlined_function_leads_back_to_the_kernel() {
    let report = [
        "invalid atomic update",
        "at atomicAdd(",
        "inlined in count_at(int*, int)",
        &line("count"),
    ];
    assert_finds(&run("rocdev", "atomic"), &report);
}

#[test]
fn one_byte_outside_any_kind_of_memory_is_found() {
    for (case, place) in [
        ("after", "0 bytes after an allocation of 4096 bytes of device memory"),
        ("before", "1 byte before an allocation of 4096 bytes of device memory"),
        ("after-large", "0 bytes after an allocation of 4194304 bytes"),
        ("before-large", "1 byte before an allocation of 4194304 bytes"),
        ("after-pinned", "0 bytes after an allocation of 100 bytes of pinned host memory"),
        ("before-pinned", "1 byte before an allocation of 100 bytes of pinned host memory"),
        ("after-managed", "0 bytes after an allocation of 4096 bytes of managed memory"),
        ("before-managed", "1 byte before an allocation of 100 bytes of managed memory"),
        ("after-pooled", "0 bytes after an allocation of 100 bytes of device memory"),
        ("after-graph", "0 bytes after an allocation of 100 bytes of graph memory"),
        ("after-graph-page", "0 bytes after an allocation of 4096 bytes of graph memory"),
        ("before-graph", "1 byte before an allocation of 100 bytes of graph memory"),
        ("uniform", "0 bytes after an allocation of 12 bytes"),
    ] {
        assert_finds(&run("rocdev", case), &[OUTSIDE, place]);
    }
}

#[test]
fn use_after_free_is_found_although_the_same_size_was_allocated_again() {
    for (case, place) in [
        ("freed", "12 bytes inside a freed allocation of 400 bytes"),
        ("freed-pooled", "2 bytes inside a freed allocation of 100 bytes"),
        ("freed-large", "12 bytes inside a freed allocation of 4194304 bytes"),
        ("freed-managed", "0 bytes inside a freed allocation of 100 bytes of managed memory"),
        ("freed-by-graph", "2 bytes inside a freed allocation of 100 bytes of graph memory"),
        ("graph-freed-by-host", "2 bytes inside a freed allocation of 100 bytes of graph memory"),
        ("graph-freed-in-stream", "2 bytes inside a freed allocation of 100 bytes of graph memory"),
    ] {
        assert_finds(&run("rocdev", case), &[FREED, place]);
    }
}

#[test]
fn amds_runtime_gets_red_zones_and_a_quarantine_too() {
    assert_finds(
        &run("amd", "before"),
        &["1 byte before an allocation of 4096 bytes", &line("store")],
    );
    assert_finds(&run("amd", "freed"), &[FREED]);
}

/// Each case, and its report's title and place.
#[track_caller]
fn assert_both_runtimes_find(cases: &[(&str, &str, &str)]) {
    for runtime in ["rocdev", "amd"] {
        for (case, title, place) in cases {
            assert_finds(&run(runtime, case), &[title, place]);
        }
    }
}

const REGISTERED: [(&str, &str, &str); 3] = [
    ("after-registered", OUTSIDE, "0 bytes after a registration of 100 bytes of host memory"),
    ("before-registered", OUTSIDE, "1 byte before a registration of 100 bytes"),
    ("unregistered", FREED, "2 bytes inside an ended registration of 100 bytes"),
];

#[test]
fn registered_memory_has_bounds_within_its_page() {
    assert_both_runtimes_find(&REGISTERED);
}

#[test]
fn registered_memory_has_bounds_where_gpus_find_it_at_other_addresses() {
    let (machine, program) = (machine_without_svm(), mistakes());
    for (case, title, place) in REGISTERED {
        let outcome = checked(machine.path().to_str().unwrap()).program(&program, &[case]);
        assert_finds(&outcome, &[title, place]);
    }
}

#[test]
fn a_mapping_has_bounds_and_its_addresses_are_not_reused() {
    assert_both_runtimes_find(&[
        ("after-mapping", OUTSIDE, "0 bytes after a mapping of 2097152 bytes of virtual memory"),
        ("before-mapping", OUTSIDE, "1 byte before a mapping of 2097152 bytes"),
        ("unmapped", FREED, "2 bytes inside a removed mapping of 2097152 bytes"),
    ]);
}

#[test]
fn an_import_has_the_bounds_that_its_owner_asked_for() {
    assert_both_runtimes_find(&[
        ("after-import", OUTSIDE, "0 bytes after an import of 100 bytes of another process's"),
        ("before-import", OUTSIDE, "1 byte before an import of 100 bytes"),
        ("closed-import", FREED, "2 bytes inside a closed import of 100 bytes"),
    ]);
}

#[test]
fn bytes_that_belong_to_no_variable_are_out_of_bounds() {
    assert_both_runtimes_find(&[
        ("after-variable", OUTSIDE, "0 bytes after the variable tables::odd of 10 bytes"),
        ("after-last-variable", OUTSIDE, "0 bytes after the variable tables::last of 64 bytes"),
        ("before-variable", OUTSIDE, "1 byte before the variable tables::first of 4 bytes"),
    ]);
}

#[test]
fn a_large_block_from_malloc_in_a_kernel_is_checked() {
    assert_both_runtimes_find(&[
        ("after-malloc", OUTSIDE, "0 bytes after an allocation of 3073 bytes"),
        ("freed-malloc", FREED, "2 bytes inside a freed allocation of 3073 bytes"),
    ]);
}

#[test]
fn an_overrun_of_shared_memory_is_found() {
    let report =
        ["(LDS)", &line("reverse"), "thread (0,0,0)", "offset 256 of the workgroup's 256 bytes"];
    assert_finds(&run("rocdev", "shared"), &report);
}

#[test]
fn a_wild_access_is_explained_and_still_faults() {
    let outcome = run("rocdev", "null");
    assert_finds(&outcome, &["not mapped on this GPU", &line("store"), "address 0x10"]);
    assert_eq!(outcome.stat("faults"), 1);
}

#[test]
fn leaks_and_offset_frees_are_notes() {
    let outcome = run("rocdev", "notes").succeeded();
    for part in [
        "note: free through an offset pointer",
        "64 bytes inside an allocation of 1000 bytes",
        "note: 168 bytes in 2 allocations not freed at exit",
        "45 bytes of pinned host memory",
    ] {
        assert!(outcome.stderr.contains(part), "{outcome}");
    }
}
