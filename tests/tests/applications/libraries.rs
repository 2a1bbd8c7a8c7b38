//! Debian's own tests of AMD's libraries, on a sample of their small cases.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Command;

use rocdev_tests::{Outcome, Tree, dist};
use serde_json::Value;

use crate::gtest::{self, Verdict};
use crate::library_cases::{self, Library, Settings};
use crate::places::{NEWEST, products, source};

const AT_LEAST: usize = 2000;
/// A few more than must pass, since some cases skip themselves.
const CHOSEN: usize = 2200;
/// AMD's runtime gets every case that does not pass on rocdev, and one in so many of the others.
const CONTROL_STEP: usize = 10;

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

/// The verdict on each case, under a command that `start` makes for its program.
fn judge(cases: &[Case], start: impl Fn(&str) -> Command) -> BTreeMap<Case, Verdict> {
    let mut by_program = BTreeMap::<_, Vec<_>>::new();
    for (program, name) in cases {
        by_program.entry(program).or_default().push(name.clone());
    }
    let of_program = |(program, names): (&String, Vec<_>)| {
        let verdicts = gtest::run(|| start(program), &names).into_iter();
        Vec::from_iter(verdicts.map(|(name, verdict)| ((program.clone(), name), verdict)))
    };
    by_program.into_iter().flat_map(of_program).collect()
}

fn count(verdicts: &BTreeMap<Case, Verdict>, wanted: &Verdict) -> usize {
    verdicts.values().filter(|verdict| *verdict == wanted).count()
}

fn summary(runtime: &str, verdicts: &BTreeMap<Case, Verdict>) -> String {
    let [passed, skipped] = [Verdict::Passed, Verdict::Skipped].map(|it| count(verdicts, &it));
    let failures = verdicts.iter().filter_map(|((program, name), verdict)| match verdict {
        Verdict::Failed(output) => Some(format!("{program} {name}\n{output}\n")),
        _ => None,
    });
    let (all, failures) = (verdicts.len(), String::from_iter(failures));
    format!("{runtime}: of {all}, {passed} passed and {skipped} skipped\n{failures}")
}

/// A library's test programs on one machine.
struct Programs {
    tree: Tree,
    folder: String,
    settings: Settings,
    machine: &'static str,
}

impl Programs {
    fn of(library: &Library, machine: &'static str) -> Option<Self> {
        let tree = Tree::with(NEWEST, &[library.package])?;
        let folder = format!("/usr/libexec/rocm/{}", library.package);
        Some(Self { tree, folder, settings: (library.settings)(tree), machine })
    }

    /// `options` are those of `rocdev run`.
    fn command(&self, options: &[&str], program: &str) -> Command {
        let mut command = self.tree.command(dist().join("bin/rocdev"));
        command.args(["run", "--machine", self.machine]).args(options).arg("--");
        command.arg(format!("{}/{program}", self.folder)).args(&self.settings.arguments);
        command.envs(self.settings.variables.clone());
        command
    }

    fn small_cases(&self, library: &Library) -> Vec<Case> {
        let files = Outcome::of(self.tree.command("ls").arg(&self.folder)).succeeded().stdout;
        let programs = files.lines().filter(|name| name.starts_with(library.programs));
        let of_program = |program: &str| {
            let small = gtest::list(self.command(&[], program)).into_iter();
            let cases = small.map(|name| (program.to_owned(), name));
            Vec::from_iter(cases.filter(|(program, name)| (library.is_small)(program, name)))
        };
        spread(programs.flat_map(of_program).collect())
    }
}

/// In so many `cases`, `--check` finds nothing but the library's known mistakes.
fn is_clean(library: &Library, cases: usize) {
    let Some(programs) = Programs::of(library, "mi210") else { return };
    let (reports, known) =
        (tempfile::tempdir_in(products()).unwrap(), source("known-findings.txt"));
    let verdicts = judge(&programs.small_cases(library)[..cases], |program| {
        let (_, report) = tempfile::NamedTempFile::new_in(&reports).unwrap().keep().unwrap();
        let [report, known] = [&report, &known].map(|path| path.to_str().unwrap());
        programs.command(&["--check", "--report", report, "--suppressions", known], program)
    });
    let mut found = Vec::new();
    for report in fs::read_dir(&reports).unwrap() {
        let report: Value =
            serde_json::from_slice(&fs::read(report.unwrap().path()).unwrap()).unwrap_or_default();
        let results = report["runs"][0]["results"].as_array().into_iter().flatten();
        found.extend(
            results.filter_map(|result| result["message"]["text"].as_str().map(String::from)),
        );
    }
    let report = summary("rocdev", &verdicts) + &found.join("\n\n");
    let path = products().join(format!("{}-checked.txt", library.package));
    fs::write(&path, report).unwrap();
    let ended_well = count(&verdicts, &Verdict::Passed) + count(&verdicts, &Verdict::Skipped);
    assert_eq!((found.len(), ended_well), (0, cases), "see {}", path.display());
}

#[test]
fn blas_checked() {
    is_clean(&library_cases::ROCBLAS, CHOSEN);
}

#[test]
fn prim_checked() {
    is_clean(&library_cases::ROCPRIM, 400);
}

fn passes(library: &Library, machine: &'static str) {
    let Some(programs) = Programs::of(library, machine) else { return };
    let command = |runtime: &str, program: &str| programs.command(&["--runtime", runtime], program);
    let ours = judge(&programs.small_cases(library), |program| command("rocdev", program));

    let for_control = ours.iter().enumerate().filter_map(|(index, (case, verdict))| {
        (*verdict != Verdict::Passed || index % CONTROL_STEP == 0).then(|| case.clone())
    });
    let theirs = judge(&Vec::from_iter(for_control), |program| command("amd", program));

    let report = summary("rocdev", &ours) + &summary("AMD's runtime", &theirs);
    fs::write(products().join(format!("{}-{machine}.txt", library.package)), &report).unwrap();
    let passed = count(&ours, &Verdict::Passed);
    assert!(passed >= AT_LEAST, "{report}");
    assert_eq!(passed + count(&ours, &Verdict::Skipped), ours.len(), "{report}");
    let differing = theirs.iter().filter(|(case, verdict)| ours[case] != **verdict);
    assert_eq!(Vec::from_iter(differing), [], "what AMD's runtime does otherwise");
}

macro_rules! suites {
    ($($name:ident: $library:ident on $machine:literal;)*) => {$(
        #[test]
        fn $name() {
            passes(&library_cases::$library, $machine);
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
