//! rocBLAS agrees with loops on the host. `tests/applications/blas.cpp` explains the sizes.

use rocdev_tests::Tree;

use crate::places::{PATIENCE, RELEASE, source};

const PACKAGES: [&str; 4] = ["hipcc", "libamdhip64-dev", "g++", "librocblas-dev"];

/// `cases` is the number of precisions and options that the routine has for each size.
fn agrees_with_the_cpu(routine: &str, cases: usize, sizes: &[&str]) {
    let Some(tree) = Tree::with(RELEASE, &PACKAGES) else { return };
    let program = tree
        .compile_for("gfx90a", &source("blas.cpp"), &["-O2", "-std=c++17", "-lrocblas"])
        .unwrap();
    let outcome = tree
        .machine("mi210")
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

#[test]
fn gemm() {
    agrees_with_the_cpu("gemm", 5 * 9, &PRODUCTS);
}

#[test]
fn gemm_ex() {
    agrees_with_the_cpu("gemm_ex", 10 * 9, &PRODUCTS);
}

#[test]
fn gemv() {
    let sizes = ["1x1", "3x5", "67x35s", "33x131p", "2049x3", "3x2051s", "257x263"];
    agrees_with_the_cpu("gemv", 8 * 3, &sizes);
}

#[test]
fn trsm() {
    agrees_with_the_cpu("trsm", 4 * 24, &["1x1", "3x5", "33x17s", "67x9p", "65x33", "5x131"]);
}
