//! Other people's programs, unpacked once in `target/clients`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Outcome, target_folder};

/// A folder for `PYTHONPATH` that has these packages from PyPI. Panics if pip fails.
pub fn python_packages(requirements: &[&str]) -> PathBuf {
    unpacked(requirements, |folder| {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--target"]).arg(folder);
        Outcome::of(pip.args(requirements)).succeeded();
    })
}

/// Debian's clinfo and OpenCL loader: the folders of the command and of the library.
pub fn debian_opencl() -> [PathBuf; 2] {
    let names = ["clinfo", "ocl-icd-libopencl1"];
    let folder = unpacked(&names, |folder| {
        let script = r#"apt-get download "$@"; for it in *.deb; do dpkg --extract $it .; done"#;
        let mut shell = Command::new("sh");
        Outcome::of(shell.args(["-ec", script, "sh"]).args(names).current_dir(folder)).succeeded();
    });
    ["usr/bin", "usr/lib/x86_64-linux-gnu"].map(|part| folder.join(part))
}

/// A folder that `fill` has filled, in this run or an earlier one.
fn unpacked(names: &[&str], fill: impl FnOnce(&Path)) -> PathBuf {
    let folder = target_folder().join("clients").join(names.join("+"));
    if !folder.exists() {
        let partial = tempfile::tempdir_in(target_folder()).unwrap();
        fill(partial.path());
        fs::create_dir_all(folder.parent().unwrap()).unwrap();
        // Another test may have got there first.
        assert!(fs::rename(&partial, &folder).is_ok() || folder.exists());
    }
    folder
}
