//! `rocdev doctor`, with each thing wrong in turn.

use std::path::Path;
use std::process::Command;

use rocdev_tests::{Outcome, skip};
use tempfile::TempDir;

use crate::support::{described, rocdev, write};
use crate::system::{EACCES, ENOENT, EPERM, System};

const FAILED: i32 = 1;
const LIMITED: i32 = 3;

/// Asserts the exit status, that there is just one problem, and that it has each of `parts`.
#[track_caller]
fn assert_finds(doctor: &mut Command, status: i32, parts: &[&str]) {
    let outcome = Outcome::of(doctor);
    let lines = || outcome.stdout.lines().filter(|line| !line.starts_with("ok "));
    let problems = lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
    assert_eq!((outcome.status.code(), problems.count()), (Some(status), 1), "{outcome}");
    for part in parts {
        assert!(lines().any(|line| line.contains(part)), "no `{part}`: {outcome}");
    }
}

#[track_caller]
fn assert_healthy(doctor: &mut Command, part: &str) {
    let outcome = Outcome::of(doctor).succeeded();
    assert!(outcome.stdout.contains(part) && !outcome.stdout.contains("->"), "{outcome}");
}

fn with_card(system: System, address: &str) -> System {
    let file = |name| format!("/sys/bus/pci/devices/{address}/{name}");
    system.with(&file("vendor"), "0x1002\n").with(&file("class"), "0x038000\n")
}

#[test]
fn a_healthy_machine_gets_no_advice() {
    let system = with_card(System::new("mi210"), "0000:63:00.0");
    assert_healthy(&mut system.rocdev(&["doctor"]), "ROCr starts, and finds 1 GPU");
    assert_healthy(&mut rocdev(&["doctor", "--machine", "rx7900xtx"]), "(gfx1100)");
}

#[test]
fn no_kfd() {
    let system = System::new("mi210").failing_to_open("/dev/kfd", ENOENT);
    assert_finds(&mut system.rocdev(&["doctor"]), FAILED, &["no /dev/kfd", "--device /dev/kfd"]);
    let system = system.failing_to_open("/sys/class/kfd/kfd/topology", ENOENT);
    assert_finds(&mut system.rocdev(&["doctor"]), FAILED, &["no AMD GPU is on", "--machine"]);
    let system = with_card(system, "0000:63:00.0");
    assert_finds(&mut system.rocdev(&["doctor"]), FAILED, &["0000:63:00.0", "modprobe amdgpu"]);
    let system = system.with_link("/sys/bus/pci/devices/0000:63:00.0/driver", "../vfio-pci");
    assert_finds(&mut system.rocdev(&["doctor"]), FAILED, &["vfio-pci, not amdgpu"]);
}

#[test]
fn no_permission() {
    // One render node is enough to stop ROCr.
    for file in ["/dev/kfd", "/dev/dri/renderD129"] {
        let system = System::new("mi210-dual-socket").failing_to_open(file, EACCES);
        let denial = format!("no permission to open {file}");
        assert_finds(&mut system.rocdev(&["doctor"]), FAILED, &[&denial, "usermod -aG"]);
        assert!(!Outcome::of(&mut system.rocdev(&["info"])).status.success());
    }
}

#[test]
fn render_nodes_that_a_container_was_not_given() {
    let system = System::new("mi210-dual-socket").failing_to_open("/dev/dri/renderD128", EPERM);
    assert_finds(&mut system.rocdev(&["doctor"]), LIMITED, &["renderD128", "--device /dev/dri"]);
    let system = System::new("mi210").failing_to_open("/dev/dri/renderD128", ENOENT);
    assert_finds(&mut system.rocdev(&["doctor"]), FAILED, &["no /dev/dri/renderD128"]);
}

#[test]
fn rocr_missing_too_old_or_damaged() {
    if Path::new("/opt/rocm").exists() {
        return skip("this machine has ROCm in /opt/rocm");
    }
    let home = TempDir::new().unwrap();
    let mut doctor = rocdev(&["doctor", "--machine", "mi210"]);
    doctor.env("XDG_CACHE_HOME", home.path()).env_remove("ROCM_PATH");
    assert_finds(&mut doctor, FAILED, &["ROCr", "not found", "rocdev setup"]);

    write(&home.path().join("lib/libhsa-runtime64.so.1"), "not a library");
    write(&home.path().join(".info/version"), "5.7.1-98\n");
    let outcome = Outcome::of(doctor.env("ROCM_PATH", home.path()));
    assert_eq!(outcome.status.code(), Some(FAILED));
    assert!(outcome.stdout.contains("is too old: it is ROCm 5.7.1"), "{outcome}");

    write(&home.path().join(".info/version"), "6.2.0-66\n");
    assert_finds(&mut doctor, FAILED, &["ROCr does not start", "libhsa-runtime64.so.1"]);
}

#[test]
fn a_gpu_that_is_newer_than_rocr() {
    for (other, status) in [("", FAILED), ("[[gpu]]\nmodel = 'mi210'", LIMITED)] {
        let machine = described(&format!("[[cpu]]\n[[gpu]]\ntarget = 'gfx1490'\n{other}"));
        let parts = ["too old for the GPU at 0000:01:00.0 (gfx1490)", "HSA_OVERRIDE_GFX_VERSION"];
        assert_finds(rocdev(&["doctor", "--machine"]).arg(machine.path()), status, &parts);
    }
}

#[test]
fn variables_that_hide_everything() {
    let system = System::new("mi210-dual-socket");
    for (variables, culprit) in [
        (&[("ROCR_VISIBLE_DEVICES", "")][..], 0),
        (&[("HIP_VISIBLE_DEVICES", "-1")], 0),
        (&[("CUDA_VISIBLE_DEVICES", "2,0")], 0),
        // The second counts within what the first leaves.
        (&[("ROCR_VISIBLE_DEVICES", "1"), ("HIP_VISIBLE_DEVICES", "1")], 1),
    ] {
        let with = |command| {
            let mut rocdev = system.rocdev(&[command]);
            rocdev.envs(variables.iter().copied());
            rocdev
        };
        let (name, list) = variables[culprit];
        let parts = [&format!("{name}={list:?} hides every GPU")[..], &format!("unset {name}")];
        assert_finds(&mut with("doctor"), FAILED, &parts);
        assert!(!Outcome::of(&mut with("info")).status.success());
    }
    let doctor = || system.rocdev(&["doctor"]);
    assert_finds(doctor().env("GPU_DEVICE_ORDINAL", "7"), LIMITED, &["from OpenCL"]);
    let overridden =
        [("HIP_VISIBLE_DEVICES", "GPU-51d0000000000002"), ("CUDA_VISIBLE_DEVICES", "")];
    assert_healthy(doctor().envs(overridden), "leaves 1 of 2 GPUs");
}

#[test]
fn no_pcie_atomics() {
    let machine = described("pcie_atomics = false\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'");
    let parts = ["no PCIe atomics", "printf", "slot"];
    assert_finds(rocdev(&["doctor", "--machine"]).arg(machine.path()), LIMITED, &parts);
    assert_finds(&mut System::new(machine.path()).rocdev(&["doctor"]), LIMITED, &parts);
}

#[test]
fn a_small_bar() {
    let parts = ["small BAR", "Above 4G Decoding", "Resizable BAR"];
    assert_finds(&mut rocdev(&["doctor", "--machine", "mi210-small-bar"]), LIMITED, &parts);
    assert_finds(&mut System::new("mi210-small-bar").rocdev(&["doctor"]), LIMITED, &parts);
}

#[test]
fn a_process_bound_to_a_distant_numa_node() {
    let on_first_socket = System::new("mi210-dual-socket")
        .with("/sys/devices/system/cpu/online", "0-127\n")
        .with("/sys/devices/system/node/online", "0-1\n")
        .with("/sys/devices/system/node/node0/cpulist", "0-63\n")
        .with("/sys/devices/system/node/node1/cpulist", "64-127\n")
        .with("/proc/self/status", "Cpus_allowed_list:\t8-15\n");
    let using = |system: &System, device| {
        let mut doctor = system.rocdev(&["doctor"]);
        doctor.env("HIP_VISIBLE_DEVICES", device);
        doctor
    };
    let parts = ["distant NUMA node (CPUs on node 0)", "numactl --cpunodebind=1 --membind=1"];
    assert_finds(&mut using(&on_first_socket, "1"), LIMITED, &parts);
    assert_healthy(&mut using(&on_first_socket, "0"), "no binding");
    let split = on_first_socket.with("/proc/self/numa_maps", "400000 bind:1 anon=1\n");
    assert_finds(&mut using(&split, "0"), LIMITED, &["memory on node 1", "--membind=0"]);
}
