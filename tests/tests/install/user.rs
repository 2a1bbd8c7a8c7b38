//! An ordinary user with an empty home folder.

use std::ffi::OsStr;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use rocdev_tests::{Outcome, workspace};
use tempfile::TempDir;

/// Who stands in for root, whom no permission would stop.
const NOBODY: u32 = 65534;

pub struct User {
    home: TempDir,
    id: Option<u32>,
}

impl User {
    pub fn new() -> Self {
        let home = TempDir::with_prefix("new user ").unwrap();
        let id = (home.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&home, id, id).unwrap();
        Self { home, id }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// A program, started by this user at home. `~/tools/bin` is first on their `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // The rest stays, since it may say how to reach the network.
        let ours = ["ROC", "HIP", "XDG_", "LD_", "CARGO", "RUST", "PYENV", "PYTHON"];
        for (name, _) in env::vars_os() {
            if ours.iter().any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let path = [self.path("tools/bin")].into_iter().chain(env::split_paths(&path));
        command.env("PATH", env::join_paths(path).unwrap());
        command.env("HOME", self.home.path()).current_dir(&self.home);
        if let Some(id) = self.id {
            command.uid(id).gid(id);
        }
        command
    }

    /// Runs a shell script, which must succeed, and gives its output.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        Outcome::of(self.command("/bin/sh").args(["-ec", script])).succeeded().stdout
    }

    /// Hands over a copy of a file or folder, named from the top of the checkout.
    pub fn give(&self, source: impl AsRef<std::path::Path>, name: &str) {
        let copy = self.path(name);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        Outcome::of(Command::new("cp").arg("-R").args([&workspace().join(source), &copy]))
            .succeeded();
        if let Some(id) = self.id {
            Outcome::of(Command::new("chown").args(["-R", &id.to_string()]).arg(copy)).succeeded();
        }
    }
}
