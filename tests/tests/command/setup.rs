//! `rocdev setup`, with no downloads: a shell script stands in for the installer, or the real one
//! is stopped early. The `install` suite runs the real one to its end.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};

use rocdev_tests::{Outcome, skip, toolchain};
use tempfile::TempDir;

use crate::support::{assert_refused, install, wait_until, write};

/// Called as `python3 -c SCRIPT DOWNLOADS PREFIX`. It makes a prefix that looks whole, and then
/// waits for the file `go`. It ignores SIGTERM, as a slow download might.
const STAND_IN: &str = r#"#!/bin/sh
trap '' TERM
mkdir "$4" || exit 9
ln -s "$REAL"/* "$REAL"/.info "$4"
echo >> "$HOME/started"
while [ -d "$HOME" ] && [ ! -e "$HOME/go" ]; do sleep 0.02; done
"#;

/// A user who has never run rocdev.
struct User(TempDir);

impl User {
    fn new() -> Option<Self> {
        if PathBuf::from("/opt/rocm").exists() {
            skip("/opt/rocm might be used in place of the cache");
            return None;
        }
        let user = Self(TempDir::with_prefix("new user ").unwrap());
        user.set_python(STAND_IN);
        Some(user)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn set_python(&self, script: &str) {
        write(&self.path("script"), script);
        install(&self.path("script"), &self.path("bin/python3"));
    }

    /// The real interpreter, with these options.
    fn use_real_python(&self, options: &str) {
        let ask = ["-c", "import sys; print(sys.executable, end='')"];
        let python = Outcome::of(Command::new("python3").args(ask)).succeeded().stdout;
        self.set_python(&format!("#!/bin/sh\nexec '{python}' {options} \"$@\"\n"));
    }

    fn rocdev(&self, arguments: &[&str]) -> Command {
        let mut command = rocdev_tests::rocdev();
        command.args(arguments).env_clear().env("HOME", self.0.path());
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("REAL", toolchain().root()).env("PIP_NO_INDEX", "1");
        command
    }

    /// Starts a set-up whose output goes to the file `log`.
    fn start_setup(&self, log: &str) -> Child {
        let log = File::create(self.path(log)).unwrap();
        self.rocdev(&["setup"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn installers_started(&self) -> usize {
        self.read("started").lines().count()
    }

    fn let_installers_finish(&self) {
        write(&self.path("go"), "");
    }
}

#[test]
fn it_installs_in_the_cache_once() {
    let Some(user) = User::new() else { return };
    user.let_installers_finish();
    for _ in 0..2 {
        let outcome = Outcome::of(&mut user.rocdev(&["setup"])).succeeded();
        assert!(outcome.stdout.contains(user.path(".cache/rocdev").to_str().unwrap()), "{outcome}");
    }
    assert_eq!(user.installers_started(), 1);
}

#[test]
fn an_absolute_xdg_cache_home_moves_the_cache() {
    let Some(user) = User::new() else { return };
    user.let_installers_finish();
    Outcome::of(user.rocdev(&["setup"]).env("XDG_CACHE_HOME", user.path("xdg"))).succeeded();
    assert!(user.path("xdg/rocdev").exists() && !user.path(".cache").exists());
    Outcome::of(user.rocdev(&["setup"]).env("XDG_CACHE_HOME", "relative")).succeeded();
    assert!(user.path(".cache/rocdev").exists());
}

#[test]
fn two_at_once_install_once() {
    let Some(user) = User::new() else { return };
    let mut first = user.start_setup("first");
    wait_until(|| user.installers_started() == 1);
    let mut second = user.start_setup("second");
    wait_until(|| user.read("second").contains("waiting for another set-up"));
    user.let_installers_finish();
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(user.installers_started(), 1);
}

#[test]
fn a_killed_set_up_does_not_count_and_the_next_waits_for_its_installer() {
    let Some(user) = User::new() else { return };
    let mut first = user.start_setup("first");
    wait_until(|| user.installers_started() == 1);
    first.kill().unwrap();
    first.wait().unwrap();
    assert_refused(&mut user.rocdev(&["cc", "--version"]), "run `rocdev setup`");

    let mut second = user.start_setup("second");
    wait_until(|| user.read("second").contains("waiting for another set-up"));
    user.let_installers_finish();
    assert!(second.wait().unwrap().success(), "{}", user.read("second"));
    assert_eq!(user.installers_started(), 2);
    Outcome::of(&mut user.rocdev(&["cc", "--version"])).succeeded();
}

#[test]
fn the_users_rocm_6_is_used_instead() {
    let Some(user) = User::new() else { return };
    let root = toolchain().root();
    let outcome = Outcome::of(user.rocdev(&["setup"]).env("ROCM_PATH", root)).succeeded();
    assert!(outcome.stdout.contains(root.to_str().unwrap()), "{outcome}");
    assert!(!user.path(".cache").exists());
}

#[test]
fn another_version_is_named_and_passed_over() {
    let Some(user) = User::new() else { return };
    user.let_installers_finish();
    write(&user.path("old/.info/version"), "5.7.1-98\n");
    let outcome = Outcome::of(user.rocdev(&["setup"]).env("ROCM_PATH", user.path("old")));
    assert!(outcome.succeeded().stderr.contains("old: it is ROCm 5.7.1"));
    assert_eq!(user.installers_started(), 1);
}

#[test]
fn other_commands_ask_for_set_up_and_download_nothing() {
    let Some(user) = User::new() else { return };
    assert_refused(&mut user.rocdev(&["info"]), "ROCr (libhsa-runtime64)");
    // A program may bring its own, so `run` complains only when it has not.
    let start = "import ctypes; exit(ctypes.CDLL('libamdhip64.so').hipInit(0))";
    assert_refused(
        &mut user.rocdev(&["run", "/usr/bin/python3", "-c", start]),
        "Run `rocdev setup`",
    );
    assert_refused(&mut user.rocdev(&["cc", "a.hip"]), "run `rocdev setup`");
    assert_eq!(user.installers_started(), 0);
}

#[test]
fn each_missing_prerequisite_is_named() {
    let Some(user) = User::new() else { return };
    let setup = || user.rocdev(&["setup"]);
    assert_refused(setup().env("PATH", user.path("nothing")), "needs python3");

    write(&user.path("file"), "");
    assert_refused(setup().env("XDG_CACHE_HOME", user.path("file")), "cannot write");

    user.use_real_python("-S");
    assert_refused(&mut setup(), "has no pip");

    user.use_real_python("");
    write(
        &user.path("full/sitecustomize.py"),
        "import shutil, types\nshutil.disk_usage = lambda _: types.SimpleNamespace(free=3e8)\n",
    );
    assert_refused(setup().env("PYTHONPATH", user.path("full")), "has 0.3 GB");
}

#[test]
fn a_failed_download_is_named_and_leaves_nothing_that_counts() {
    let Some(user) = User::new() else { return };
    user.use_real_python("");
    let outcome = Outcome::of(&mut user.rocdev(&["setup"]));
    if outcome.stderr.contains("GB of disk space") || outcome.stderr.contains("has no pip") {
        return skip("the installer stops before its first download");
    }
    assert!(outcome.stderr.contains("pip could not fetch py-rattler"), "{outcome}");
    assert!(!outcome.status.success() && !outcome.stderr.contains("Traceback"), "{outcome}");
    assert_refused(&mut user.rocdev(&["cc", "--version"]), "run `rocdev setup`");
}
