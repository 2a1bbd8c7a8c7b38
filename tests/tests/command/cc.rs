//! `rocdev cc`.

use std::fs;

use rocdev_tests::{Outcome, machine};
use tempfile::TempDir;

use crate::support::{assert_refused, rocdev, write};

const LIBRARY: &str = r#"
#include <hip/hip_runtime.h>
__global__ void scale(int* p) { *p *= FACTOR; }
int scaled(int value) {
  int* p;
  if (hipMalloc(&p, 4) || hipMemcpy(p, &value, 4, hipMemcpyHostToDevice)) return -1;
  scale<<<1, 1>>>(p);
  return hipMemcpy(&value, p, 4, hipMemcpyDeviceToHost) ? -1 : value;
}
"#;

const MAIN: &str = r#"
#include <cstdio>
int scaled(int);
extern "C" int six(void);
int main() { printf("%d", scaled(six())); }
"#;

/// Valid as C only.
const PLAIN_C: &str = "int six(void) { int class = 6; return class; }\n";

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let folder = TempDir::with_prefix("project,v2-").unwrap();
        for (name, text) in [("scale.hip", LIBRARY), ("main.cpp", MAIN), ("six.c", PLAIN_C)] {
            write(&folder.path().join(name), text);
        }
        Self(folder)
    }

    #[track_caller]
    fn cc(&self, line: &str) {
        let mut cc = rocdev(&["cc"]);
        let outcome = Outcome::of(cc.args(line.split(' ')).current_dir(&self.0)).succeeded();
        assert_eq!(outcome.stderr, "", "`{line}` drew warnings");
    }

    #[track_caller]
    fn assert_prints(&self, expected: &str) {
        for runtime in ["rocdev", "amd"] {
            let run = machine("mi210").options(["--runtime", runtime]);
            assert_eq!(run.program(self.0.path().join("app"), &[]).succeeded().stdout, expected);
        }
    }
}

#[test]
fn several_files_in_several_languages_make_one_program() {
    let project = Project::new();
    project.cc("-D FACTOR=7 main.cpp scale.hip six.c -o app");
    project.assert_prints("42");
}

#[test]
fn objects_and_shared_libraries_link() {
    let project = Project::new();
    project.cc("-c -g -O0 main.cpp");
    project.cc("-c six.c -o six.o");
    project.cc("-shared scale.hip -DFACTOR=2 -o libscale.so");
    project.cc("main.o six.o -L . -lscale -Wl,-rpath,$ORIGIN -o app");
    project.assert_prints("12");
}

#[test]
fn paths_may_have_spaces() {
    let project = Project::new();
    let app = project.0.path().join("my app");
    let mut cc = rocdev(&["cc", "-DFACTOR=3", "main.cpp", "scale.hip", "six.c", "-o"]);
    Outcome::of(cc.arg(&app).current_dir(&project.0)).succeeded();
    assert_eq!(machine("mi210").program(app, &[]).succeeded().stdout, "18");
}

#[test]
fn the_target_is_gfx90a_unless_one_is_given() {
    if rocdev_tests::has_gpu() {
        return rocdev_tests::skip("this machine's GPU is the default");
    }
    let project = Project::new();
    for (flag, target, other) in
        [("-O1", "gfx90a", "gfx942"), ("--offload-arch=gfx942", "gfx942", "gfx90a")]
    {
        project.cc(&format!("--genco scale.hip -DFACTOR=2 {flag} -o bundle"));
        let bundle = fs::read(project.0.path().join("bundle")).unwrap();
        let bundle = String::from_utf8_lossy(&bundle);
        assert!(bundle.starts_with("__CLANG_OFFLOAD_BUNDLE__"));
        assert!(bundle.contains(target) && !bundle.contains(other));
    }
}

#[test]
fn clangs_complaints_and_status_come_through() {
    let project = Project::new();
    assert_refused(rocdev(&["cc", "scale.hip"]).current_dir(&project.0), "scale.hip:3:");
    assert_refused(rocdev(&["cc", "absent.hip"]).current_dir(&project.0), "absent.hip");
}

#[test]
fn a_machine_chooses_the_targets_wherever_it_is_named() {
    let project = Project::new();
    let app = project.0.path().join("app");
    for (flags, name) in
        [("--machine rx7900xtx main.cpp", "rx7900xtx"), ("main.cpp --machine=RX9070XT", "rx9070xt")]
    {
        project.cc(&format!("{flags} -DFACTOR=7 scale.hip six.c -o app"));
        assert_eq!(machine(name).program(&app, &[]).succeeded().stdout, "42");
    }
    let stderr = machine("strix-halo").program(&app, &[]).stderr;
    let advice =
        "no code for gfx1151: the image has code for gfx1201; build it with --offload-arch=gfx1151";
    assert!(stderr.contains(advice), "{stderr}");
    assert_refused(&mut rocdev(&["cc", "main.cpp", "--machine"]), "--machine needs a name");
}
