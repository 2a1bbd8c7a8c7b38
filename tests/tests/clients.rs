//! Unmodified clients from PyPI, on rocdev and, as the control, on AMD's runtime.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rocdev_tests::{Outcome, hip_library, machine, target_folder, toolchain, workspace};

/// Installs packages in a folder of their own, unless an earlier run did.
fn packages(requirements: &[&str]) -> PathBuf {
    let folder = target_folder().join("clients").join(requirements.join("+"));
    if !folder.exists() {
        let partial = tempfile::tempdir_in(target_folder()).unwrap();
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--target"]).arg(partial.path());
        Outcome::of(pip.args(requirements)).succeeded();
        fs::create_dir_all(folder.parent().unwrap()).unwrap();
        fs::rename(partial.keep(), &folder).unwrap();
    }
    folder
}

/// Runs a script of `tests/clients`, which checks its own results and names the libraries mapped.
fn run_client(script: &str, requirements: &[&str], launches: u64) {
    let script = workspace().join("tests/clients").join(script);
    let packages = packages(requirements);
    let amds = toolchain().amd_hip_library().canonicalize().unwrap();
    for (runtime, library) in [("amd", amds), ("rocdev", hip_library())] {
        let cache = tempfile::tempdir().unwrap();
        let run = machine("mi210").options(["--runtime", runtime]).timeout(900);
        let run =
            run.env("DEV", "HIP").env("PYTHONPATH", &packages).env("XDG_CACHE_HOME", cache.path());
        let outcome = run.program("python3", &[script.to_str().unwrap()]);
        assert!(outcome.status.success(), "with --runtime {runtime}: {outcome}");
        let mapped: Vec<_> =
            outcome.stdout.lines().filter_map(|l| l.strip_prefix("mapped ")).collect();
        assert_eq!(mapped, [library.to_str().unwrap()]);
        assert!(outcome.stat("dispatch_packets") >= launches, "the GPU did not do the work");
    }
}

#[test]
fn tinygrad_trains_a_network_as_numpy_does() {
    run_client("train_with_tinygrad.py", &["tinygrad==0.14.0", "numpy==2.2.6"], 100);
}

#[test]
fn hip_python_compiles_loads_and_launches_a_kernel() {
    run_client("launch_with_hip_python.py", &["hip-python==6.3.3.540.31"], 1);
}
