//! RCCL and UCX across GPUs and processes. The tree has no network but loopback.

use std::collections::BTreeSet;
use std::fs;

use rocdev_tests::Tree;
use tempfile::NamedTempFile;

use crate::machine_tools::devices;
use crate::places::{NEWEST, PATIENCE, source};

/// The pairs of PCI addresses that RCCL's description of the machine joins by xGMI.
fn xgmi_pairs(description: &str) -> BTreeSet<[String; 2]> {
    let (mut from, mut pairs) = ("", BTreeSet::new());
    for line in description.lines() {
        match line.trim().split('"').collect::<Vec<_>>()[..] {
            ["<pci busid=", address, ..] => from = address,
            ["<xgmi target=", to, ..] => _ = pairs.insert([from.into(), to.into()]),
            _ => {}
        }
    }
    pairs
}

/// `processes` is `one`, or the number of GPUs.
fn collectives_are_right(machine: &str, processes: &str, options: &[&str]) {
    let Some(tree) = Tree::with(NEWEST, &[&Tree::COMPILER[..], &["librccl-dev"]].concat()) else {
        return;
    };
    let program = tree.compile_for("gfx90a", &source("collectives.cpp"), &["-O1", "-lrccl"]);
    let description = NamedTempFile::new().unwrap();
    let run = tree
        .machine(machine)
        .options(options.iter().copied())
        .timeout(PATIENCE)
        .env("NCCL_SOCKET_IFNAME", "lo");
    let run = run.env("NCCL_TOPO_DUMP_FILE", description.path());
    let outcome = run.program(program.unwrap(), &[processes, "1", "1001", "100000"]).succeeded();

    let devices = devices(tree, machine);
    assert!(outcome.stdout.ends_with(&format!("{} ranks agree\n", devices.len())), "{outcome}");
    let address = |index: usize| devices[index]["pci_address"].as_str().unwrap().to_owned();
    let mut direct = BTreeSet::new();
    for (from, device) in devices.iter().enumerate() {
        let links = device["links"].as_array().unwrap().iter();
        let wires = links.filter(|link| link["type"] == "xgmi" && link["hops"] == 1);
        direct
            .extend(wires.map(|it| [address(from), address(it["to"].as_u64().unwrap() as usize)]));
    }
    let description = fs::read_to_string(description).unwrap();
    assert_eq!(description.matches("<gpu ").count(), devices.len());
    assert_eq!(xgmi_pairs(&description), direct);
}

#[test]
fn rccl_over_xgmi_in_one_process() {
    collectives_are_right("mi250x-node", "one", &[]);
}

#[test]
fn rccl_over_xgmi_in_a_process_for_each_gpu() {
    collectives_are_right("mi250x-node", "8", &[]);
}

#[test]
fn rccl_over_pcie_in_one_process() {
    collectives_are_right("mi210-dual-socket", "one", &[]);
}

#[test]
fn rccl_over_pcie_in_a_process_for_each_gpu() {
    collectives_are_right("mi210-dual-socket", "2", &[]);
}

#[test]
fn rccl_passes_the_checker() {
    collectives_are_right("mi210-dual-socket", "one", &["--check"]);
}

#[test]
fn ucx_moves_device_memory_over_ipc() {
    let Some(tree) = Tree::with(NEWEST, &[&Tree::COMPILER[..], &["libucx-dev"]].concat()) else {
        return;
    };
    let program = tree.compile_for("gfx90a", &source("ucx_transfer.cpp"), &["-lucp", "-lucs"]);
    for machine in ["mi210-dual-socket", "mi250x-node"] {
        let run = tree.machine(machine).env("UCX_PROTO_INFO", "y");
        let outcome = run.program(program.as_ref().unwrap(), &[]).succeeded();
        assert!(outcome.stdout.ends_with("all arrived\n"), "{outcome}");
        assert!(outcome.stdout.contains("rocm_ipc"), "{outcome}");
        assert!(outcome.stat("sdma_bytes") >= 4 << 20, "the GPUs did not move it");
    }
}
