//! What a report says, and choosing which there are.

use std::fs;
use std::path::PathBuf;

use rocdev_tests::{Outcome, machine};
use serde_json::Value;

use crate::{assert_finds, checked};

fn bugs() -> PathBuf {
    machine("mi210").compile_with("checking/bugs.hip", &["-g"])
}

fn run(case: &str, options: &[&str]) -> Outcome {
    checked("mi210").options(options.iter().copied()).program(bugs(), &[case, "bug"])
}

fn sarif(case: &str) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    run(case, &["--report", file.path().to_str().unwrap()]);
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

#[test]
fn a_race_names_both_sides_their_host_lines_and_the_fix() {
    let parts = [
        "produce(int*)",
        "in stream 2 writes it",
        "in stream 4 reads it",
        "by thread (",
        "launched at stream_no_wait()",
        "allocated at",
        "to fix it, record an event",
        "made 1 finding in 2 kernels",
    ];
    assert_finds(&run("stream-no-wait", &[]), &parts);
}

#[test]
fn sarif_has_the_marked_lines() {
    let (report, source) = (sarif("stream-no-wait"), include_str!("../../checking/bugs.hip"));
    let [result] = &report["runs"][0]["results"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    let line = |location: &Value| {
        let place = &location["physicalLocation"];
        let number = place["region"]["startLine"].as_u64().unwrap() as usize;
        place["artifactLocation"]["uri"]
            .as_str()
            .unwrap()
            .ends_with("bugs.hip")
            .then(|| source.lines().nth(number - 1).unwrap())
    };
    let is_marked =
        |location: &&Value| line(location).is_some_and(|line| line.ends_with("BUG stream-no-wait"));
    let marked = |key: &str| result[key].as_array().unwrap().iter().filter(is_marked).count();
    assert_eq!((marked("locations"), marked("relatedLocations")), (1, 1), "{report}");
    assert_eq!(
        (&report["version"], &result["ruleId"]),
        (&"2.1.0".into(), &"missing-dependency".into())
    );
}

#[test]
fn a_suppression_leaves_out_only_what_it_names() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let with = |text: &str| {
        fs::write(&file, text).unwrap();
        run("lds-reverse", &["--suppressions", file.path().to_str().unwrap()])
    };
    for text in ["kernel: reverse_*", "\u{feff}# ours\r\n\r\nFile: bugs.hip\r\n"] {
        assert!(
            with(text)
                .succeeded()
                .stderr
                .contains("made 0 findings in 1 kernel, and suppressed 1 more")
        );
    }
    assert_finds(&with("kernel: reverse\nfile: ugs.hip"), &["race on shared memory"]);
}

#[test]
fn a_filter_keeps_the_findings_of_its_kernels() {
    assert_finds(
        &run("stream-no-wait", &["--kernel", "other", "--kernel", "consume"]),
        &["in 1 kernel"],
    );
    assert!(
        run("stream-no-wait", &["--kernel", "other"])
            .succeeded()
            .stderr
            .contains("0 findings in 0 kernels")
    );
}
