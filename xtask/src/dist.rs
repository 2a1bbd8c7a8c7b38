//! `cargo xtask dist`: the release build, as a folder that can be moved anywhere and as an archive.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rocdev_tests::{cargo, target_folder, workspace};

use crate::succeed;

/// Each of cargo's outputs, and its place in the folder.
const BUILT: [(&str, &str); 7] = [
    ("rocdev", "bin/rocdev"),
    ("rocdev-libamdhip64", "lib/libamdhip64.so.6"),
    ("rocdev-libamdhip64-7", "lib/libamdhip64.so.7"),
    ("rocdev-libopencl", "lib/librocdev_opencl.so"),
    ("rocdev-libsim", "lib/librocdev_sim.so"),
    ("rocdev-libhiprtc", "lib/librocdev_hiprtc.so"),
    ("rocdev-libredirect", "lib/librocdev_redirect.so"),
];

/// The name that `-lamdhip64` looks for.
const FOR_LINKING: &str = "lib/libamdhip64.so";

/// Each licence in the checkout, and its place in the folder.
const LICENCES: [(&str, &str); 3] = [
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("crates/core/kernels/LICENSE-NCSA", "LICENSE-NCSA"),
];

/// The folder in the archive, and the archive's name without `.tar.gz`.
const RELEASE: &str = concat!("rocdev-", env!("CARGO_PKG_VERSION"), "-x86_64-linux");

#[derive(clap::Args)]
pub struct Options {
    /// Make the folder only
    #[arg(long)]
    no_archive: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = build()?;
    eprintln!("built {}", folder.display());
    if !options.no_archive {
        eprintln!("built {}", archive(&folder)?.display());
    }
    Ok(())
}

/// Builds `target/dist` and gives its path.
fn build() -> Result<PathBuf> {
    succeed(&mut cargo(&["build", "--release", "--package", "rocdev-cli"]))?;
    let (release, dist) = (target_folder().join("release"), target_folder().join("dist"));
    let built = BUILT.map(|(output, place)| (release.join(output), place));
    let licences = LICENCES.map(|(file, place)| (workspace().join(file), place));
    for (source, place) in built.into_iter().chain(licences) {
        let destination = dist.join(place);
        fs::create_dir_all(destination.parent().unwrap_or(&dist))?;
        // Renamed into place, because a running program may have the old file mapped.
        let partial = dist.join(format!("partial-{}", std::process::id()));
        fs::copy(&source, &partial).with_context(|| format!("cannot copy {}", source.display()))?;
        fs::rename(partial, destination)?;
    }
    let for_linking = dist.join(FOR_LINKING);
    if !for_linking.is_symlink() {
        symlink("libamdhip64.so.6", for_linking)?;
    }
    Ok(dist)
}

/// Packs our own files of `dist` and the manual, with modes that let every user run them.
fn archive(dist: &Path) -> Result<PathBuf> {
    let archive = target_folder().join(format!("{RELEASE}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--owner=0", "--group=0", "--numeric-owner"]);
    tar.args(["--mode=u=rwX,go=rX", &format!("--transform=s,^,{RELEASE}/,S")]);
    tar.arg("--file").arg(&archive).arg("--directory").arg(dist);
    tar.args(BUILT.iter().chain(&LICENCES).map(|(_, place)| place)).arg(FOR_LINKING);
    succeed(tar.arg("--directory").arg(workspace()).args(["README.md", "CHANGELOG.md", "docs"]))?;
    Ok(archive)
}

/// Readies the toolchain, and the product to test or measure: the folder in `ROCDEV_DIST`, or else
/// a fresh build.
pub fn prepare() -> Result<()> {
    rocdev_toolchain::setup()?;
    let folder = match std::env::var_os("ROCDEV_DIST") {
        Some(prebuilt) => std::path::absolute(prebuilt)?,
        None => build()?,
    };
    // SAFETY: tasks call this before they start any thread.
    unsafe { std::env::set_var("ROCDEV_DIST", folder) };
    Ok(())
}
