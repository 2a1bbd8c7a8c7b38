//! The tools with which people look at a machine print the simulated one.

use rocdev_tests::{Tree, dist};
use serde_json::Value;

use crate::places::{NEWEST, RELEASE, source};

fn printed(tree: Tree, machine: &str, program: &str, arguments: &[&str]) -> String {
    tree.machine(machine).program(program, arguments).succeeded().stdout
}

fn smi(tree: Tree, machine: &str, option: &str) -> Value {
    serde_json::from_str(&printed(tree, machine, "rocm-smi", &[option, "--json"])).unwrap()
}

/// The devices of `rocdev info`.
pub fn devices(tree: Tree, machine: &str) -> Vec<Value> {
    let command = dist().join("bin/rocdev");
    let info = printed(tree, machine, command.to_str().unwrap(), &["info", "--json"]);
    serde_json::from_str::<Value>(&info).unwrap()["devices"].as_array().unwrap().clone()
}

fn trees() -> impl Iterator<Item = Tree> {
    [RELEASE, NEWEST].into_iter().filter_map(|it| Tree::with(it, &["rocminfo", "rocm-smi"]))
}

#[test]
fn rocminfo_and_the_enumerator_list_each_gpu() {
    for tree in trees() {
        let report = printed(tree, "mi300x-node", "rocminfo", &[]);
        assert_eq!(report.matches("AMD Instinct MI300X").count(), 8, "{report}");
        assert_eq!(report.matches("Compute Unit:            304").count(), 8, "{report}");
        let targets = printed(tree, "mi210-dual-socket", "rocm_agent_enumerator", &[]);
        assert_eq!(targets.trim_start_matches("gfx000\n"), "gfx90a\ngfx90a\n");
    }
}

#[test]
fn rocm_smi_shows_the_links_of_rocdev_info() {
    for (tree, machine) in trees().flat_map(|it| [(it, "mi250x-node"), (it, "mi210-dual-socket")]) {
        let (shown, buses) = (smi(tree, machine, "--showtopo"), smi(tree, machine, "--showbus"));
        for (from, device) in devices(tree, machine).iter().enumerate() {
            let card = format!("card{from}");
            assert_eq!(
                buses[&card]["PCI Bus"].as_str().unwrap().to_lowercase(),
                device["pci_address"]
            );
            let node = device["nearest_cpu_node"].to_string();
            assert_eq!(shown[&card]["(Topology) Numa Affinity"], node, "{shown}");
            let links = device["links"].as_array().unwrap().iter();
            for link in links.filter(|link| link["to"].as_u64() > Some(from as u64)) {
                let pair = format!("between DRM devices {from} and {}", link["to"]);
                let of =
                    |what| shown["system"][format!("(Topology) {what} {pair}")].as_str().unwrap();
                assert_eq!(of("Link type").to_lowercase(), link["type"]);
                assert_eq!(of("Weight"), link["distance"].to_string());
            }
        }
    }
}

#[test]
fn rocm_smi_shows_what_another_process_holds() {
    let Some(tree) = Tree::with(NEWEST, &[&Tree::COMPILER[..], &["rocm-smi"]].concat()) else {
        return;
    };
    let hold = tree.compile_for("gfx90a", &source("../simulator/hold.hip"), &["-O1"]).unwrap();
    let look = "rocm-smi --showmeminfo vram --json";
    let lines = printed(tree, "mi210-dual-socket", hold.to_str().unwrap(), &["3072", look]);
    let shown: Value = serde_json::from_str(lines.split_once('\n').unwrap().1).unwrap();
    let used = |card| shown[card]["VRAM Total Used Memory (B)"].as_str().unwrap().parse::<u64>();
    assert_eq!(["card0", "card1"].map(|card| used(card).unwrap() >> 30), [3, 0]);
}

#[test]
fn rocblas_bench_names_the_gpu_and_verifies_its_product() {
    let Some(tree) = Tree::with(NEWEST, &["librocblas5-bench"]) else { return };
    let arguments: Vec<_> = "-f gemm -r f32_r -m 33 -n 17 -k 9 -v 1 -i 1 -j 0".split(' ').collect();
    let report =
        printed(tree, "mi210", "/usr/libexec/rocm/librocblas5-bench/rocblas-bench", &arguments);
    assert!(report.contains("AMD Instinct MI210 gfx90a"), "{report}");
    let row = report.lines().rfind(|line| line.starts_with("N,N,33,17,9")).expect(&report);
    let error: f32 = row.rsplit(',').next().unwrap().trim().parse().unwrap();
    assert!(error < 1e-6, "{report}");
}
