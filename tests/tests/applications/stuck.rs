//! The report of a run that gets nowhere. It takes a minute, so it is among the slow tests.

use rocdev_tests::{Outcome, machine, program};

fn beside_a_polling_kernel(other: &str) -> Outcome {
    machine("mi210").timeout(300).program(program("simulator/stuck.hip"), &[other]).succeeded()
}

#[test]
fn waiting_kernels_are_named_once_with_their_causes() {
    let Outcome { stdout: flag, stderr, .. } = beside_a_polling_kernel("wait");
    let line = |kernel| stderr.lines().find(|line| line.contains(kernel)).unwrap_or_default();
    assert_eq!(stderr.matches("waiting for a minute").count(), 1, "{stderr}");
    assert!(
        line("wait_for_flag").ends_with(&format!("polls the address {}", flag.trim())),
        "{stderr}"
    );
    assert!(line("wait_for_neighbour").ends_with("in a loop that changes nothing"), "{stderr}");
}

#[test]
fn a_kernel_that_computes_is_not_waiting() {
    assert_eq!(beside_a_polling_kernel("compute").stderr, "");
}
