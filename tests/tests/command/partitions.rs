//! Dumps of partitioned GPUs, as large and as incomplete as real ones.

use rocdev_tests::{Outcome, compile_for, machine, workspace};
use serde_json::json;
use sim_machine::Machine;
use tempfile::TempDir;

use crate::info::{column, devices_of, links};
use crate::support::{described, rocdev, write};

/// A dump of one hive of MI300X, dealt out to `cpus` nodes, without the files whose paths have one
/// of `lost`.
fn dump(cpus: usize, gpus: usize, partitions: usize, lost: &[&str]) -> TempDir {
    let gpu = |index: usize| {
        let xgmi = if index > 0 { "xgmi = [{ to = 0 }]" } else { "" };
        let cpu = index * cpus / gpus;
        format!("[[gpu]]\nmodel = 'mi300x'\npartitions = {partitions}\ncpu = {cpu}\n{xgmi}\n")
    };
    let description =
        described(&("[[cpu]]\n".repeat(cpus) + &String::from_iter((0..gpus).map(gpu))));
    let folder = TempDir::new().unwrap();
    for (path, text) in Machine::load(description.path()).unwrap().topology().files() {
        if !lost.iter().any(|part| path.contains(part)) {
            write(&folder.path().join(path), &text);
        }
    }
    folder
}

fn assert_runs_kernels(dump: &TempDir) {
    let source = workspace().join("tests/tests/command/peers.hip");
    let program = compile_for(&["gfx942".into()], &source, &[""; 0]).unwrap();
    assert_eq!(machine(dump.path()).program(program, &[]).succeeded().stdout, "PASS\n");
}

#[test]
fn a_dump_of_two_sockets_runs_kernels_without_the_second_cpus_files() {
    assert_runs_kernels(&dump(2, 2, 2, &["nodes/1/", "nodes/2/p2p_links"]));
}

#[test]
fn a_dump_of_over_a_hundred_nodes_with_files_missing_runs_kernels() {
    // With no links at all, the dump is quick to write, and all 12,000 have to be restored.
    let lost = ["gpu_id", "name", "mem_banks", "caches", "links/", "nodes/9/"];
    let dump = dump(1, 14, 8, &lost);
    let gpus = devices_of(dump.path());
    assert_eq!(column(&gpus, "compute_units"), json!(vec![38; 111]));
    assert_eq!(column(&gpus, "memory_bytes"), json!(vec![206_141_652_992_u64 / 8; 111]));
    assert_eq!(column(&gpus[7..9], "pci_address"), json!(["0000:01:00.7", "0000:02:00.1"]));
    assert_eq!(links(&gpus[0], "distance"), json!([vec![13; 7], vec![41; 103]].concat()));
    assert_runs_kernels(&dump);
}

#[test]
fn partitions_are_listed_in_brief_and_drawn_as_one_gpu() {
    let dump = dump(8, 5, 4, &["p2p_links", "mem_banks"]);
    let info = |options| Outcome::of(rocdev(options).arg(dump.path())).succeeded().stdout;
    let text = info(&["info", "--machine"]);
    assert!(text.contains("  5   xGMI 1/13 to 4,6-7; xGMI 3/41 to 0-3,8-19\n"), "{text}");
    let picture = info(&["info", "--dot", "--machine"]);
    assert!(picture.contains("gpu4 [label=\"devices 4-7\\nAMD Instinct MI300X\""), "{picture}");
    assert_eq!(picture.matches("label=\"CPU node").count(), 8);
}
