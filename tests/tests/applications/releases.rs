//! The command and the libraries beside each of Debian's releases of ROCm, with no set-up.

use std::collections::BTreeSet;
use std::process::Command;

use rocdev_tests::{Outcome, Tree, dist, workspace};

const RELEASES: [(&str, u32); 2] = [("6.4", 6), ("7.2", 7)];

fn printed(command: &mut Command) -> String {
    Outcome::of(command).succeeded().stdout
}

#[test]
fn no_function_of_amds_library_is_missing() {
    for (release, major) in RELEASES {
        let Some(tree) = Tree::with(release, &Tree::COMPILER) else { return };
        let exports = |folder: &str| {
            let mut nm = tree.command("nm");
            nm.args(["--dynamic", "--defined-only", "--format=just-symbols"]);
            let names = printed(nm.arg(format!("{folder}/libamdhip64.so.{major}")));
            BTreeSet::from_iter(names.lines().filter(|name| name.contains('@')).map(String::from))
        };
        let amds = exports("/usr/lib/x86_64-linux-gnu");
        let ours = exports(dist().join("lib").to_str().unwrap());
        assert!(amds.len() > 500);
        assert_eq!(Vec::from_iter(amds.difference(&ours)), [""; 0]);
        assert_eq!(ours.contains("hiprtcVersion@@hip_4.2"), major == 6);
    }
}

#[test]
fn the_command_builds_and_runs_with_the_distributions_rocm() {
    for (release, major) in RELEASES {
        let Some(tree) = Tree::with(release, &[&Tree::COMPILER[..], &["cmake", "make"]].concat())
        else {
            return;
        };
        let home = tempfile::tempdir().unwrap();
        let shell = |line: &str| {
            let mut shell = tree.command("env");
            shell.arg(format!("XDG_CACHE_HOME={}", home.path().display()));
            shell
                .arg(format!("PATH={}/bin:/usr/bin", dist().display()))
                .args(["sh", "-ec", line, "sh"]);
            printed(shell.arg(workspace().join("tests")).arg(home.path()))
        };
        assert!(shell("rocdev setup").contains(&format!("ROCm {release} is ready in /usr")));
        assert!(shell("rocdev info").contains("gfx90a"));
        assert!(
            shell("rocdev doctor --machine mi210")
                .contains(&format!("using ROCr {release} in /usr"))
        );

        shell(r#"rocdev cc "$1/programs/last-error.hip" -o "$2/program""#);
        assert!(shell(r#"readelf -d "$2/program""#).contains(&format!("libamdhip64.so.{major}")));
        assert_eq!(
            shell(r#"rocdev run "$2/program"; rocdev run --runtime amd "$2/program""#),
            "PASS\nPASS\n"
        );

        let project =
            "cmake_minimum_required(VERSION 3.21)\nproject(p HIP)\nadd_executable(p ${SOURCE})\n";
        std::fs::write(home.path().join("CMakeLists.txt"), project).unwrap();
        shell(
            r#"cd "$2"; cmake -B b --toolchain "$(rocdev cmake-toolchain)" "-DSOURCE=$1/programs/stencil.hip"; cmake --build b"#,
        );
        assert_eq!(shell(r#"rocdev run "$2/b/p""#), "PASS\n");
    }
}
