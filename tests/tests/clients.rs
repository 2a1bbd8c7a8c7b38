//! Unmodified clients from PyPI, on rocdev and, as the control, on AMD's runtime.

use std::path::Path;

use rocdev_tests::{
    Run, debian_opencl, hip_library, machine, python_packages, toolchain, workspace,
};

/// Runs a script of `tests/clients`, which checks its own results and names the libraries mapped.
fn run_client(script: &str, requirements: &[&str], launches: u64) {
    let script = workspace().join("tests/clients").join(script);
    let packages = python_packages(requirements);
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

/// A run in which ours is the only OpenCL driver, and every cache is empty.
fn with_opencl(scratch: &Path) -> Run {
    let run = machine("mi210").timeout(900).env("OCL_ICD_VENDORS", "librocdev_opencl.so");
    run.env("XDG_CACHE_HOME", scratch)
}

fn run_opencl_client(script: &str, requirements: &[&str], launches: u64) {
    let (script, scratch) =
        (workspace().join("tests/clients").join(script), tempfile::tempdir().unwrap());
    let [_, loader] = debian_opencl();
    let run = with_opencl(scratch.path()).env("PYTHONPATH", python_packages(requirements));
    let run = run.env("DEV", "CL").env("OPENCL_PATH", loader.join("libOpenCL.so.1"));
    let outcome = run.program("python3", &[script.to_str().unwrap()]).succeeded();
    assert!(outcome.stat("dispatch_packets") >= launches, "the GPU did not do the work");
}

#[test]
fn tinygrad_trains_the_network_through_opencl_too() {
    run_opencl_client("train_with_tinygrad.py", &["tinygrad==0.14.0", "numpy==2.2.6"], 100);
}

#[test]
fn pyopencl_computes_as_numpy_does() {
    let requirements = ["pyopencl==2026.1.5", "mako==1.4.3", "numpy==2.2.6"];
    run_opencl_client("compute_with_pyopencl.py", &requirements, 10);
}

#[test]
fn clinfo_gets_an_answer_to_every_opencl_query() {
    let ([commands, loader], scratch) = (debian_opencl(), tempfile::tempdir().unwrap());
    let run = with_opencl(scratch.path()).env("LD_LIBRARY_PATH", loader);
    let outcome = run.program(commands.join("clinfo"), &[]).succeeded();
    assert_eq!(outcome.stderr, "");
    let (ours, _) = outcome.stdout.split_once("\nICD loader properties").unwrap();
    insta::assert_snapshot!("clinfo", ours.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}
