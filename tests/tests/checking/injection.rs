//! Fails each step of a typical program in turn.

use rocdev_tests::{Outcome, program};

use crate::checked;

/// What a process still holds when it ends.
const LIVE: [&str; 3] = ["vram_bytes_live", "userptr_pins_live", "compute_queues_live"];

fn run(options: &[&str]) -> Outcome {
    checked("mi210").options(options).timeout(60).program(program("checking/typical.hip"), &[])
}

/// Injects at 1, 2 and so on until the program has fewer steps than that. Returns the runs' errors.
fn sweep(kind: &str) -> Vec<String> {
    let undisturbed = run(&[]).succeeded();
    let mut errors = Vec::new();
    for nth in 1.. {
        let outcome = run(&["--inject", &format!("{kind}={nth}")]);
        if !outcome.stderr.contains("rocdev: injecting") {
            outcome.succeeded();
            break;
        }
        // 1 is an error that the program was told of. Wrong data, a hang or a crash is not.
        assert!(matches!(outcome.status.code(), Some(0 | 1)), "{kind}={nth}: {outcome}");
        assert_eq!(outcome.stat("check_findings"), 0, "{kind}={nth}: {outcome}");
        // What a lost device may still be using is never given back.
        if kind != "device-loss" {
            assert!(!outcome.stderr.contains("not freed"), "{kind}={nth}: {outcome}");
            for counter in LIVE {
                let (held, usual) = (outcome.stat(counter), undisturbed.stat(counter));
                assert!(held <= usual, "{kind}={nth}: {counter} is {held}, not {usual}");
            }
        }
        errors.extend(outcome.stdout.lines().last().map(String::from));
    }
    errors
}

/// The program itself allocates three times. Without a queue's own memory, streams share another.
#[test]
fn a_failed_allocation_is_an_error_or_is_made_up_for() {
    let mut errors = sweep("allocation");
    errors.retain(|error| error != "hipSuccess");
    assert!(
        errors.len() > 3 && errors.iter().all(|error| error == "hipErrorOutOfMemory"),
        "{errors:?}"
    );
}

#[test]
fn every_failed_signal_is_an_error() {
    let errors = sweep("signal");
    assert!(
        !errors.is_empty() && errors.iter().all(|error| error == "hipErrorOutOfMemory"),
        "{errors:?}"
    );
}

/// The queue pool asks again for a smaller ring.
#[test]
fn a_failed_queue_is_made_up_for() {
    let errors = sweep("queue");
    assert!(errors.len() >= 2 && errors.iter().all(|error| error == "hipSuccess"), "{errors:?}");
}

#[test]
fn losing_the_device_at_any_dispatch_is_an_error() {
    let errors = sweep("device-loss");
    assert!(
        errors.len() >= 4 && errors.iter().all(|error| error.starts_with("hipError")),
        "{errors:?}"
    );
}
