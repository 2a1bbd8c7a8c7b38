//! Installing as a new user would: `cargo install`, then the real set-up, interrupted and raced.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rocdev_tests::{Outcome, target_folder, workspace};
use tempfile::TempDir;

#[test]
fn cargo_install_and_set_up_give_a_complete_product() {
    let home = TempDir::with_prefix_in("new user ", target_folder()).unwrap();
    let (home, cache) = (home.path(), home.path().join("cache/rocdev"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["install", "--locked", "--path", "crates/cli", "--root"]).arg(home);
    Outcome::of(cargo.current_dir(workspace())).succeeded();

    // What this machine has downloaded before is not downloaded again.
    fs::create_dir_all(&cache).unwrap();
    let downloads = rocdev_toolchain::cache().unwrap().join("downloads");
    if downloads.exists() {
        symlink(downloads, cache.join("downloads")).unwrap();
    }
    let rocdev = |arguments: &[&str]| {
        let mut command = Command::new(home.join("bin/rocdev"));
        command.args(arguments).current_dir(home).env("XDG_CACHE_HOME", home.join("cache"));
        for name in ["ROCM_PATH", "ROCDEV_HIP_LIBRARY", "ROCDEV_SIM_LIBRARY"] {
            command.env_remove(name);
        }
        command
    };

    let start_setup = || rocdev(&["setup"]).stderr(Stdio::null()).spawn().unwrap();
    let mut interrupted = start_setup();
    while !has_begun_linking(&cache) && interrupted.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    interrupted.kill().unwrap();
    interrupted.wait().unwrap();
    let mut rival = start_setup();
    Outcome::of(&mut rocdev(&["setup"])).succeeded();
    assert!(rival.wait().unwrap().success());

    // Not in the home folder: AMD's runtime cannot run a program with a space in its path.
    let elsewhere = TempDir::new().unwrap();
    let demo = elsewhere.path().join("demo");
    fs::copy(workspace().join("xtask/demo.hip"), home.join("demo.hip")).unwrap();
    Outcome::of(rocdev(&["cc", "demo.hip", "--offload-arch=gfx90a", "-o"]).arg(&demo)).succeeded();
    for runtime in ["--runtime=rocdev", "--runtime=amd"] {
        let outcome = Outcome::of(rocdev(&["run", "--machine=mi210", runtime]).arg(&demo));
        assert!(outcome.succeeded().stdout.contains("The GPU says"));
    }
    let outcome = Outcome::of(&mut rocdev(&["info", "--machine=mi210"]));
    assert!(outcome.succeeded().stdout.contains("gfx90a"));
}

fn has_begun_linking(cache: &Path) -> bool {
    fs::read_dir(cache).unwrap().flatten().any(|entry| entry.path().join("lib").exists())
}
