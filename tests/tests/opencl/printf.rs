//! `printf` in kernels, with and without `--check`.

use crate::support::{Gpu, cl, machine, make};

/// A format, its arguments, and what they print. `n` is 1, which the compiler cannot know.
const CASES: &[[&str; 3]] = &[
    ["%f %e %g %.1a", "1.5f, 1.5f, 1.5f, 1.5f", "1.500000 1.500000e+00 1.5 0x1.8p+0"],
    ["%F %E %G %.1A %X", "2.25f, 1.5f, .5f, 1.5f, 255", "2.250000 1.500000E+00 0.5 0X1.8P+0 FF"],
    ["%F %s", "INFINITY * n, \"x\"", "INF x"],
    ["%.15f %f", "0.1, 16777217.0", "0.100000000000000 16777217.000000"],
    [
        "%c %hhd %hu %o %ld %lx",
        "'a', -3, 9, 8, -1L << 40, ~0UL",
        "a -3 9 10 -1099511627776 ffffffffffffffff",
    ],
    ["[%s][%s][%s]", "\"\", \"abc\", \"abcd\"", "[][abc][abcd]"],
    ["%s %6s %.3s", "\"abcdefgh\", \"ij\", \"klmno\"", "abcdefgh     ij klm"],
    ["%s %s", "n ? \"yes\" : \"no\", &\"abcde\"[n]", "yes bcde"],
    ["%p %*d %.*s", "(global int*)0x1234, 3, n, 2, \"xyz\"", "0x1234   1 xy"],
    ["%d%%s %%%s", "50, \"of\"", "50%s %of"],
    [r#"\\n \\72 a:b \"é\" %d"#, "n", r#"\n \72 a:b "é" 1"#],
    ["%v4hld %v3hu", "(int4){n, -2, 3, -4}, (ushort3)(n, 2, 65535)", "1,-2,3,-4 1,2,65535"],
    ["%v2hhd %v3hhu", "(char2)(n, -2), (uchar3)(n, 2, 255)", "1,-2 1,2,255"],
    ["%.2v2hlF %.1v3lf", "(float2)(0.5f, -8), (double3)(n, 2, 3)", "0.50,-8.00 1.0,2.0,3.0"],
    ["%v2hg %g", "(half2)(n, 0.5), (half)n", "1,0.5 1"],
    ["%v8lx", "(ulong8)(n, 2, 3, 4, 5, 6, 7, 1UL << 63)", "1,2,3,4,5,6,7,8000000000000000"],
    ["%v16hhx", "(uchar16)(n)", "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1"],
];

/// Asserts that `body` prints exactly these lines, each with a `|` before it.
#[track_caller]
fn assert_prints(lines: &[String], body: impl Fn(&Gpu)) {
    let options: &[&[&str]] =
        if rocdev_tests::on_hardware() { &[&[]] } else { &[&[], &["--check"]] };
    let run = |options: &&[&str]| machine("mi210").options(*options).run(|| body(&Gpu::open()));
    // A child retraces the test, so nothing is asserted between the runs.
    for outcome in Vec::from_iter(options.iter().map(run)) {
        let printed = outcome.stdout.lines().filter_map(|line| Some(line.split_once('|')?.1));
        assert_eq!(Vec::from_iter(printed), lines, "{outcome}");
    }
}

#[test]
fn every_conversion_prints_its_value_and_keeps_the_next_in_step() {
    let call =
        |[format, values, _]: &[&str; 3]| format!("printf(\"|{format} %d\\n\", {values}, 7);\n");
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global int* p) {{ int n = *p; {} }}",
        String::from_iter(CASES.iter().map(call))
    );
    let lines = Vec::from_iter(CASES.iter().map(|[.., text]| format!("{text} 7")));
    assert_prints(&lines, |gpu| gpu.run(gpu.kernel(&source, ""), &[gpu.buffer(&[1])], 1));
}

#[test]
fn a_format_may_be_chosen_at_run_time_at_any_level_of_optimisation() {
    let source = r#"kernel void k(global int* p) {
        constant char* format = *p ? "|%s %F\n" : "|%p %e\n";
        printf("");
        *p = printf(format, "four", 0.5);
    }"#;
    assert_prints(&vec!["four 0.500000".into(); 2], |gpu| {
        for options in ["-cl-opt-disable", "-g -cl-std=CL3.0"] {
            let result = gpu.buffer(&[1]);
            gpu.run(gpu.kernel(source, options), &[result], 1);
            assert_eq!(gpu.read(result), [0]);
        }
    });
}

#[test]
fn each_part_of_a_linked_program_prints_its_own_formats() {
    assert_prints(&["3 apples", "ripe pears"].map(String::from), |gpu| {
        let [apples, pears] = [
            r#"void pears(void); kernel void k() { printf("|%d apples\n", 3); pears(); }"#,
            r#"void pears(void) { printf("|%s pears\n", "ripe"); }"#,
        ]
        .map(|text| gpu.source(text));
        cl!(clCompileProgram(apples));
        cl!(clCompileProgram(pears));
        let library = make!(clLinkProgram(gpu.context, 0, 0, c"-create-library", 1, &pears, 0, 0));
        let linked = make!(clLinkProgram(gpu.context, 0, 0, 0, 2, &[apples, library], 0, 0));
        gpu.run(make!(clCreateKernel(linked, c"k")), &[], 1);
        cl!(clFinish(gpu.queue));
    });
}
