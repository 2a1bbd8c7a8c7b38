//! The one file that somebody with a GPU sends back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Context, Result};
use rocdev_tests::{Outcome, rocdev, target_folder, toolchain, workspace};

use super::anonymous::Identity;

/// What one command contributes.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Tests,
    Benchmarks,
}

/// Displays as a sentence that says where the report is.
pub struct Report {
    /// The name of the machine, if the GPU only looks real.
    simulated: Option<String>,
    /// The versions and the devices.
    opening: String,
    /// Where the parts are kept. Only those from the same source and devices share a report.
    parts: PathBuf,
}

impl Report {
    pub(super) fn new(simulated: Option<String>) -> Result<Self> {
        let (versions, info) = (versions(), printed(rocdev().arg("info")));
        let mut key = DefaultHasher::new();
        (&simulated, &versions, &info, printed(&mut git(&["diff", "HEAD"]))).hash(&mut key);
        let parts = target_folder().join(format!("hardware-parts/{:016x}", key.finish()));
        fs::create_dir_all(&parts)?;
        let opening = [
            section("Versions", &versions),
            section("rocdev doctor", &printed(rocdev().arg("doctor"))),
            section("rocdev info", &info),
        ];
        Ok(Self { simulated, opening: opening.concat(), parts })
    }

    /// Completes "on ...".
    pub fn subject(&self) -> String {
        match &self.simulated {
            Some(name) => format!("a SIMULATED {name}, so this is NOT a hardware result"),
            None => "this machine's GPU".into(),
        }
    }

    /// Writes the report, with `text` as one part and the other as it was.
    pub fn write(&self, part: Part, text: &str) -> Result<()> {
        let command: Vec<_> = env::args().skip(1).collect();
        let title = format!("{part:?}: cargo xtask {}", command.join(" "));
        let file_of = |part: Part| self.parts.join(format!("{part:?}"));
        fs::write(file_of(part), section(&title, text))?;

        let mut whole = format!("rocdev hardware report, format 1\nRun on {}.\n", self.subject());
        whole += &self.opening;
        whole.extend(
            [Part::Benchmarks, Part::Tests].map(file_of).iter().flat_map(fs::read_to_string),
        );
        let whole = Identity::of_this_machine().remove_from(&whole);
        fs::write(path(), whole).with_context(|| format!("cannot write {}", path().display()))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "That ran on {}. The report is {}.", self.subject(), path().display())
    }
}

fn path() -> PathBuf {
    target_folder().join("hardware-report.txt")
}

fn section(title: &str, text: &str) -> String {
    format!("\n==== {title}\n\n{}\n", text.trim_end())
}

fn versions() -> String {
    let file = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let value = |path, key: &str| {
        let text = file(path);
        let value = text.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        value.trim_matches([':', '"', '\t', ' ']).to_owned()
    };
    let version = |command: &mut Command| printed(command.arg("--version"));
    let versions = [
        ("command", version(&mut rocdev())),
        ("commit", printed(&mut git(&["describe", "--always", "--dirty"]))),
        ("Rust", version(&mut Command::new("rustc"))),
        ("ROCm", toolchain().version().into()),
        ("clang", version(&mut Command::new(toolchain().llvm_tool("clang++")))),
        ("system", value("/etc/os-release", "PRETTY_NAME=")),
        ("kernel", file("/proc/sys/kernel/osrelease")),
        ("amdgpu", file("/sys/module/amdgpu/version")),
        ("CPU", value("/proc/cpuinfo", "model name")),
    ];
    let line = |(name, text): (_, String)| {
        format!("{name:8} {}\n", text.lines().next().unwrap_or("unknown"))
    };
    versions.map(line).concat()
}

fn git(arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.args(arguments).current_dir(workspace());
    git
}

/// All that a command prints, however it ends, or why it cannot be started.
fn printed(command: &mut Command) -> String {
    Outcome::try_of(command).map_or_else(|error| error.to_string(), |it| it.stdout + &it.stderr)
}
