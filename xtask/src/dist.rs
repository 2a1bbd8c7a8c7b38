//! The release build, laid out as a folder that can be moved anywhere.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rocdev_tests::{target_folder, workspace};

use crate::{cargo, succeed};

/// Each of cargo's outputs, and its place in the folder.
const BUILT: [(&str, &str); 5] = [
    ("rocdev", "bin/rocdev"),
    ("rocdev-libamdhip64", "lib/libamdhip64.so.6"),
    ("rocdev-libopencl", "lib/librocdev_opencl.so"),
    ("rocdev-libsim", "lib/librocdev_sim.so"),
    ("rocdev-libredirect", "lib/librocdev_redirect.so"),
];

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Builds `target/dist` and gives its path.
pub fn build() -> Result<PathBuf> {
    succeed(&mut cargo(&["build", "--release", "--package", "rocdev-cli"]))?;
    let (release, dist) = (target_folder().join("release"), target_folder().join("dist"));
    let built = BUILT.map(|(output, place)| (release.join(output), place));
    for (source, place) in built.into_iter().chain(LICENCES.map(|l| (workspace().join(l), l))) {
        let destination = dist.join(place);
        fs::create_dir_all(destination.parent().unwrap_or(&dist))?;
        // Renamed into place, because a running program may have the old file mapped.
        let partial = dist.join(format!("partial-{}", std::process::id()));
        fs::copy(&source, &partial).with_context(|| format!("cannot copy {}", source.display()))?;
        fs::rename(partial, destination)?;
    }
    let for_linking = dist.join("lib/libamdhip64.so");
    if !for_linking.is_symlink() {
        symlink("libamdhip64.so.6", for_linking)?;
    }
    Ok(dist)
}

/// The product to test or measure: the folder in `ROCDEV_DIST`, or else a fresh build.
pub fn product() -> Result<PathBuf> {
    if std::env::var_os("ROCDEV_DIST").is_none() {
        let built = build()?;
        // SAFETY: tasks ask for the product before they start any thread.
        unsafe { std::env::set_var("ROCDEV_DIST", built) };
    }
    Ok(rocdev_tests::dist().into())
}
