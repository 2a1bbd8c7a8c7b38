//! `rocdev capture`, and its files as machines.

use std::ffi::OsStr;

use rocdev_tests::Outcome;
use sim_machine::{Machine, Topology};
use tempfile::TempDir;

use crate::support::{assert_refused, described, rocdev};
use crate::system::{ENOENT, EPERM, System};

fn info(machine: impl AsRef<OsStr>) -> [String; 2] {
    let outcome = Outcome::of(rocdev(&["info", "--json", "--machine"]).arg(machine)).succeeded();
    [outcome.stdout, outcome.stderr]
}

#[test]
fn a_captured_machine_is_described_like_the_original() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("my machine.tar.gz");
    let mixed = described(
        "pcie_atomics = false\n[[cpu]]\n[[gpu]]\nmodel = 'mi300x'\npartitions = 2\n\
         [[gpu]]\ntarget = 'gfx1102'\nname = 'my card'\nlarge_bar = false",
    );
    for machine in [OsStr::new("mi250x-node"), mixed.path().as_os_str()] {
        Outcome::of(System::new(machine).rocdev(&["capture"]).arg(&file)).succeeded();
        assert_eq!(info(&file), info(machine));

        let through_sysfs = std::fs::read(&file).unwrap();
        Outcome::of(rocdev(&["capture", "--machine"]).arg(machine).arg(&file)).succeeded();
        assert!(std::fs::read(&file).unwrap() == through_sysfs);
    }
}

#[test]
fn in_a_container_the_gpus_that_may_not_be_read_are_left_out() {
    let mut system = System::new("mi210-dual-socket");
    let files = Machine::load("mi210-dual-socket").unwrap().topology().files();
    let store = TempDir::new().unwrap();
    for (path, text) in &files {
        let whole = format!("{}/{path}", Topology::FOLDER);
        system = match path.starts_with("nodes/2/") {
            true => system.failing_to_read(&whole, EPERM),
            false => system.with(&whole, text),
        };
    }
    let file = store.path().join("container.tar.gz");
    let outcome = Outcome::of(system.rocdev(&["capture"]).arg(&file)).succeeded();
    assert_eq!(outcome.stderr, "rocdev: left out 1 node that this process may not read\n");
    let gpus = Machine::load(&file).unwrap().gpus();
    assert_eq!(gpus.iter().map(|gpu| &gpu.pci_address).collect::<Vec<_>>(), ["0000:e3:00.0"]);
}

#[test]
fn a_capture_that_would_be_of_no_use_is_refused() {
    let folder = TempDir::new().unwrap();
    let system = System::new("mi210");
    assert_refused(system.rocdev(&["capture"]).arg(folder.path().join("a.zip")), ".tar.gz");
    assert_refused(system.rocdev(&["capture"]).arg(folder.path().join("b/c.tgz")), "cannot write");
    let system = system.failing_to_open(Topology::FOLDER, ENOENT);
    assert_refused(system.rocdev(&["capture"]).arg(folder.path().join("d.tar.gz")), "no AMD GPU");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
