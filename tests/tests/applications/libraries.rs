//! Debian's own tests of AMD's libraries, on a sample of their small cases.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Command;

use rocdev_tests::{Outcome, Tree, dist};

use crate::gtest::{self, Verdict};
use crate::library_cases::{self, Library};
use crate::places::{NEWEST, products};

/// A few more than must pass, since some cases skip themselves.
const CHOSEN: usize = 2200;

/// A case, and the program that has it.
type Case = (String, String);

/// Takes cases from each suite in turn, in an order that is arbitrary but always the same.
fn spread(mut cases: Vec<Case>) -> Vec<Case> {
    cases.sort_by_cached_key(|case| BuildHasherDefault::<DefaultHasher>::new().hash_one(case));
    let mut taken = BTreeMap::new();
    let mut turn = |(program, name): &Case| {
        let suite = name.split('.').next().unwrap_or_default().trim_end_matches(char::is_numeric);
        *taken.entry((program.clone(), suite.to_owned())).and_modify(|it| *it += 1).or_insert(0)
    };
    let mut in_turns: Vec<_> = cases.into_iter().map(|case| (turn(&case), case)).collect();
    in_turns.sort();
    in_turns.into_iter().take(CHOSEN).map(|(_, case)| case).collect()
}

fn passes(library: &Library, machine: &str, runtime: &str) {
    let Some(tree) = Tree::with(NEWEST, &[library.package]) else { return };
    let folder = format!("/usr/libexec/rocm/{}", library.package);
    let settings = (library.settings)(tree);
    let command = |program: &str| -> Command {
        let mut command = tree.command(dist().join("bin/rocdev"));
        command.args(["run", "--machine", machine, "--runtime", runtime, "--"]);
        command.arg(format!("{folder}/{program}")).args(&settings.arguments);
        command.envs(settings.variables.clone());
        command
    };
    let files = Outcome::of(tree.command("ls").arg(&folder)).succeeded().stdout;
    let programs = files.lines().filter(|name| name.starts_with(library.programs));
    let of_program = |program: &str| {
        let small = gtest::list(command(program)).into_iter();
        let cases = small.map(|name| (program.to_owned(), name));
        Vec::from_iter(cases.filter(|(program, name)| (library.is_small)(program, name)))
    };
    let mut by_program = BTreeMap::<_, Vec<_>>::new();
    for (program, name) in spread(programs.flat_map(of_program).collect()) {
        by_program.entry(program).or_default().push(name);
    }

    let (mut passed, mut skipped, mut failures) = (0, 0, Vec::new());
    for (program, cases) in &by_program {
        for (name, verdict) in gtest::run(|| command(program), cases) {
            match verdict {
                Verdict::Passed => passed += 1,
                Verdict::Skipped => skipped += 1,
                Verdict::Failed(output) => failures.push(format!("{program} {name}\n{output}\n")),
            }
        }
    }
    let (failed, failures) = (failures.len(), failures.concat());
    let summary = format!("{passed} passed, {skipped} skipped, {failed} failed\n{failures}");
    let report = products().join(format!("{}-{machine}-{runtime}.txt", library.package));
    fs::write(report, &summary).unwrap();
    assert!(failed == 0 && passed >= library.at_least, "{summary}");
}

/// A test on rocdev and one on AMD's runtime for each row.
macro_rules! suites {
    ($($name:ident: $library:ident on $machine:literal;)*) => {$(
        mod $name {
            #[test]
            fn on_rocdev() {
                super::passes(&super::library_cases::$library, $machine, "rocdev");
            }

            #[test]
            fn on_amd() {
                super::passes(&super::library_cases::$library, $machine, "amd");
            }
        }
    )*};
}

// Debian's hipBLASLt has no code for gfx942.
suites! {
    blas_mi210: ROCBLAS on "mi210";
    blas_mi300x: ROCBLAS on "mi300x-node";
    blaslt_mi210: HIPBLASLT on "mi210";
    fft_mi210: ROCFFT on "mi210";
    fft_mi300x: ROCFFT on "mi300x-node";
    prim_mi210: ROCPRIM on "mi210";
    prim_mi300x: ROCPRIM on "mi300x-node";
    rand_mi210: ROCRAND on "mi210";
    rand_mi300x: ROCRAND on "mi300x-node";
    sparse_mi210: ROCSPARSE on "mi210";
    sparse_mi300x: ROCSPARSE on "mi300x-node";
}
