//! A run in which kernels fault, or cannot start, fails although the program ignores its errors.

use rocdev_tests::{Outcome, compile, workspace};

use crate::{assert_finds, checked};

fn run(machine: &str, case: &str) -> Outcome {
    let program = compile(&workspace().join("tests/checking/faults.hip"), &["-g"]).unwrap();
    checked(machine).program(program, &[case])
}

#[test]
fn every_fault_of_a_wave_is_a_finding() {
    for (case, parts) in [
        ("trap", ["error: trap 2", "trap() in "]),
        ("assert", ["error: trap 2", "assert_positive(int)"]),
        ("illegal", ["error: illegal instruction ffffffff", "at illegal() in "]),
        ("jump", ["check: error: invalid", "of address 0x1000"]),
        ("misaligned", ["error: misaligned atomic", "2 bytes inside an allocation of 64 bytes"]),
    ] {
        assert_finds(&run("mi210", case), &parts);
    }
}

#[test]
fn so_is_a_program_with_no_kernel_that_can_run() {
    assert_finds(&run("mi300x-node", "trap"), &["no kernel could run", "gfx942"]);
    let file = rocdev_tests::workspace().join("tests/programs/machines/rx6650xt.toml");
    let old_card = checked(file.to_str().unwrap());
    let outcome = old_card.program(old_card.compile("programs/unsimulated-target.hip"), &[]);
    assert!(outcome.stdout.contains("PASS"), "{outcome}");
    assert_finds(&outcome, &["no kernel can run"]);
}

#[test]
fn only_a_narrow_atomic_may_use_the_word_in_which_an_allocation_ends() {
    run("mi210", "narrow-atomics").succeeded();
    let outside = run("mi210", "narrow-atomic-outside");
    assert!(!outside.status.success(), "{outside}");
    assert!(outside.stderr.contains("atomic update of 4 bytes: out of bounds"), "{outside}");
    let place = "0 bytes after an allocation of 100";
    assert_finds(&run("mi210", "wide-atomic"), &["invalid atomic update of 4 bytes", place]);
    assert_finds(&run("mi210", "wide-read"), &["invalid read of 4 bytes", "read_word", place]);
}
