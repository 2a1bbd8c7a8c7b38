//! `cargo xtask kernels`: compiles the device layer's own kernels into the bundle that is checked in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rocdev_tests::Tree;
use rocdev_toolchain::Toolchain;

use crate::succeed;

/// Every processor from gfx9 to gfx12 that the pinned clang knows.
const PROCESSORS: &str = "gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx940 gfx941 \
    gfx942 gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 \
    gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1200 gfx1201";

/// The rest, for which it takes the clang of Debian's ROCm 7.2. Generic code has to be of version 6.
const NEWER_PROCESSORS: &str = "gfx950 gfx1153 gfx9-generic gfx9-4-generic gfx10-1-generic \
    gfx10-3-generic gfx11-generic gfx12-generic";

fn folder() -> PathBuf {
    rocdev_tests::workspace().join("crates/core/kernels")
}

pub fn build() -> Result<()> {
    let (toolchain, objects) = (rocdev_toolchain::setup()?, tempfile::tempdir()?);
    let tree = Tree::install("7.2", &Tree::COMPILER).map_err(anyhow::Error::msg)?;
    let mut bundler = Command::new(toolchain.llvm_tool("clang-offload-bundler"));
    bundler.args(["--type=o", "--compress", "--compression-level=19", "--output=builtin.bundle"]);
    // The bundler crashes without an entry for the host.
    bundler.arg("--input=/dev/null");
    let mut targets = vec!["host-x86_64-unknown-linux-".to_owned()];
    let pinned = PROCESSORS.split_whitespace().map(|it| (it, pinned_clang(&toolchain)));
    let newer = NEWER_PROCESSORS.split_whitespace().map(|it| (it, tree.command("clang-22")));
    for (processor, clang) in pinned.chain(newer) {
        let object = objects.path().join(processor);
        compile(clang, processor, &object)?;
        bundler.arg("--input").arg(object);
        // The bundler garbles processors that it does not know. With this kind, the code names its own.
        targets.push(format!("hip-amdgcn-amd-amdhsa--{processor}"));
    }
    succeed(bundler.arg(format!("--targets={}", targets.join(","))).current_dir(folder()))
}

fn pinned_clang(toolchain: &Toolchain) -> Command {
    let mut libraries = OsString::from("--rocm-device-lib-path=");
    libraries.push(toolchain.device_libraries());
    let mut clang = Command::new(toolchain.llvm_tool("clang"));
    clang.arg(libraries);
    clang
}

fn compile(mut clang: Command, processor: &str, output: &Path) -> Result<()> {
    let version = if processor.ends_with("-generic") { 6 } else { 5 };
    clang.args(["-cl-std=CL2.0", "-cl-no-stdinc", "-O2", "-Wall", "-Werror"]);
    clang.args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "builtin.cl"]);
    succeed(
        clang
            .arg(format!("-mcode-object-version={version}"))
            .arg("-o")
            .arg(output)
            .current_dir(folder()),
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use code_object::Image;

    use super::*;

    #[test]
    fn the_bundle_has_sound_code_for_every_processor() {
        let bundle = fs::read(folder().join("builtin.bundle")).unwrap();
        let image = Image::parse(&bundle).unwrap();
        for processor in [PROCESSORS, NEWER_PROCESSORS].join(" ").split_whitespace() {
            let code = &*image.select(&processor.parse().unwrap()).unwrap();
            let object = code_object::CodeObject::parse(code).unwrap();
            assert_eq!(object.target.to_string(), processor);
        }
    }

    #[test]
    fn the_bundle_is_what_the_source_compiles_to() {
        let toolchain = rocdev_tests::toolchain();
        if !toolchain.root().starts_with(rocdev_toolchain::cache().unwrap()) {
            return rocdev_tests::skip("only the pinned compiler gives the same bytes");
        }
        let object = tempfile::NamedTempFile::new().unwrap();
        compile(pinned_clang(toolchain), "gfx90a", object.path()).unwrap();
        let bundle = fs::read(folder().join("builtin.bundle")).unwrap();
        let image = Image::parse(&bundle).unwrap();
        let checked_in = &*image.select(&"gfx90a".parse().unwrap()).unwrap();
        assert!(checked_in == fs::read(object).unwrap(), "run `cargo xtask kernels`");
    }
}
