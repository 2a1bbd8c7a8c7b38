//! Each planted bug is found at a marked line, and its correction passes.

use std::fs;
use std::path::Path;

use rocdev_tests::machine;

use crate::checked;

const SEEDS: [&str; 2] = ["1", "2"];

fn finds_each(file: &str, name: &str) {
    let program = machine(name).compile_with(&format!("checking/{file}"), &["-g"]);
    let source =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("checking").join(file))
            .unwrap();
    let list = machine(name).program(&program, &["list"]).succeeded().stdout;
    assert!(list.lines().count() >= 15, "{list}");
    for case in list.lines().filter_map(|line| line.split(' ').next()) {
        let is_marked = |line: &str| {
            line.split_once("// BUG ")
                .is_some_and(|(_, cases)| cases.split(' ').any(|it| it == case))
        };
        let marks = (1..).zip(source.lines()).filter(|(_, line)| is_marked(line));
        let marks = Vec::from_iter(marks.map(|(number, _)| format!("{file}:{number}\n")));
        for run in SEEDS.map(|seed| checked(name).options(["--seed", seed])) {
            let run = |version| run.program(&program, &[case, version]);
            assert!(run("fixed").succeeded().stdout.contains("PASS"), "{case}");
            let bug = run("bug");
            assert!(
                !bug.status.success() && marks.iter().any(|mark| bug.stderr.contains(mark)),
                "{case}: {bug}"
            );
        }
    }
}

#[test]
fn the_usual_bugs() {
    finds_each("bugs.hip", "mi210-dual-socket");
}

#[test]
fn bugs_with_flags_on_gfx90a() {
    finds_each("flag-bugs.hip", "mi210");
}

#[test]
fn bugs_with_flags_on_gfx942() {
    finds_each("flag-bugs.hip", "mi300x-node");
}

#[test]
fn bugs_with_flags_on_gfx11() {
    finds_each("flag-bugs.hip", "rx7900xtx");
}

#[test]
fn bugs_with_flags_on_gfx12() {
    finds_each("flag-bugs.hip", "rx9070xt");
}
