//! A program that may not make processes can still compile.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rocdev_compiler::{File, Job, Language};

static REFUSALS: AtomicUsize = AtomicUsize::new(0);

/// Takes the place of the C library's function in this whole test program.
#[unsafe(no_mangle)]
extern "C" fn fork() -> libc::pid_t {
    REFUSALS.fetch_add(1, Relaxed);
    -1
}

#[test]
fn a_build_runs_in_the_program_if_there_can_be_no_child() {
    let source = File::source("zero.cl", "kernel void zero(global int* p) { *p = 0; }");
    let bitcode = Job::new("gfx90a", Vec::new()).compile(Language::OpenCl12, &[source]).unwrap();
    assert!(bitcode.starts_with(b"BC"));
    assert_eq!(REFUSALS.load(Relaxed), 1);
}
