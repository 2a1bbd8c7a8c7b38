//! How the shared libraries travel, and which ones a program ends up with.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use rocdev_tests::{Outcome, dist, hip_library, machine, program, toolchain, workspace};
use tempfile::TempDir;

use crate::support::{assert_refused, copy_of_dist, install, write};

/// Opens each argument, and prints the file that its `hipInit` is in and what that returns.
const OPEN: &str = r#"
import ctypes, sys
for name in sys.argv[1:]:
    init = ctypes.CDLL(name).hipInit
    address = ctypes.cast(init, ctypes.c_void_p).value
    for line in open("/proc/self/maps"):
        start, end = (int(n, 16) for n in line.split()[0].split("-"))
        if start <= address < end:
            print(line.split(None, 5)[5].strip(), init(0))
"#;

fn readelf(option: &str, library: &Path) -> String {
    let mut readelf = Command::new(toolchain().llvm_tool("llvm-readelf"));
    Outcome::of(readelf.args(["--wide", option]).arg(library)).succeeded().stdout
}

/// The functions that a library defines, each with its version.
fn exports(library: &Path) -> BTreeMap<String, String> {
    let export = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, "FUNC", "GLOBAL" | "WEAK", _, section, symbol] if section != "UND" => {
            let (name, version) = symbol.split_once("@@").unwrap_or((symbol, ""));
            Some((name.to_owned(), version.to_owned()))
        }
        _ => None,
    };
    readelf("--dyn-syms", library).lines().filter_map(export).collect()
}

#[test]
fn the_hip_library_has_amds_soname_and_symbol_versions() {
    assert!(readelf("--dynamic", &hip_library()).contains("soname: [libamdhip64.so.6]"));
    let (ours, amds) = (exports(&hip_library()), exports(&toolchain().amd_hip_library()));
    assert_eq!(ours["hipMalloc"], "hip_4.2");
    assert_eq!(ours["hipGetDevicePropertiesR0600"], "hip_6.0");
    assert_eq!(
        Vec::from_iter(amds.iter().filter(|(name, version)| ours.get(*name) != Some(version))),
        []
    );
}

/// The simulator's memory is not write-combined, so no run can show that these are missing.
#[test]
fn the_hip_library_has_the_fences_for_write_combined_memory() {
    let mut objdump = Command::new(toolchain().llvm_tool("llvm-objdump"));
    objdump.args(["--disassemble", "--no-show-raw-insn", "--no-leading-addr"]).arg(hip_library());
    let code = Outcome::of(&mut objdump).succeeded().stdout;
    assert!(code.contains("\tsfence") && code.contains("\tmfence"));
}

/// Calls each function named with arguments that are all null, or after a `+` all pointers to
/// zeros, and prints the names of those that return `hipErrorNotSupported`.
const CALL: &str = r#"
import ctypes, sys
hip, zeros = ctypes.CDLL(sys.argv.pop(1)), ctypes.create_string_buffer(4096)
for name in sys.argv[1:]:
    arguments = [zeros if name[0] == "+" else None] * 24
    if hip[name.lstrip("+")](*arguments) == 801:
        print(name.lstrip("+"))
    hip.hipGetLastError(), hip.hipExtGetLastError()
"#;

#[test]
fn exactly_the_listed_calls_are_unsupported_and_null_crashes_none() {
    let manual = std::fs::read_to_string(workspace().join("docs/compatibility.md")).unwrap();
    let section = manual.split("\n## ").find(|text| text.starts_with("Not supported")).unwrap();
    let mut listed: Vec<_> = section.split('`').skip(1).step_by(2).collect();
    listed.retain(|name| *name != "hipErrorNotSupported");
    listed.sort_unstable();

    for library in [hip_library(), dist().join("lib/libamdhip64.so.7")] {
        let mut names = exports(&library);
        // It returns a structure, through a hidden pointer.
        names.remove("hipCreateChannelDesc");
        let call = |name: &String| {
            if listed.contains(&&**name) { format!("+{name}") } else { name.clone() }
        };
        let calls = Vec::from_iter(names.keys().map(call));
        let arguments =
            ["-c", CALL, library.to_str().unwrap()].into_iter().chain(calls.iter().map(|it| &**it));
        let outcome = machine("mi210").program("python3", &Vec::from_iter(arguments)).succeeded();
        let is_seven = names.contains_key("hipLaunchKernelExC");
        let expected = listed.iter().copied().filter(|name| is_seven || names.contains_key(*name));
        assert_eq!(Vec::from_iter(outcome.stdout.lines()), Vec::from_iter(expected));
    }
}

#[test]
fn the_simulator_exports_no_rust_symbols() {
    let exports = exports(&dist().join("lib/librocdev_sim.so"));
    assert!(exports.contains_key("ioctl"));
    assert!(!exports.keys().any(|name| name.starts_with("_ZN") || name.starts_with("_R")));
}

#[test]
fn every_way_of_opening_the_hip_library_gives_the_chosen_one() {
    let amds = toolchain().amd_hip_library().canonicalize().unwrap();
    let names = [
        "libamdhip64.so",
        "libamdhip64.so.6",
        amds.to_str().unwrap(),
        "/opt/rocm/lib/libamdhip64.so",
    ];
    for (runtime, expected) in [("rocdev", &hip_library()), ("amd", &amds)] {
        let run = machine("mi210").options(["--runtime", runtime]);
        let outcome = run.program("python3", &[&["-c", OPEN][..], &names].concat()).succeeded();
        assert_eq!(outcome.stdout, format!("{} 0\n", expected.display()).repeat(names.len()));
    }
}

/// Runs a program with that command, and gives what the loader says of the libraries it starts.
fn libraries_used_by(rocdev: &Path) -> String {
    rocdev_tests::needs_simulator("a particular simulated machine");
    let mut run = Command::new(rocdev);
    run.args(["run", "--machine", "mi210", "--", "env", "LD_DEBUG=libs"]);
    run.env_clear().env("ROCM_PATH", toolchain().root()).arg(program("programs/symbols.hip"));
    Outcome::of(&mut run).succeeded().stderr
}

#[test]
fn a_moved_distribution_uses_the_libraries_beside_it_even_through_a_link() {
    let folder = TempDir::new().unwrap();
    let moved = folder.path().canonicalize().unwrap().join("my tools");
    std::os::unix::fs::symlink(copy_of_dist(&moved), folder.path().join("link")).unwrap();
    let used = libraries_used_by(&folder.path().join("link"));
    for name in ["libamdhip64.so.6", "librocdev_sim.so"] {
        assert!(used.contains(&format!("calling init: {}/lib/{name}", moved.display())), "{used}");
    }
}

#[test]
fn an_installed_command_prefers_its_siblings_to_a_lib_folder() {
    let folder = TempDir::new().unwrap();
    let bin = folder.path().canonicalize().unwrap().join("bin");
    for (from, to) in [
        ("bin/rocdev", "rocdev"),
        ("lib/libamdhip64.so.6", "rocdev-libamdhip64"),
        ("lib/libamdhip64.so.7", "rocdev-libamdhip64-7"),
        ("lib/librocdev_hiprtc.so", "rocdev-libhiprtc"),
        ("lib/librocdev_opencl.so", "rocdev-libopencl"),
        ("lib/librocdev_sim.so", "rocdev-libsim"),
        ("lib/librocdev_redirect.so", "rocdev-libredirect"),
    ] {
        install(&dist().join(from), &bin.join(to));
    }
    write(&folder.path().join("lib/libamdhip64.so.6"), "someone else's");
    let used = libraries_used_by(&bin.join("rocdev"));
    assert!(
        used.contains(&format!("calling init: {}/rocdev-libamdhip64", bin.display())),
        "{used}"
    );
}

#[test]
fn a_colon_in_the_path_or_a_missing_library_is_named() {
    let folder = TempDir::new().unwrap();
    let lonely = folder.path().join("bin/rocdev");
    install(&dist().join("bin/rocdev"), &lonely);
    for (rocdev, message) in
        [(copy_of_dist(&folder.path().join("a:b")), "no colon"), (lonely, "incomplete")]
    {
        let mut run = Command::new(rocdev);
        run.args(["run", "/bin/true"]).env_clear().env("ROCM_PATH", toolchain().root());
        assert_refused(&mut run, message);
    }
}

#[test]
fn without_a_gpu_or_without_rocr_hip_gives_a_code_and_says_why() {
    if rocdev_tests::has_gpu() || Path::new("/opt/rocm").exists() {
        return rocdev_tests::skip("this machine has a GPU or ROCm");
    }
    let no_gpu = ["-u", "LD_PRELOAD", "python3", "-c", OPEN, "libamdhip64.so"];
    let no_gpu = machine("mi210").program("env", &no_gpu);
    assert!(no_gpu.stdout.ends_with(" 100\n"), "expected hipErrorNoDevice: {no_gpu}");

    let mut python = Command::new("python3");
    python.args(["-c", OPEN]).arg(hip_library()).env_remove("ROCM_PATH");
    let no_rocr = Outcome::of(python.env("AMD_LOG_LEVEL", "1")).succeeded();
    assert!(no_rocr.stdout.ends_with(" 35\n"), "expected hipErrorInsufficientDriver: {no_rocr}");
    assert!(no_rocr.stderr.contains("libhsa-runtime64"), "{no_rocr}");
}

#[test]
fn a_program_with_its_own_allocator_and_much_thread_local_storage_starts() {
    // The Rust compiler has both.
    let outcome = machine("mi210").timeout(60).program("rustc", &["--version"]).succeeded();
    assert!(outcome.stdout.starts_with("rustc 1."), "{outcome}");
}
