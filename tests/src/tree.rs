//! The trees that hold Debian's ROCm, which `tests/applications/debian-rocm` makes and enters.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::compile::compile_with;
use crate::{Outcome, Run, dist, machine, on_hardware, skip, target_folder, workspace};

/// Proof that the tree of a release exists, with the packages that were asked for.
#[derive(Clone, Copy)]
pub struct Tree(&'static str);

impl Tree {
    /// The packages with which to build and run HIP programs.
    pub const COMPILER: [&str; 3] = ["hipcc", "libamdhip64-dev", "g++"];

    /// Installs what the tree of `release` lacks, or else says what that needs.
    pub fn install(release: &'static str, packages: &[&str]) -> Result<Self, String> {
        let has = |tool| Outcome::try_of(Command::new(tool).arg("--version")).is_ok();
        // SAFETY: `geteuid` has no preconditions.
        let is_root = unsafe { libc::geteuid() } == 0;
        let needs = [
            ("the simulator, since no real GPU is visible in its tree", !on_hardware()),
            ("root", is_root),
            ("mmdebstrap", has("mmdebstrap")),
            ("bubblewrap", has("bwrap")),
        ];
        if let Some((need, _)) = needs.iter().find(|(_, met)| !met) {
            return Err(format!("Debian's ROCm needs {need}"));
        }
        Outcome::of(Command::new(script()).args([release, "install"]).args(packages)).succeeded();
        Ok(Self(release))
    }

    /// The tree of `release`, if it is there already and has these packages.
    pub fn existing(release: &'static str, packages: &[&str]) -> Option<Self> {
        let asked = Outcome::try_of(Command::new(script()).args([release, "has"]).args(packages));
        (!on_hardware() && asked.is_ok_and(|it| it.status.success())).then_some(Self(release))
    }

    /// Like [`Self::install`]. Without a tree, the calling test is reported as skipped and should
    /// return.
    pub fn with(release: &'static str, packages: &[&str]) -> Option<Self> {
        Self::install(release, packages).inspect_err(|why| skip(why)).ok()
    }

    /// One of the tree's programs, without rocdev.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let [first, rest @ ..] = self.entrance();
        let mut command = Command::new(first);
        command.args(rest).arg(program).stdin(Stdio::null());
        command
    }

    /// The contents of one of the tree's files.
    pub fn read(self, path: &str) -> Vec<u8> {
        let output = self.command("cat").arg(path).output().expect("the tree can be entered");
        assert!(output.status.success(), "cannot read {path}");
        output.stdout
    }

    /// Starts describing a run in the tree, under `rocdev run` on a simulated machine.
    pub fn machine(self, name: &str) -> Run {
        machine(name).within(self.entrance())
    }

    /// Compiles `source` with the tree's hipcc, for `target` unless `flags` name one.
    pub fn compile_for(
        self,
        target: &str,
        source: &Path,
        flags: &[impl AsRef<str>],
    ) -> Result<PathBuf> {
        let given = |name: &str| flags.iter().any(|flag| flag.as_ref().starts_with(name));
        let mut hipcc = self.command("hipcc");
        hipcc.args((!given("--offload-arch")).then(|| format!("--offload-arch={target}")));
        hipcc.args(given("-shared").then_some("-fPIC"));
        // A language applies to the files after it, and a library serves those before it.
        let (language, others): (Vec<_>, Vec<_>) =
            flags.iter().map(AsRef::as_ref).partition(|it| it.starts_with("-x"));
        hipcc.args(language).arg(source).args(others);
        compile_with(hipcc, source)
    }

    /// The words that run a command in the tree.
    fn entrance(self) -> [OsString; 5] {
        let visible = [workspace(), &target_folder(), dist(), &env::temp_dir()];
        let mut binding = OsString::from("DEBIAN_ROCM_BIND=");
        binding.push(env::join_paths(visible).expect("no path has a colon"));
        ["env".into(), binding, script().into(), self.0.into(), "run".into()]
    }
}

fn script() -> PathBuf {
    workspace().join("tests/applications/debian-rocm")
}
