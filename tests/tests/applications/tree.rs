//! The tree that holds Debian's ROCm, which `tests/applications/debian-rocm` makes and enters.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rocdev_tests::{Outcome, Run, dist, machine, needs_simulator, skip, target_folder, workspace};

/// Proof that the tree exists, with the packages that a test asked for.
pub struct Tree(());

impl Tree {
    /// Installs what is missing. Where that is impossible, the calling test is reported as skipped
    /// and should return.
    pub fn with(packages: &[&str]) -> Option<Self> {
        needs_simulator("a tree of Debian's packages, in which no real GPU is visible");
        let has = |tool| Outcome::try_of(Command::new(tool).arg("--version")).is_ok();
        // SAFETY: `geteuid` has no preconditions.
        let is_root = unsafe { libc::geteuid() } == 0;
        let needs =
            [("root", is_root), ("mmdebstrap", has("mmdebstrap")), ("bubblewrap", has("bwrap"))];
        if let Some((need, _)) = needs.iter().find(|(_, met)| !met) {
            skip(&format!("installing Debian's ROCm needs {need}"));
            return None;
        }
        Outcome::of(Command::new(source("debian-rocm")).arg("install").args(packages)).succeeded();
        Some(Self(()))
    }

    /// One of the tree's programs, without rocdev.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let [first, rest @ ..] = entrance();
        let mut command = Command::new(first);
        command.args(rest).arg(program).stdin(Stdio::null());
        command
    }

    /// Starts describing a run in the tree, under `rocdev run` on a simulated machine.
    pub fn machine(&self, name: &str) -> Run {
        machine(name).within(entrance()).timeout(1800)
    }

    /// Compiles `tests/applications/NAME` for gfx90a with the tree's hipcc. `flags` follow it.
    pub fn compile(&self, name: &str, flags: &[&str]) -> PathBuf {
        let output = products().join(Path::new(name).with_extension(""));
        // Another test may be running the last build.
        let partial = output.with_extension(std::process::id().to_string());
        let mut hipcc = self.command("hipcc");
        hipcc.arg("--offload-arch=gfx90a").arg(source(name)).args(flags).arg("-o").arg(&partial);
        Outcome::of(&mut hipcc).succeeded();
        fs::rename(partial, &output).unwrap();
        output
    }
}

/// The words that run a command in the tree.
fn entrance() -> [OsString; 4] {
    let visible = [workspace(), &target_folder(), dist(), &env::temp_dir()];
    let mut binding = OsString::from("DEBIAN_ROCM_BIND=");
    binding.push(env::join_paths(visible).unwrap());
    ["env".into(), binding, source("debian-rocm").into(), "run".into()]
}

/// A file of `tests/applications`.
pub fn source(name: &str) -> PathBuf {
    workspace().join("tests/applications").join(name)
}

/// The folder for what the tests build.
pub fn products() -> PathBuf {
    let folder = target_folder().join("applications");
    fs::create_dir_all(&folder).unwrap();
    folder
}
