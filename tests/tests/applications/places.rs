//! Where the applications and their files are.

use std::fs;
use std::path::PathBuf;

use rocdev_tests::{target_folder, workspace};

/// The release of Debian's ROCm that has them.
pub const RELEASE: &str = "6.4";

/// The release that has AMD's libraries and their tests.
pub const NEWEST: &str = "7.2";

/// The seconds that one of them may take.
pub const PATIENCE: u64 = 1800;

/// A file of `tests/applications`.
pub fn source(name: &str) -> PathBuf {
    workspace().join("tests/applications").join(name)
}

/// The folder for what the tests build.
pub fn products() -> PathBuf {
    let folder = target_folder().join("applications");
    fs::create_dir_all(&folder).unwrap();
    folder
}
