//! `cargo xtask kernels`: compiles the device layer's own kernels into the bundle that is checked in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rocdev_toolchain::Toolchain;

use crate::succeed;

/// Every processor from gfx9 to gfx12 that the pinned clang knows. ROCr 6.3 has no generic targets.
const PROCESSORS: &str = "gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx940 gfx941 \
    gfx942 gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 \
    gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1200 gfx1201";

fn folder() -> PathBuf {
    rocdev_tests::workspace().join("crates/core/kernels")
}

pub fn build() -> Result<()> {
    let (toolchain, objects) = (rocdev_toolchain::setup()?, tempfile::tempdir()?);
    let mut bundler = Command::new(toolchain.llvm_tool("clang-offload-bundler"));
    bundler.args(["--type=o", "--compress", "--compression-level=19", "--output=builtin.bundle"]);
    // The bundler crashes without an entry for the host.
    bundler.arg("--input=/dev/null");
    let mut targets = vec!["host-x86_64-unknown-linux-".to_owned()];
    for processor in PROCESSORS.split_whitespace() {
        let object = objects.path().join(processor);
        compile(&toolchain, processor, &object)?;
        bundler.arg("--input").arg(object);
        targets.push(format!("hipv4-amdgcn-amd-amdhsa--{processor}"));
    }
    succeed(bundler.arg(format!("--targets={}", targets.join(","))).current_dir(folder()))
}

fn compile(toolchain: &Toolchain, processor: &str, output: &Path) -> Result<()> {
    let mut libraries = OsString::from("--rocm-device-lib-path=");
    libraries.push(toolchain.device_libraries());
    let mut clang = Command::new(toolchain.llvm_tool("clang"));
    clang.args(["-cl-std=CL2.0", "-cl-no-stdinc", "-O2", "-Wall", "-Werror"]).arg(libraries);
    clang.args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "builtin.cl"]);
    succeed(clang.arg("-mcode-object-version=5").arg("-o").arg(output).current_dir(folder()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use code_object::Image;

    use super::*;

    #[test]
    fn the_bundle_is_what_the_source_compiles_to() {
        let toolchain = rocdev_tests::toolchain();
        if !toolchain.root().starts_with(rocdev_toolchain::cache().unwrap()) {
            return rocdev_tests::skip("only the pinned compiler gives the same bytes");
        }
        let object = tempfile::NamedTempFile::new().unwrap();
        compile(toolchain, "gfx90a", object.path()).unwrap();
        let bundle = fs::read(folder().join("builtin.bundle")).unwrap();
        let image = Image::parse(&bundle).unwrap();
        let checked_in = image.select(&"gfx90a".parse().unwrap()).unwrap();
        assert!(checked_in == fs::read(object).unwrap(), "run `cargo xtask kernels`");
    }
}
