//! What a program sees of the simulated machine under `/dev` and `/sys`.

use std::fs;

use rocdev_tests::{Outcome, machine, program};
use sim_machine::Machine;
use tempfile::TempDir;

use crate::support::{described, rocdev};
use crate::system::System;

fn printed(script: &str) -> String {
    let outcome = machine("mi210-dual-socket").program("bash", &["-ec", script]).succeeded();
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

#[test]
fn c_and_cxx_see_it() {
    let outcome = machine("mi210-dual-socket").program(program("simulator/files.cpp"), &[]);
    assert!(outcome.succeeded().stdout.contains("PASS"));
}

#[test]
fn shell_tools_see_it() {
    for (script, expected) in [
        ("ls /dev/dri | xargs", "by-path card0 card1 renderD128 renderD129"),
        ("ls /dev | grep -xE 'kfd|null|dri' | sort | xargs", "dri kfd null"),
        ("ls -l /dev/kfd | cut -c1-10", "crw-rw-rw-"),
        ("cat /sys/module/amdgpu/initstate", "live"),
        ("cat /sys/class/drm/card*/device/numa_node | xargs", "0 1"),
        ("readlink -f /dev/dri/by-path/pci-0000:e3:00.0-render", "/dev/dri/renderD129"),
        ("cd /sys/class/drm/card0; cd -P device; /bin/pwd; cat device", FIRST_CARD),
        ("find /sys/devices/virtual -name gpu_id | wc -l", "4"),
        ("grep -rh gfx_target /sys/class/kfd/kfd/topology | sort -u | cut -d' ' -f2", "0\n90010"),
    ] {
        assert_eq!(printed(script).trim(), expected, "{script}");
    }
}

const FIRST_CARD: &str = "/sys/devices/pci0000:63/0000:63:00.0\n0x740f";

#[test]
fn python_sees_it() {
    let script = "import os, pathlib
for card in sorted(pathlib.Path('/sys/class/drm').glob('card*')):
    folder = (card / 'device').resolve()
    print(folder.name, int((folder / 'mem_info_vram_total').read_text()))
print(sum(len(files) for _, _, files, _ in os.fwalk('/dev/dri')))";
    let outcome = machine("mi210-dual-socket").program("python3", &["-c", script]).succeeded();
    assert_eq!(outcome.stdout, "0000:63:00.0 68702699520\n0000:e3:00.0 68702699520\n8\n");
}

#[test]
fn a_copy_of_the_topology_is_the_same_machine_and_looking_leaves_nothing_behind() {
    let (copy, temporary) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let mut run = rocdev(&["run", "--machine", "mi250x-node", "--", "cp", "-r"]);
    run.arg("/sys/class/kfd/kfd/topology").arg(copy.path()).env("TMPDIR", temporary.path());
    assert_eq!(Outcome::of(&mut run).succeeded().stderr, "");
    let original = Machine::load("mi250x-node").unwrap();
    assert_eq!(Machine::load(copy.path()).unwrap().gpus(), original.gpus());
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn the_processes_of_a_run_share_vram_until_they_end() {
    let small = described("[[cpu]]\n[[gpu]]\nmodel = 'mi210'\nmemory_mib = 1024");
    let (hold, command) = (program("simulator/hold.hip"), rocdev_tests::dist().join("bin/rocdev"));
    let inner = "$HOLD 600 true; $HOLD 300 true; $ROCDEV run --machine $M -- $HOLD 601 true
        echo $(($(cat /sys/class/drm/card0/device/mem_info_vram_used) / 100 >> 20)) hundred
        test $(ls /sys/class/kfd/kfd/proc) = $PPID && kill -KILL $PPID";
    let outer =
        "$HOLD 602 \"$0\"; $HOLD 900 true; cat /sys/class/drm/card0/device/mem_info_vram_used";
    let run = machine(small.path()).env("HOLD", hold).env("ROCDEV", command).env("M", small.path());
    assert_eq!(
        run.program("sh", &["-c", outer, inner]).succeeded().stdout,
        "602 MiB: hipSuccess\n600 MiB: hipErrorOutOfMemory\n300 MiB: hipSuccess\n\
         601 MiB: hipSuccess\n6 hundred\n900 MiB: hipSuccess\n0\n"
    );
}

#[test]
fn a_capture_keeps_what_the_card_says_but_not_its_ids() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("real.tar.gz");
    let system = [
        ("current_link_width", "8\n"),
        ("vbios_version", "113-D67301-064\n"),
        ("serial_number", "PCB1234\n"),
        ("unique_id", "abcd1234\n"),
    ]
    .into_iter()
    .fold(System::new("mi210"), |system, (name, text)| {
        system.with(&format!("/sys/class/drm/renderD128/device/{name}"), text)
    });
    Outcome::of(system.rocdev(&["capture"]).arg(&file)).succeeded();
    let script = "cd /sys/class/drm/card0/device; cat *_link_width vbios_version; grep -ls 1234 *";
    assert_eq!(machine(&file).program("sh", &["-c", script]).stdout, "8\n16\n113-D67301-064\n");
}
