//! The memory that checking takes.

use rocdev_tests::program;

use crate::checked;

/// The most resident memory, in KiB, before and after `work`.
fn resident(work: &str) -> [u64; 2] {
    let outcome = checked("mi210").program(program("checking/footprint.hip"), &[work]).succeeded();
    let mut figures = outcome.stdout.lines().map(|line| line.parse().unwrap());
    [(); 2].map(|()| figures.next().unwrap())
}

#[test]
fn it_is_flat_over_launches_that_the_host_never_waits_for() {
    let [before, after] = resident("launches");
    assert!(after < before + (8 << 10), "{before} KiB became {after}");
}

#[test]
fn it_is_within_four_times_what_kernels_touch() {
    let [_, after] = resident("stencil");
    assert!(after < 4 * (256 << 10), "{after} KiB");
}
