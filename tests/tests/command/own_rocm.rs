//! Programs that have a ROCm of their own, which may be of a version that rocdev cannot serve.

use std::path::{Path, PathBuf};
use std::process::Command;

use rocdev_tests::{Outcome, toolchain};
use tempfile::TempDir;

use crate::support::{assert_refused, install, rocdev, write};

/// Opens each argument, and then prints `ROCM_PATH` and whether its own comgr is loaded.
const PROGRAM: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(int count, char** names) {
  for (int i = 1; i < count; i++)
    if (!dlopen(names[i], RTLD_NOW | RTLD_GLOBAL)) return 3;
  const char* path = getenv("ROCM_PATH");
  printf("%s%s", path ? path : "unset", dlsym(RTLD_DEFAULT, "stand_in") ? ", own library" : "");
}"#;

/// A folder of stand-ins for ROCm's libraries, and of programs that have it as their run path.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        write(&folder.path("program.c"), PROGRAM);
        write(&folder.path("library.c"), "int stand_in;");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn build(&self, name: &str, arguments: &[&str]) -> PathBuf {
        let mut cc = Command::new("cc");
        cc.current_dir(&self.0).args(["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-o", name]);
        Outcome::of(cc.args(arguments)).succeeded();
        self.path(name)
    }

    fn library(&self, name: &str, soname: &str) -> PathBuf {
        self.build(name, &["library.c", "-shared", &format!("-Wl,-soname,{soname}")])
    }
}

/// `rocdev run` through a shell, so that the command cannot look at the program.
fn run(line: &[&Path]) -> Command {
    let mut run = rocdev(&["run", "sh", "-c", "\"$@\"", "sh"]);
    run.args(line).env_remove("ROCM_PATH");
    run
}

fn printed(command: &mut Command) -> String {
    Outcome::of(command).succeeded().stdout
}

/// The pinned toolchain's folder, if that is all that this machine has.
fn only_pinned() -> Option<String> {
    let pinned = toolchain().root().to_str().unwrap();
    let is_lent = printed(&mut run(&["env".as_ref()])).contains(&format!("ROCM_PATH={pinned}\n"));
    let has_own = ["/opt/rocm", "/usr/bin/hipcc"].iter().any(|path| Path::new(path).exists());
    if has_own || !toolchain().root().join(".complete").exists() {
        rocdev_tests::skip("this machine has a ROCm");
        return None;
    }
    assert!(is_lent);
    Some(pinned.into())
}

#[test]
fn another_version_of_hip_is_refused_however_it_is_asked_for() {
    let folder = Folder::new();
    let opener = folder.build("opener", &["program.c"]);
    for version in [5, 7] {
        let name = format!("libamdhip64.so.{version}");
        let message = format!("which is HIP {version} (ROCm {version}), but rocdev supports only");
        let file = folder.library(&name, &name);
        let link = format!("-l:{name}");
        let direct = folder.build("direct", &["program.c", &link]);
        folder.build("libblas.so", &["library.c", "-shared", &link]);
        let indirect = folder.build("indirect", &["program.c", "-lblas"]);
        // As in a wheel, the file's name has no version.
        let bare = folder.library("libamdhip64.so", &name);
        let opened = [name.as_ref(), &*file, &*bare, "libamdhip64.so".as_ref()];
        let lines = opened.map(|library| vec![&*opener, library]);
        for line in lines.into_iter().chain([vec![&*direct], vec![&*indirect]]) {
            assert!(printed(Command::new(line[0]).args(&line[1..])).ends_with("own library"));
            assert_refused(run(&line).env("ROCM_PATH", toolchain().root()), &message);
        }
    }
}

#[test]
fn rocm_path_is_set_only_for_a_program_with_no_rocm() {
    let Some(pinned) = only_pinned() else { return };
    let folder = Folder::new();
    let opener = folder.build("opener", &["program.c"]);
    assert_eq!(printed(&mut run(&[&opener, "libamdhip64.so".as_ref()])), pinned);
    assert_eq!(printed(&mut run(&[&opener, &toolchain().amd_hip_library()])), pinned);

    // Its HIP is replaced, and its compiler is not.
    folder.library("libamdhip64.so.6", "libamdhip64.so.6");
    let linked = folder.build("linked", &["program.c", "-l:libamdhip64.so.6"]);
    assert_eq!(printed(&mut run(&[&linked])), "unset");
    let comgr = folder.library("libamd_comgr.so", "libamd_comgr.so.3");
    assert_eq!(printed(&mut run(&[&opener, &comgr])), "unset, own library");
    // The user's own choice is never taken away.
    assert_eq!(printed(run(&[&linked]).env("ROCM_PATH", &pinned)), pinned);

    let hipcc = folder.path("bin/hipcc");
    install(&opener, &hipcc);
    assert_eq!(printed(&mut run(&[&hipcc])), "unset");
    let path = format!("{}:/usr/bin:/bin", folder.path("bin").display());
    assert_eq!(printed(run(&[&opener]).env("PATH", path)), "unset");

    write(&folder.path("seven/.info/version"), "7.2.4\n");
    let seven = folder.path("seven");
    assert_eq!(printed(run(&[&opener]).env("ROCM_PATH", &seven)), seven.to_str().unwrap());
}
