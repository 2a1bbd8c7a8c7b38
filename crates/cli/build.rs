//! Links the binary targets in `libraries/` as shared libraries.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let package = env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    let c_names = format!("{package}/libraries/c-names.map");
    link_as_library("rocdev-libredirect", "librocdev_redirect.so", &c_names);
    link_as_library("rocdev-libsim", "librocdev_sim.so", &c_names);
    // Other libraries' constructors already call what it interposes.
    println!("cargo::rustc-link-arg-bin=rocdev-libsim=-Wl,-z,initfirst");
    link_as_library("rocdev-libopencl", "librocdev_opencl.so", &c_names);
    link_as_library("rocdev-libhiprtc", "librocdev_hiprtc.so", &c_names);
    for (target, major) in [("rocdev-libamdhip64", 6), ("rocdev-libamdhip64-7", 7)] {
        let names = env::var(format!("DEP_AMDHIP64_EXPORTS_{major}")).expect("rocdev-hip sets it");
        link_as_library(target, &format!("libamdhip64.so.{major}"), &names);
        // Or the hiprtc that it hands to `librocdev_hiprtc.so` would be that library's own.
        println!("cargo::rustc-link-arg-bin={target}=-Wl,-Bsymbolic-functions");
    }
}

fn link_as_library(target: &str, soname: &str, version_script: &str) {
    println!("cargo::rerun-if-changed={version_script}");
    let soname = format!("-Wl,-soname={soname}");
    let script = format!("--version-script={version_script}");
    // `nodelete`, because threads and exit handlers of a library outlive `dlclose`.
    for argument in ["-shared", "-Wl,-z,nodelete,-z,defs", &soname, "-Xlinker", &script] {
        println!("cargo::rustc-link-arg-bin={target}={argument}");
    }
}
