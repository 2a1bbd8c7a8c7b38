//! The harness itself: a test that goes wrong in the child must not pass.

use rocdev_tests::{code_object, machine};

#[test]
fn each_closure_runs_once_in_its_own_child() {
    let first = machine("mi210").env("WORD", "one").run(|| {
        println!("<{}>", std::env::var("WORD").unwrap());
        assert!(std::fs::File::open("/dev/kfd").is_ok(), "there is no simulated driver");
    });
    let second = machine("mi210").run(|| println!("<{}>", first.stdout.contains("<one>")));
    assert!(second.stdout.ends_with("<true>\n") && !second.stdout.contains("<one>"), "{second}");
}

#[test]
fn a_panic_or_a_hang_in_the_child_is_a_failure() {
    let outcome = machine("mi210").try_run(|| panic!("on purpose"));
    assert!(!outcome.status.success() && outcome.stderr.contains("on purpose"), "{outcome}");
    let outcome = machine("mi210").timeout(1).program("sleep", &["100"]);
    assert!(!outcome.status.success() && outcome.stderr.contains("timeout"), "{outcome}");
}

#[test]
fn source_text_becomes_a_bare_code_object() {
    const EM_AMDGPU: [u8; 2] = [224, 0];
    let elf = code_object("__global__ void k(int* p) { *p = threadIdx.x; }", &[]);
    assert_eq!((&elf[..4], &elf[18..20]), (&b"\x7fELF"[..], &EM_AMDGPU[..]));
}
