//! The two ways to install the command, each followed by a real set-up and first use.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rocdev_tests::{Outcome, cargo, target_folder};
use tempfile::TempDir;

use crate::repository::Repository;
use crate::user::User;

#[test]
fn cargo_install_gives_a_whole_product_that_outlasts_its_source() {
    let user = User::new();
    let (repository, root) = (Repository::new("command"), TempDir::new().unwrap());
    // `cargo install` would reuse our crates as it built them from another commit.
    let mut clean = repository.cargo(&["clean", "--release", "--workspace"]);
    Outcome::of(clean.current_dir(rocdev_tests::workspace())).succeeded();
    let mut cargo = repository.cargo(&["install", "--locked", "--git", &repository.url()]);
    Outcome::of(cargo.arg("rocdev-cli").arg("--root").arg(root.path())).succeeded();
    user.give(root.path(), "tools");
    drop((repository, root));

    set_up_with_an_interruption_and_a_rival(&user);
    compile_and_run(&user);
}

#[test]
fn the_archive_works_anywhere_and_builds_cmake_projects() {
    Outcome::of(&mut cargo(&["xtask", "dist"])).succeeded();
    let release = concat!("rocdev-", env!("CARGO_PKG_VERSION"), "-x86_64-linux");
    let user = User::new();
    user.give(target_folder().join(format!("{release}.tar.gz")), "download.tar.gz");
    // Through a link, as from ~/.local/bin, and with nothing writable.
    user.shell(&format!(
        "tar xf download.tar.gz && mv {release} 'moved here' && find moved* -type f -exec chmod a-w {{}} +
        mkdir -p tools/bin && ln -s '../../moved here/bin/rocdev' tools/bin
        rocdev setup"
    ));
    compile_and_run(&user);

    user.give("tests/projects", "projects");
    // The first that has the HIP language, and a recent one.
    for cmake in ["3.21.4", "4.5.1"] {
        user.shell(&format!("python3 -m pip install --quiet --target {cmake} cmake=={cmake}"));
        for project in ["hip-language", "find-package"] {
            let printed = user.shell(&format!(
                r#"PATH="$PWD/{cmake}/cmake/data/bin:$PATH" && cd projects/{project} && rm -rf build
                cmake -B build --toolchain "$(rocdev cmake-toolchain)" >&2
                cmake --build build >&2
                rocdev run -- build/app"#
            ));
            assert_eq!(printed, "42\n", "{project} with CMake {cmake}");
        }
    }
}

fn set_up_with_an_interruption_and_a_rival(user: &User) {
    let rocdev = user.path("tools/bin/rocdev");
    let start = || user.command(&rocdev).arg("setup").stderr(Stdio::null()).spawn().unwrap();
    let mut interrupted = start();
    while !has_begun_linking(&user.path(".cache/rocdev"))
        && interrupted.try_wait().unwrap().is_none()
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    interrupted.kill().unwrap();
    interrupted.wait().unwrap();
    let mut rival = start();
    user.shell("rocdev setup");
    assert!(rival.wait().unwrap().success());
}

fn has_begun_linking(cache: &Path) -> bool {
    let mut entries = fs::read_dir(cache).into_iter().flatten().flatten();
    entries.any(|entry| entry.path().join("lib").exists())
}

fn compile_and_run(user: &User) {
    assert_ne!(user.shell("id -u"), "0\n");
    user.give("xtask/demo.hip", "demo.hip");
    user.shell("rocdev cc demo.hip -o demo");
    // From a folder that the user cannot write.
    assert!(user.shell("cd / && rocdev info").contains("gfx"));
    assert!(user.shell("cd / && rocdev run -- ~/demo").contains("The GPU says"));
    // AMD's runtime cannot run a program with a space in its path.
    let on_amd = r#"copy=$(mktemp) && trap 'rm $copy' EXIT && install demo $copy
        rocdev run --runtime amd -- $copy"#;
    assert!(user.shell(on_amd).contains("The GPU says"));
}
