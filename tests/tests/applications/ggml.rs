//! ggml's own comparison of its operations with the CPU's, on a sample of the cases of each.

use std::collections::{BTreeMap, BTreeSet};

use rocdev_tests::{Run, Tree};

use crate::places::{PATIENCE, RELEASE};

const PACKAGES: [&str; 2] = ["llama.cpp-tests", "libggml0-backend-hip"];
const PROGRAM: &str = "/usr/libexec/x86_64-linux-gnu/llama.cpp-tests/test-backend-ops";

/// Cases taken for each operation and combination of types.
const SAMPLES: usize = 5;

/// Keeps one argument under Linux's limit of 128 KiB.
const CASES_PER_RUN: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Case {
    operation: String,
    parameters: String,
}

impl Case {
    fn types(&self) -> Vec<&str> {
        self.parameters.split(',').filter(|parameter| parameter.starts_with("type")).collect()
    }

    /// A rough measure of its cost: the bits of all its whole numbers.
    fn size(&self) -> u32 {
        let numbers = self.parameters.split(['=', ',', '[', ']']).flat_map(str::parse::<u64>);
        numbers.filter_map(u64::checked_ilog2).sum()
    }
}

/// Runs the program, which must succeed, and gives the cases that the GPU supported.
fn supported(machine: &Run, arguments: &[&str]) -> BTreeSet<Case> {
    let arguments = [arguments, &["-b", "ROCm0", "--output", "csv"]].concat();
    let outcome = machine.program(PROGRAM, &arguments).succeeded();
    let case = |row: &str| match row.split("\",\"").collect::<Vec<_>>()[..] {
        [_, operation, parameters, _, "1", ..] => {
            Some(Case { operation: operation.into(), parameters: parameters.into() })
        }
        _ => None,
    };
    outcome.stdout.lines().filter_map(case).collect()
}

/// Spreads over the smaller half of each kind of case, since the largest would take hours.
fn sample(cases: &BTreeSet<Case>) -> BTreeSet<&Case> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        kinds.entry((&case.operation, case.types())).or_default().push(case);
    }
    let spread = |mut kind: Vec<_>| {
        kind.sort_by_cached_key(|case: &&Case| case.size());
        (1..=SAMPLES).map(move |step| kind[kind.len() * step / (2 * SAMPLES)])
    };
    kinds.into_values().flat_map(spread).collect()
}

fn agree_with_the_cpu(
    machine: &str,
    options: &[&str],
    at_least: usize,
    chosen: impl Fn(&Case) -> bool,
) {
    let Some(tree) = Tree::with(RELEASE, &PACKAGES) else { return };
    let machine = tree.machine(machine).options(options.iter().copied()).timeout(PATIENCE);
    let mut cases = supported(&machine, &["support"]);
    cases.retain(chosen);
    let operations: BTreeSet<_> = cases.iter().map(|case| &case.operation).collect();
    assert!(operations.len() >= at_least, "the GPU supports only {operations:?}");

    let name = |case: &&Case| format!("{}({})", case.operation, case.parameters);
    let names: Vec<_> = sample(&cases).iter().map(name).collect();
    let run = |names: &[String]| supported(&machine, &["test", "-o", &names.join(",")]);
    let passed: Vec<_> = names.chunks(CASES_PER_RUN).flat_map(run).collect();
    let tested: BTreeSet<_> = passed.iter().map(|case| &case.operation).collect();
    assert_eq!(&operations - &tested, BTreeSet::new(), "no case of these ran");
}

/// Each process that meets these formats first spends seconds on building their tables.
fn has_a_lattice_format(case: &Case) -> bool {
    ["=iq1", "=iq2", "=iq3"].iter().any(|format| case.parameters.contains(format))
}

#[test]
fn every_operation_agrees_with_the_cpu() {
    agree_with_the_cpu("mi210", &[], 100, |case| !has_a_lattice_format(case));
}

#[test]
fn every_operation_agrees_with_the_cpu_on_rx7900xtx() {
    agree_with_the_cpu("rx7900xtx", &[], 100, |case| !has_a_lattice_format(case));
}

#[test]
fn operations_on_lattice_formats_agree_with_the_cpu() {
    // The CPU cannot copy them.
    agree_with_the_cpu("mi210", &[], 3, |case| {
        has_a_lattice_format(case) && case.operation != "CPY"
    });
}

#[test]
fn every_operation_passes_the_checker() {
    agree_with_the_cpu("mi210", &["--check"], 100, |case| !has_a_lattice_format(case));
}
