//! Facts that no mock of a few files can show. `tests/tests/command/doctor.rs` has the rest.

use rocdev_toolchain::Unsuitable;
use sim_machine::Machine;

use super::*;
use crate::doctor::facts::{Access, Card};

fn healthy(machine: &str) -> Facts {
    let mut facts = Facts::of_description(&Machine::load(machine).unwrap());
    facts.rocr.found = Some(("6.3.3".into(), "/opt/rocm".into()));
    facts
}

/// Asserts that there is just one problem, and that it or its advice has `text`.
#[track_caller]
fn assert_only(facts: &Facts, severity: Severity, text: &str) {
    let mut problems = diagnose(facts);
    problems.retain(|finding| finding.severity != Severity::Ok);
    let [problem] = &problems[..] else { panic!("{problems:#?}") };
    let has_text = problem.advice.iter().chain([&problem.what]).any(|line| line.contains(text));
    assert!(problem.severity == severity && has_text, "{problem:#?}");
}

fn card(driver: Option<&str>) -> Card {
    Card { pci_address: "0000:03:00.0".into(), driver: driver.map(Into::into) }
}

#[test]
fn a_missing_kfd_is_traced_to_its_cause() {
    let mut facts = healthy("mi210");
    facts.kfd = Access::Absent;
    assert_only(&facts, Severity::Error, "--device /dev/kfd");
    (facts.gpus, facts.topology_error) = (Vec::new(), Some("absent".into()));
    assert_only(&facts, Severity::Error, "no AMD GPU is on this machine's PCI bus");
    for (driver, text) in [
        (None, "sudo modprobe amdgpu"),
        (Some("vfio-pci"), "vfio-pci, not amdgpu"),
        (Some("amdgpu"), "CONFIG_HSA_AMD"),
    ] {
        facts.cards = vec![card(driver)];
        assert_only(&facts, Severity::Error, text);
    }
    facts.is_wsl = true;
    assert_only(&facts, Severity::Error, "WSL");
}

#[test]
fn the_group_to_join_is_the_files_own_but_never_root() {
    let mut facts = healthy("mi210");
    for (group, text) in [("video", "-aG video"), ("root", "-aG render"), ("root", "udev")] {
        facts.kfd = Access::Denied(Some(group.into()));
        assert_only(&facts, Severity::Error, text);
    }
}

#[test]
fn losing_a_gpu_is_an_error_only_if_it_is_the_last() {
    let mut facts = healthy("mi210");
    facts.cards = vec![card(Some("amdgpu"))];
    assert_only(&facts, Severity::Warning, "PCI rejects atomics");
    facts.gpus.clear();
    assert_only(&facts, Severity::Error, "PCI rejects atomics");
    facts.withheld = 1;
    assert_only(&facts, Severity::Error, "1 more GPU hidden");
}

#[test]
fn an_old_rocm_is_harmless_beside_a_good_one() {
    let mut facts = healthy("mi210");
    facts.rocr.passed_over = vec![("/old".into(), Unsuitable::Version("5.7.1".into()))];
    assert!(diagnose(&facts).iter().all(|finding| finding.severity == Severity::Ok));
    facts.gpus[0].0.target = "gfx803".into();
    assert_only(&facts, Severity::Error, "needs gfx900 or later");
}

#[test]
fn a_list_that_hides_everything_is_found_even_with_no_gpu() {
    let mut facts = healthy("mi210");
    facts.gpus.clear();
    for (list, hides) in [("", true), ("-1", true), ("none", true), ("3", false), ("GPU-ab", false)]
    {
        facts.variables.insert("HIP_VISIBLE_DEVICES", list.into());
        let says_so = diagnose(&facts).iter().any(|finding| finding.what.contains("hides every"));
        assert_eq!(says_so, hides, "{list:?}");
    }
}

#[test]
fn a_binding_is_judged_for_each_visible_gpu() {
    let mut facts = healthy("mi250x-node");
    facts.binding.memory = Some(vec![1, 3]);
    assert_only(&facts, Severity::Warning, "(memory on nodes 1,3) for devices 4-7, on nodes 0,2");
    assert_only(&facts, Severity::Warning, "or use only devices 0-3");
    facts.variables.insert("ROCR_VISIBLE_DEVICES", "6,0".into());
    assert_only(
        &facts,
        Severity::Warning,
        "for device 0, run `numactl --cpunodebind=2 --membind=2",
    );
}
