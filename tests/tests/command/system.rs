//! A simulated machine that passes for the real one, with some of its files changed by `system.c`.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use rocdev_tests::{compile, dist, workspace};
use tempfile::TempDir;

use crate::support::{rocdev, write};

pub const EPERM: i32 = 1;
pub const ENOENT: i32 = 2;
pub const EACCES: i32 = 13;

pub struct System {
    machine: OsString,
    files: TempDir,
}

impl System {
    /// Whatever the real host has, this one has nothing on its PCI bus, and binds no process.
    pub fn new(machine: impl Into<OsString>) -> Self {
        Self { machine: machine.into(), files: TempDir::new().unwrap() }
            .with("/sys/bus/pci/devices/0000:00:00.0/vendor", "0x1022\n")
            .with("/proc/self/status", "")
            .with("/proc/self/numa_maps", "")
    }

    pub fn with(self, path: &str, text: &str) -> Self {
        write(&self.place(path), text);
        self
    }

    pub fn with_link(self, path: &str, target: &str) -> Self {
        fs::create_dir_all(self.place(path).parent().unwrap()).unwrap();
        symlink(target, self.place(path)).unwrap();
        self
    }

    pub fn failing_to_open(self, path: &str, error: i32) -> Self {
        self.with_link(path, &format!("open:{error}"))
    }

    pub fn failing_to_read(self, path: &str, error: i32) -> Self {
        self.with(path, &format!("read:{error}"))
    }

    /// `rocdev` with these arguments, started on this system.
    pub fn rocdev(&self, arguments: &[&str]) -> Command {
        let source = workspace().join("tests/tests/command/system.c");
        let mock = compile(&source, &["-shared", "-nostdlib", "-Wl,--as-needed", "-lc"]).unwrap();
        let mut command = rocdev(&["run", "--machine"]);
        command.arg(&self.machine).arg("--").arg(dist().join("bin/rocdev")).args(arguments);
        command.env("LD_PRELOAD", mock).env("MOCK_SYSTEM", self.files.path());
        command
    }

    fn place(&self, path: &str) -> PathBuf {
        self.files.path().join(path.trim_start_matches('/'))
    }
}
