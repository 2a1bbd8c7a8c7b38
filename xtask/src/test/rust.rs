//! Runs Rust tests. Each gets a process of its own, so that it can be skipped half way, and so
//! that a crash costs one test.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use rocdev_tests::{
    Outcome, SKIPPED, USED_HARDWARE, cargo, dist, on_hardware, toolchain, workspace,
};
use serde_json::Value;

use super::Selection;
use super::tally::{Tally, Verdict};

/// Runs the tests that these arguments of `cargo test` select.
pub fn run(arguments: &[&str], selection: &Selection) -> Result<Tally> {
    let executables = build(arguments)?;
    let mut tests = Vec::new();
    for executable in &executables {
        let listed = Outcome::of(executable.command().args(["--list", "--format=terse"]));
        ensure!(listed.status.success(), "{} lists no tests: {listed}", executable.name);
        for test in listed.stdout.lines().filter_map(|line| line.strip_suffix(": test")) {
            tests.push((format!("{}::{test}", executable.name), (executable, test.to_owned())));
        }
    }
    tests.retain(|(name, _)| selection.wants(name));
    Ok(Tally::of(&tests, selection.jobs, |(executable, test)| {
        Ok(judge(&Outcome::of(executable.command().args([test, "--exact"])), on_hardware()))
    }))
}

struct Executable {
    name: String,
    path: PathBuf,
    package_folder: PathBuf,
}

fn build(arguments: &[&str]) -> Result<Vec<Executable>> {
    let mut cargo = cargo(&["test", "--no-run", "--message-format=json-render-diagnostics"]);
    let built = Outcome::of(cargo.args(arguments).stderr(Stdio::inherit()));
    ensure!(built.status.success(), "the tests do not build");
    let messages = built.stdout.lines().flat_map(serde_json::from_str::<Value>);
    let tests = messages.filter(|message| message["profile"]["test"] == true);
    let mut executables: Vec<_> = tests.filter_map(|message| Executable::of(&message)).collect();
    executables.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(executables)
}

impl Executable {
    fn of(message: &Value) -> Option<Self> {
        Some(Self {
            name: message["target"]["name"].as_str()?.into(),
            path: message["executable"].as_str()?.into(),
            package_folder: PathBuf::from(message["manifest_path"].as_str()?).parent()?.into(),
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(&self.package_folder).env("CARGO_MANIFEST_DIR", &self.package_folder);
        // Tests that compare with LLVM find its tools there.
        command.env("ROCM_PATH", toolchain().root()).env("INSTA_WORKSPACE_ROOT", workspace());
        command
    }
}

fn judge(outcome: &Outcome, on_hardware: bool) -> Verdict {
    let lines = || outcome.stdout.lines();
    let passed = lines().any(|line| line.starts_with("test result: ok. 1 passed"));
    match lines().find_map(|line| line.strip_prefix(SKIPPED)) {
        _ if !outcome.status.success() => Verdict::Failed(outcome.to_string()),
        Some(reason) => Verdict::Skipped(reason.into()),
        None if !passed => Verdict::Failed(format!("it did not run to its end: {outcome}")),
        None if on_hardware && !lines().any(|it| it == USED_HARDWARE) => Verdict::PassedWithoutGpu,
        None => Verdict::Passed,
    }
}

/// Examples in rustdoc use a GPU as a reader would, so each runs under `rocdev run`.
pub fn run_doc_tests(selection: &Selection) -> Result<Tally> {
    let rocdev = dist().join("bin/rocdev");
    let machine = if on_hardware() { "" } else { "'--machine=mi250x-node'," };
    let runner = format!("target.'cfg(unix)'.runner = [{rocdev:?}, 'run', {machine} '--']");
    let mut cargo = cargo(&["test", "--workspace", "--doc", "--no-fail-fast", "--config", &runner]);
    cargo.arg("--").args(&selection.filters).env("ROCM_PATH", toolchain().root());
    let outcome = Outcome::of(cargo.stderr(Stdio::inherit()));
    let examples = doc_verdicts(&outcome.stdout);
    let tally = Tally::of(&examples, 1, |verdict| Ok(verdict.clone()));
    ensure!(outcome.status.success() || tally.failed().count() > 0, "the examples do not build");
    Ok(tally)
}

fn doc_verdicts(printed: &str) -> Vec<(String, Verdict)> {
    let output_of = |name: &str| {
        let name = name.trim_end_matches(" - compile fail").trim_end_matches(" - compile");
        let (_, rest) = printed.split_once(&format!("---- {name} stdout ----"))?;
        rest.split("\n---- ").next()?.split("\nfailures:").next()
    };
    let results =
        printed.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
    let verdict = |(name, result): (&str, &str)| match result {
        "ok" => (name.into(), Verdict::Passed),
        "ignored" => (name.into(), Verdict::Skipped("it is marked `ignore`".into())),
        _ => (name.into(), Verdict::Failed(output_of(name).unwrap_or(printed).into())),
    };
    results.map(verdict).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_passes_only_by_running_to_its_end() {
        let verdict = |script: &str, on_hardware| {
            judge(&Outcome::of(Command::new("sh").args(["-c", script])), on_hardware)
        };
        let whole = "echo 'test result: ok. 1 passed; 0 failed'";
        assert_eq!(verdict(whole, false), Verdict::Passed);
        assert_eq!(verdict(whole, true), Verdict::PassedWithoutGpu);
        assert_eq!(verdict(&format!("echo \"{USED_HARDWARE}\"; {whole}"), true), Verdict::Passed);
        assert_eq!(verdict("echo skipped: no dump", false), Verdict::Skipped("no dump".into()));
        for script in ["true", "echo skipped: no dump; false"] {
            assert!(matches!(verdict(script, false), Verdict::Failed(_)), "{script}");
        }
    }

    #[test]
    fn a_failed_example_comes_with_its_own_output() {
        let printed = "test a ... ok\ntest b ... FAILED\n\n---- b stdout ----\nwhy\nfailures:\n b";
        let expected =
            [("a".into(), Verdict::Passed), ("b".into(), Verdict::Failed("\nwhy".into()))];
        assert_eq!(doc_verdicts(printed), expected);
    }
}
