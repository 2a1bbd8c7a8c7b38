//! Runs the shell blocks of README.md and docs/. `docs/contributing.md` has the rules.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use rocdev_tests::{
    Outcome, debian_opencl, dist, python_packages, target_folder, toolchain, workspace,
};
use tempfile::TempDir;

/// Comes before each block.
const PRELUDE: &str = r#"
set -e -o pipefail
cargo() (
  cd "$CHECKOUT"
  case "$1 ${2-}" in
    install* | "xtask test" | "xtask bench") set -- "$@" --help ;;
  esac
  HOME=$REAL_HOME command cargo "$@"
)
"#;

#[test]
fn every_command_in_the_manual_works() {
    let docs = fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let (mut blocks_run, mut failures) = (0, String::new());
    for page in pages.chain([workspace().join("README.md")]) {
        let folder = reader_folder();
        for (kind, script) in shell_blocks(&fs::read_to_string(&page).unwrap()) {
            let expected = match kind.as_str() {
                "" => 0,
                "fails" => 1,
                "no-run" => continue,
                _ => {
                    panic!("{}: `sh {kind}` is not `sh`, `sh fails` or `sh no-run`", page.display())
                }
            };
            blocks_run += 1;
            // Only the last command of a block may be the one that fails.
            let (earlier, last) = script.trim_end().rsplit_once('\n').unwrap_or(("", &script));
            let checked = match expected {
                0 => script.clone(),
                _ => format!("{earlier}\nset +e\n{last}\ntest $? = {expected}"),
            };
            let outcome = Outcome::of(shell(folder.path()).arg(format!("{PRELUDE}{checked}")));
            if !outcome.status.success() {
                failures += &format!("\n{}:\n{script}{outcome}\n", page.display());
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
    assert!(blocks_run > 0);
}

/// Each block's text, after the word that follows its `sh`.
fn shell_blocks(page: &str) -> Vec<(String, String)> {
    let (mut lines, mut blocks) = (page.lines().map(str::trim_start), Vec::new());
    while let Some(opening) = lines.find_map(|line| line.strip_prefix("```")) {
        let inside = lines.by_ref().take_while(|line| !line.starts_with("```"));
        let script = inside.flat_map(|line| [line, "\n"]).collect();
        let (language, kind) = opening.split_once(' ').unwrap_or((opening, ""));
        if ["sh", "bash", "shell"].contains(&language) {
            blocks.push((kind.trim().into(), script));
        }
    }
    blocks
}

/// A new home folder, with the files that the manual takes to be the reader's own.
fn reader_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in fs::read_dir(workspace().join("tests/manual")).unwrap().flatten() {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    symlink(target_folder(), folder.path().join("target")).unwrap();
    folder
}

fn shell(folder: &Path) -> Command {
    let [clinfo, loader] = debian_opencl();
    let cmake = python_packages(&["cmake==4.5.1"]).join("cmake/data/bin");
    let path = env::var_os("PATH").unwrap();
    let path = [dist().join("bin"), cmake, clinfo].into_iter().chain(env::split_paths(&path));
    let mut shell = Command::new("timeout");
    shell.args(["1800", "bash", "-c"]).current_dir(folder).stdin(Stdio::null());
    shell.env("PATH", env::join_paths(path).unwrap()).env("LD_LIBRARY_PATH", loader);
    shell.env("CHECKOUT", workspace()).env("ROCM_PATH", toolchain().root());
    shell.env("REAL_HOME", env::home_dir().unwrap()).env("HOME", folder);
    for name in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
        shell.env_remove(name);
    }
    shell
}
