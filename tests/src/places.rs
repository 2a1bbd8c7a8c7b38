//! Where the things under test are.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rocdev_toolchain::Toolchain;

use crate::skip;

/// The top of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is inside the workspace")
}

/// Cargo's output folder.
pub fn target_folder() -> PathBuf {
    workspace().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Cargo, at the top of the checkout.
pub fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(workspace());
    // `cargo run` and `cargo test` describe their package in the environment. Build scripts that
    // watch those variables would run again each time that cargo is started the other way.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// The product under test: the folder in `ROCDEV_DIST`, or else this checkout's, freshly built.
pub fn dist() -> &'static Path {
    static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(prebuilt) = env::var_os("ROCDEV_DIST") {
            return path::absolute(prebuilt).expect("ROCDEV_DIST is a path");
        }
        let status = cargo(&["xtask", "dist", "--no-archive"]).status();
        assert!(status.is_ok_and(|status| status.success()), "`cargo xtask dist` failed");
        target_folder().join("dist")
    });
    &DIST
}

/// The `rocdev` command of [`dist`], on [`toolchain`] and with no arguments yet.
pub fn rocdev() -> Command {
    let mut command = Command::new(dist().join("bin/rocdev"));
    command.env("ROCM_PATH", toolchain().root());
    command
}

/// The real path of the HIP library under test: the one in `ROCDEV_HIP_LIBRARY`, or else [`dist`]'s.
pub fn hip_library() -> PathBuf {
    let chosen = env::var_os("ROCDEV_HIP_LIBRARY").map(PathBuf::from);
    let path = chosen.unwrap_or_else(|| dist().join("lib/libamdhip64.so.6"));
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The toolchain, installed first if there is none.
pub fn toolchain() -> &'static Toolchain {
    static TOOLCHAIN: LazyLock<Toolchain> =
        LazyLock::new(|| rocdev_toolchain::setup().unwrap_or_else(|error| panic!("{error}")));
    &TOOLCHAIN
}

/// A third-party file from `../shared`, beside the checkout. If it is absent, the calling test is
/// reported as skipped and should return.
pub fn shared_file(name: &str) -> Option<PathBuf> {
    let path = workspace().join("../shared").join(name);
    if !path.exists() {
        skip(&format!("there is no ../shared/{name}"));
    }
    path.exists().then_some(path)
}
