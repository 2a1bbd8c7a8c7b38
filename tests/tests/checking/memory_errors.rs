//! Users' mistakes, and how their reports read.

use std::fs;

use rocdev_tests::{Outcome, compile, workspace};

use crate::{assert_finds, checked};

const SOURCE: &str = "tests/checking/mistakes.hip";

fn run(runtime: &str, case: &str) -> Outcome {
    let program = compile(&workspace().join(SOURCE), &["-g"]).unwrap();
    checked("mi210").options(["--runtime", runtime]).program(program, &[case])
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
        ("uniform", "0 bytes after an allocation of 12 bytes"),
    ] {
        assert_finds(&run("rocdev", case), &["out of bounds", place]);
    }
}

#[test]
fn use_after_free_is_found_although_the_same_size_was_allocated_again() {
    for (case, place) in [
        ("freed", "12 bytes inside a freed allocation of 400 bytes"),
        ("freed-pooled", "2 bytes inside a freed allocation of 100 bytes"),
        ("freed-large", "12 bytes inside a freed allocation of 4194304 bytes"),
        ("freed-managed", "0 bytes inside a freed allocation of 100 bytes of managed memory"),
    ] {
        assert_finds(&run("rocdev", case), &["use after free", place]);
    }
}

#[test]
fn amds_runtime_gets_red_zones_and_a_quarantine_too() {
    assert_finds(
        &run("amd", "before"),
        &["1 byte before an allocation of 4096 bytes", &line("store")],
    );
    assert_finds(&run("amd", "freed"), &["use after free"]);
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
