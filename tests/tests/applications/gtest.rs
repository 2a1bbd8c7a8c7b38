//! Running chosen cases of a GoogleTest program, past any that crash or hang.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rocdev_tests::Outcome;

/// A case that takes longer has hung.
const CASE_LIMIT: Duration = Duration::from_secs(120);
/// Keeps one argument under Linux's limit of 128 KiB.
const CASES_PER_RUN: usize = 600;
/// How much of a failure's output is kept.
const KEPT_BYTES: usize = 1500;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Passed,
    Skipped,
    Failed(String),
}

/// The full names of the cases that are not disabled.
pub fn list(mut program: Command) -> Vec<String> {
    let listing = Outcome::of(program.arg("--gtest_list_tests")).succeeded().stdout;
    let (mut suite, mut cases) = (None, Vec::new());
    for line in listing.lines() {
        let name = line.split("  #").next().unwrap_or_default();
        match name.strip_prefix("  ") {
            Some(case) => cases.extend(suite.map(|suite| format!("{suite}{case}"))),
            None => suite = Some(name).filter(|name| name.ends_with('.') && !name.contains(' ')),
        }
    }
    cases.retain(|case| !case.contains("DISABLED_"));
    cases
}

/// A verdict for each of `cases`.
pub fn run(program: impl Fn() -> Command, cases: &[String]) -> BTreeMap<String, Verdict> {
    let mut verdicts = BTreeMap::new();
    loop {
        let left: Vec<_> =
            cases.iter().filter(|case| !verdicts.contains_key(*case)).take(CASES_PER_RUN).collect();
        if left.is_empty() {
            return verdicts;
        }
        let (judged, output) = run_once(program(), &left);
        assert!(!judged.is_empty(), "{:?} did not run {}:\n{output}", program(), left[0]);
        verdicts.extend(judged);
    }
}

/// The verdicts until the program ends, and what it printed after the last.
fn run_once(mut program: Command, cases: &[&String]) -> (BTreeMap<String, Verdict>, String) {
    let filter = Vec::from_iter(cases.iter().map(|case| case.as_str())).join(":");
    program.arg(format!("--gtest_filter={filter}")).process_group(0);
    let (reader, writer) = io::pipe().unwrap();
    let mut child = program.stderr(writer.try_clone().unwrap()).stdout(writer).spawn().unwrap();
    program.stdout(Stdio::null()).stderr(Stdio::null());
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(reader).split(b'\n').flatten().try_for_each(|it| sender.send(it))
    });

    let (mut verdicts, mut running, mut output) = (BTreeMap::new(), None, String::new());
    let ending = loop {
        let line = match lines.recv_timeout(CASE_LIMIT) {
            Ok(line) => String::from_utf8_lossy(&line).into_owned(),
            Err(RecvTimeoutError::Timeout) => break "it hung",
            Err(RecvTimeoutError::Disconnected) => break "the program ended",
        };
        let verdict = if let Some((_, case)) = line.split_once("[ RUN      ] ") {
            (running, output) = (Some(case.to_owned()), String::new());
            continue;
        } else if line.contains("[       OK ] ") {
            Verdict::Passed
        } else if line.contains("[  SKIPPED ] ") {
            Verdict::Skipped
        } else if line.contains("[  FAILED  ] ") {
            Verdict::Failed(output.clone())
        } else {
            output.extend(line.chars().chain(['\n']).take(KEPT_BYTES.saturating_sub(output.len())));
            continue;
        };
        verdicts.extend(running.take().map(|case| (case, verdict)));
    };
    // SAFETY: the group is the child's own, and the child has not been waited for.
    unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
    child.wait().unwrap();
    verdicts.extend(running.map(|case| (case, Verdict::Failed(format!("{output}{ending}")))));
    (verdicts, output)
}
