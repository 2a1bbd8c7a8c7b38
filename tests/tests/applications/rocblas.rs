//! rocBLAS agrees with loops on the host. `tests/applications/blas.cpp` explains the sizes.

use rocdev_tests::Tree;

use crate::places::{NEWEST, PATIENCE, RELEASE, source};

const PACKAGES: [&str; 4] = ["hipcc", "libamdhip64-dev", "g++", "librocblas-dev"];

/// A release of Debian's ROCm, a machine and its target.
type Place = (&'static str, &'static str, &'static str);

const MI210: Place = (RELEASE, "mi210", "gfx90a");

/// `cases` is the number of precisions and options that the routine has for each size.
fn agrees_with_the_cpu(
    (release, machine, target): Place,
    routine: &str,
    cases: usize,
    sizes: &[&str],
) {
    let Some(tree) = Tree::with(release, &PACKAGES) else { return };
    let program =
        tree.compile_for(target, &source("blas.cpp"), &["-O2", "-std=c++17", "-lrocblas"]).unwrap();
    let outcome = tree
        .machine(machine)
        .timeout(PATIENCE)
        .program(program, &[&[routine], sizes].concat())
        .succeeded();
    let total = cases * sizes.len();
    assert_eq!(outcome.stdout, format!("{total} of {total} cases match\n"));
    assert!(outcome.stat("dispatch_packets") >= total as u64, "the GPU did not do the work");
}

/// Tensile chooses other kernels for a long sum, a tall matrix, and one of several tiles.
const PRODUCTS: [&str; 8] =
    ["1x1x1", "3x5x7", "33x17x9s", "65x35x67p", "64x64x64", "5x7x1031", "515x3x33", "129x131x33"];

fn both_gemms(place: Place) {
    agrees_with_the_cpu(place, "gemm", 5 * 9, &PRODUCTS);
    agrees_with_the_cpu(place, "gemm_ex", 10 * 9, &PRODUCTS);
}

#[test]
fn gemm_on_mi210() {
    both_gemms(MI210);
}

#[test]
fn gemm_on_rx7900xtx() {
    both_gemms((NEWEST, "rx7900xtx", "gfx1100"));
}

#[test]
fn gemm_on_rx9070xt() {
    both_gemms((NEWEST, "rx9070xt", "gfx1201"));
}

#[test]
fn gemm_on_strix_halo() {
    both_gemms((NEWEST, "strix-halo", "gfx1151"));
}

#[test]
fn gemv() {
    let sizes = ["1x1", "3x5", "67x35s", "33x131p", "2049x3", "3x2051s", "257x263"];
    agrees_with_the_cpu(MI210, "gemv", 8 * 3, &sizes);
}

#[test]
fn trsm() {
    agrees_with_the_cpu(
        MI210,
        "trsm",
        4 * 24,
        &["1x1", "3x5", "33x17s", "67x9p", "65x33", "5x131"],
    );
}
