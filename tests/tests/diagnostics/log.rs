//! What each level of the log has, and where it goes.

use std::fs;

use opencl_sys::CL_INVALID_VALUE;
use rocdev::Runtime;
use rocdev_tests::{Run, machine};

use crate::scene;
use crate::support::{self, Gpu, cl};

fn at_level(level: usize) -> Run {
    support::machine("mi210").env("AMD_LOG_LEVEL", level.to_string())
}

/// Asserts that the log has exactly those of `lines` that are of `level` or lower.
#[track_caller]
fn assert_has(log: &str, level: usize, lines: &[(usize, &str)]) {
    for &(lowest, line) in lines {
        assert_eq!(log.contains(line), level >= lowest, "`{line}` at level {level} in:\n{log}");
    }
    assert_eq!(log.is_empty(), lines.iter().all(|(lowest, _)| level < *lowest), "{log}");
}

#[test]
fn each_level_adds_to_a_hip_programs_log() {
    let lines = [
        (1, "rocdev::api: there is no device 99"),
        (2, "rocdev::api: hipSetDevice returned hipErrorInvalidDevice"),
        (3, "rocdev::api: hipStreamCreateWithFlags returned hipSuccess"),
        (3, "rocdev::init: device 0: "),
        (3, "rocdev::queue: device 0: new queue for Shared(Normal)"),
        (4, "rocdev::queue: device 0: stream 2 runs on the queue at 0x"),
        (4, "rocdev::copy: device 0: 1048576 bytes from Local to Host by path Engine"),
        (4, "rocdev::memory: device 0: added 1048576 bytes of device memory at 0x"),
        (4, "launching void shapes::scale<float>(float*, float)"),
        (5, "rocdev::api: hipStreamCreateWithFlags called"),
    ];
    for level in 0..=6 {
        assert_has(&scene(&at_level(level), &["tour"]).succeeded().stderr, level, &lines);
    }
}

#[test]
fn each_level_adds_to_an_opencl_programs_log() {
    let lines = [
        (2, "rocdev::api: clGetPlatformInfo returned InvalidValue (-30)"),
        (3, "rocdev::api: clCreateBuffer returned CL_SUCCESS"),
        (4, "rocdev::copy: device 0: 4 bytes from Local to Pageable by path Staged"),
        (5, "rocdev::api: clCreateBuffer called"),
    ];
    for level in 0..=5 {
        let outcome = at_level(level).run(|| {
            // Before anything has started the runtime.
            cl!(clGetPlatformInfo(support::platform(), 0) => CL_INVALID_VALUE);
            let gpu = Gpu::open();
            assert_eq!(gpu.read(gpu.buffer(&[1])), [1]);
        });
        assert_has(&outcome.stderr, level, &lines);
    }
}

fn use_the_rust_api() {
    let stream = Runtime::get().unwrap().device(0).unwrap().new_stream().unwrap();
    stream.upload(&[1u8; 4]).unwrap();
}

const OF_RUST: [(usize, &str); 3] = [
    (3, "device 0: new queue for Shared(Normal)"),
    (4, "device 0: added 4 bytes of device memory"),
    (4, "device 0: 4 bytes from Pageable to Local by path Bar"),
];

#[test]
fn each_level_adds_to_a_rust_programs_log() {
    rocdev_tests::needs_simulator("a large BAR");
    for level in 2..=4 {
        assert_has(&at_level(level).run(use_the_rust_api).stderr, level, &OF_RUST);
    }
}

#[test]
fn a_programs_own_subscriber_gets_the_events_whatever_the_variable_says() {
    rocdev_tests::needs_simulator("a large BAR");
    for level in [0, 3] {
        let outcome = at_level(level).run(|| {
            tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).init();
            use_the_rust_api();
        });
        assert_has(&outcome.stdout, 4, &OF_RUST);
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn the_mask_hides_no_error() {
    let outcome = scene(&at_level(4).env("AMD_LOG_MASK", "0"), &["tour"]).succeeded();
    assert!(outcome.stderr.lines().count() == 1 && outcome.stderr.contains(" ERROR "), "{outcome}");
}

#[test]
fn a_fault_is_reported_without_a_log_and_is_an_error_in_one() {
    let lines = [(0, "rocdev: fault on device 0"), (1, "rocdev::kernel: a GPU has faulted")];
    for level in [0, 1] {
        assert_has(&scene(&at_level(level), &["fault"]).stderr, level, &lines);
    }
}

#[test]
fn calls_from_static_destructors_are_logged() {
    let outcome = scene(&at_level(3), &["late"]).succeeded();
    assert_eq!(outcome.stderr.matches("hipDeviceSynchronize returned").count(), 2, "{outcome}");
}

#[test]
fn a_log_file_that_cannot_be_made_gives_way_to_stderr() {
    let folder = tempfile::tempdir().unwrap();
    let run = machine("mi210").env("AMD_LOG_LEVEL", "3");
    let outcome = scene(&run.env("AMD_LOG_LEVEL_FILE", folder.path().join("no/log")), &["one"]);
    assert_has(&outcome.stderr, 3, &[(1, "cannot write the log"), (3, "hipLaunchKernel returned")]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
