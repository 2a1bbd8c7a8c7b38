//! Fails each step of a typical program in turn, once and for good.

use rocdev_tests::{Outcome, program};

use crate::checked;

/// What a process still holds when it ends.
const LIVE: [&str; 3] = ["vram_bytes_live", "userptr_pins_live", "compute_queues_live"];

const RECOVERED: &str = "hipSuccess";
const EXHAUSTED: &str = "hipErrorOutOfMemory";

fn run(options: &[&str], arguments: &[&str]) -> Outcome {
    checked("mi210")
        .options(options)
        .timeout(60)
        .program(program("checking/typical.hip"), arguments)
}

/// Puts 1, 2 and so on for the `N` of `pattern` until the program has fewer steps than that, and
/// returns how each run ended. None may hang, crash or leak, or succeed with other results.
fn sweep(pattern: &str, arguments: &[&str]) -> Vec<String> {
    let undisturbed = run(&[], arguments).succeeded();
    let mut endings = Vec::new();
    for nth in 1.. {
        let injection = pattern.replace('N', &nth.to_string());
        let outcome = run(&["--inject", &injection], arguments);
        if !outcome.stderr.contains(&format!("rocdev: injecting {injection}\n")) {
            outcome.succeeded();
            break;
        }
        // The program checks its data, and exits with 1 only for an error that it was told of.
        match outcome.status.code() {
            Some(0) => assert_eq!(outcome.stdout, undisturbed.stdout, "{injection}"),
            code => assert_eq!(code, Some(1), "{injection}: {outcome}"),
        }
        assert_eq!(outcome.stat("check_findings"), 0, "{injection}: {outcome}");
        // What a lost device may still be using is never given back.
        if !pattern.starts_with("device-loss") {
            assert!(!outcome.stderr.contains("not freed"), "{injection}: {outcome}");
            for counter in LIVE {
                let (held, usual) = (outcome.stat(counter), undisturbed.stat(counter));
                assert!(held <= usual, "{injection}: {counter} is {held}, not {usual}");
            }
        }
        // If the last wait has failed, a kernel may print after that.
        let ending = outcome.stdout.lines().rfind(|line| line.starts_with("hip"));
        endings.push(ending.unwrap_or_default().into());
    }
    endings
}

#[track_caller]
fn assert_all(endings: &[String], at_least: usize, expected: &str) {
    assert!(endings.len() >= at_least && endings.iter().all(|it| it == expected), "{endings:?}");
}

/// The program itself allocates three times. Without a queue's own memory, streams share another.
#[test]
fn one_failed_allocation_is_an_error_or_is_made_up_for() {
    let (recovered, failed): (Vec<_>, Vec<_>) =
        sweep("allocation=N", &[]).into_iter().partition(|ending| ending == RECOVERED);
    assert_all(&recovered, 1, RECOVERED);
    assert_all(&failed, 4, EXHAUSTED);
}

#[test]
fn allocations_that_go_on_failing_are_an_error() {
    assert_all(&sweep("allocation=N+", &[]), 4, EXHAUSTED);
}

#[test]
fn every_failed_signal_is_an_error() {
    for pattern in ["signal=N", "signal=N+"] {
        assert_all(&sweep(pattern, &[]), 4, EXHAUSTED);
    }
}

/// The queue pool asks again for a smaller ring.
#[test]
fn one_failed_queue_is_made_up_for() {
    assert_all(&sweep("queue=N", &[]), 2, RECOVERED);
}

#[test]
fn queues_that_go_on_failing_are_an_error_unless_streams_can_share_one() {
    let endings = sweep("queue=N+", &[]);
    assert_eq!(endings[0], EXHAUSTED);
    assert_all(&endings[1..], 1, RECOVERED);
    assert_all(&sweep("queue=N+", &["own-queue"]), 3, EXHAUSTED);
}

#[test]
fn losing_the_device_at_any_dispatch_is_an_error() {
    let endings = sweep("device-loss=N", &[]);
    assert!(
        endings.len() >= 4 && endings.iter().all(|it| it.starts_with("hipError")),
        "{endings:?}"
    );
}
