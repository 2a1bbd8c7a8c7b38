//! `rocdev info`, on every built-in machine and on dumps of real ones.

use std::ffi::OsStr;

use rocdev_tests::{Outcome, shared_file};
use serde_json::{Value, json};

use crate::support::{assert_refused, rocdev};

fn devices_of(machine: impl AsRef<OsStr>) -> Vec<Value> {
    let outcome = Outcome::of(rocdev(&["info", "--json", "--machine"]).arg(machine)).succeeded();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    report["devices"].as_array().unwrap().clone()
}

fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

fn links(device: &Value, key: &str) -> Value {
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
