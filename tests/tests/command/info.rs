//! `rocdev info`, on every built-in machine and on dumps of real ones.

use std::ffi::OsStr;

use rocdev_tests::{Outcome, compile, machine, shared_file, workspace};
use serde_json::{Value, json};

use crate::support::{assert_refused, described, rocdev};

pub fn devices_of(machine: impl AsRef<OsStr>) -> Vec<Value> {
    let outcome = Outcome::of(rocdev(&["info", "--json", "--machine"]).arg(machine)).succeeded();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    report["devices"].as_array().unwrap().clone()
}

pub fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

pub fn links(device: &Value, key: &str) -> Value {
    column(device["links"].as_array().unwrap(), key)
}

#[test]
fn every_built_in_machine_matches_its_snapshot() {
    for machine in sim_machine::Machine::built_in_names() {
        let outcome = Outcome::of(&mut rocdev(&["info", "--machine", machine])).succeeded();
        assert_eq!(outcome.stderr, "");
        insta::assert_snapshot!(machine, outcome.stdout);
    }
}

#[test]
fn the_json_form_matches_its_snapshot() {
    insta::assert_snapshot!("json", format!("{:#}", Value::from(devices_of("mi210-dual-socket"))));
}

#[test]
fn a_single_gpu_has_no_links_and_tells_its_bar() {
    for (machine, large_bar) in [("mi210", true), ("mi210-small-bar", false)] {
        let [gpu] = &devices_of(machine)[..] else { panic!("{machine} has one GPU") };
        assert_eq!((&gpu["gfx"], &gpu["compute_units"]), (&json!("gfx90a"), &json!(104)));
        assert_eq!((&gpu["large_bar"], &gpu["links"]), (&json!(large_bar), &json!([])));
    }
}

#[test]
fn gpus_on_two_sockets_are_three_pcie_hops_apart() {
    let gpus = devices_of("mi210-dual-socket");
    assert_eq!(column(&gpus, "nearest_cpu_node"), json!([0, 1]));
    assert_eq!(gpus[0]["links"], json!([{"to": 1, "type": "pcie", "distance": 72, "hops": 3}]));
    assert_eq!(gpus[1]["links"], json!([{"to": 0, "type": "pcie", "distance": 72, "hops": 3}]));
}

#[test]
fn the_dies_of_an_mi250x_node_are_one_or_two_xgmi_hops_apart() {
    let dies = devices_of("mi250x-node");
    assert_eq!(column(&dies, "nearest_cpu_node"), json!([3, 3, 1, 1, 0, 0, 2, 2]));
    assert_eq!(links(&dies[0], "to"), json!([1, 2, 3, 4, 5, 6, 7]));
    assert_eq!(links(&dies[0], "distance"), json!([15, 15, 30, 30, 30, 15, 30]));
    assert_eq!(links(&dies[0], "hops"), json!([1, 1, 2, 2, 2, 1, 2]));
    dies.iter().for_each(|die| assert_eq!(links(die, "type"), json!(vec!["xgmi"; 7])));
}

#[test]
fn devices_come_in_hips_order() {
    let info = || rocdev(&["info", "--json", "--machine", "mi250x-node"]);
    let outcome = Outcome::of(info().env("HIP_VISIBLE_DEVICES", "6,0")).succeeded();
    let gpus = &serde_json::from_str::<Value>(&outcome.stdout).unwrap()["devices"];
    assert_eq!(column(gpus.as_array().unwrap(), "nearest_cpu_node"), json!([2, 3]));
    assert_eq!(gpus[0]["links"], json!([{"to": 1, "type": "xgmi", "distance": 15, "hops": 1}]));
    assert_refused(info().env("HIP_VISIBLE_DEVICES", ""), "no AMD GPU is available");
}

#[test]
fn a_dump_of_two_hives_has_xgmi_within_each_and_pcie_between() {
    let Some(dump) = shared_file("machines/mi210-8gpu-2hives.tar.gz") else { return };
    let gpus = devices_of(dump);
    assert_eq!(column(&gpus, "nearest_cpu_node"), json!([0, 0, 0, 0, 1, 1, 1, 1]));
    assert_eq!(
        links(&gpus[0], "type"),
        json!(["xgmi", "xgmi", "xgmi", "pcie", "pcie", "pcie", "pcie"])
    );
    assert_eq!(links(&gpus[7], "distance"), json!([72, 72, 72, 72, 15, 15, 15]));
    assert_eq!(links(&gpus[7], "hops"), json!([3, 3, 3, 3, 1, 1, 1]));
}

#[test]
fn a_dump_from_an_old_kernel_is_described_and_its_gaps_are_reported() {
    let Some(dump) = shared_file("machines/vega10-1gpu.tar.gz") else { return };
    let [gpu] = &devices_of(&dump)[..] else { panic!("the dump has one GPU") };
    assert_eq!((&gpu["gfx"], &gpu["compute_units"]), (&json!("gfx900"), &json!(64)));
    let outcome = Outcome::of(rocdev(&["info", "--machine"]).arg(dump)).succeeded();
    assert!(outcome.stderr.contains("gfx_target_version"), "{outcome}");
}

fn picture(machine: impl AsRef<OsStr>) -> String {
    Outcome::of(rocdev(&["info", "--dot", "--machine"]).arg(machine)).succeeded().stdout
}

#[test]
fn the_picture_has_the_links_that_are_not_ways_through_a_third_gpu() {
    insta::assert_snapshot!("dot", picture("mi210-dual-socket"));
    // Eight to the CPU nodes, and three from each die to others.
    let node = picture("mi250x-node");
    assert_eq!([" -- ", "xGMI, distance 15"].map(|text| node.matches(text).count()), [20; 2]);
}

#[test]
fn a_name_stays_text() {
    let name = "a\"];b\\N <i>&amp;\n\u{1b}é\\";
    let machine = described(&format!("[[cpu]]\n[[gpu]]\nmodel = 'mi210'\nname = {}", json!(name)));
    assert_eq!(devices_of(machine.path())[0]["name"], name);
    let text = Outcome::of(rocdev(&["info", "--machine"]).arg(machine.path())).succeeded().stdout;
    assert_eq!(text.lines().next(), Some(r#"Device 0: a"];b\N <i>&amp;\n\u{1b}é\"#));
    let label = r#"[label="device 0\na\"];b\\N <i>&amp;amp;\n\\u{1b}é\\", "#;
    assert!(picture(machine.path()).contains(label), "{}", picture(machine.path()));
}

#[test]
fn rdna_counts_pairs_of_compute_units_unless_told_not_to_as_on_amds_runtime() {
    let program =
        compile(&workspace().join("tests/tests/command/properties.hip"), &[""; 0]).unwrap();
    for (mode, units, threads) in [("1", 48, 2048), ("0", 96, 1024)] {
        let card = || machine("rx7900xtx").env("GPU_ENABLE_WGP_MODE", mode);
        let ours = card().program(&program, &[]).succeeded().stdout;
        let expected =
            format!("multiProcessorCount {units}\nmaxThreadsPerMultiProcessor {threads}\n");
        assert!(ours.contains(&expected) && ours.contains("warpSize 32\n"), "{ours}");
        assert_eq!(ours, card().options(["--runtime", "amd"]).program(&program, &[]).stdout);
    }
}

#[test]
fn every_generation_of_rdna_is_listed_from_a_description() {
    let cards =
        ["model = 'rx6650xt'", "model = 'rx9070xt'", "target = 'gfx1010'\ncompute_units = 40"];
    let machine = described(&format!("[[cpu]]\n[[gpu]]\n{}", cards.join("\n[[gpu]]\n")));
    let gpus = devices_of(machine.path());
    assert_eq!(column(&gpus, "gfx"), json!(["gfx1032", "gfx1201", "gfx1010"]));
    assert_eq!(column(&gpus, "compute_units"), json!([16, 32, 20]));
    assert_eq!(column(&gpus, "wgp_mode"), json!([true, true, true]));
}
