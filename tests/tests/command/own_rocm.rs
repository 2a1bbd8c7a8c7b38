//! Programs that have a ROCm of their own, which may be of a version that rocdev cannot serve.

use std::path::{Path, PathBuf};
use std::process::Command;

use hip_sys::HIPRTC_ERROR_COMPILATION;
use rocdev_tests::{Outcome, code_object, machine, toolchain};
use tempfile::TempDir;

use crate::support::{assert_refused, install, rocdev, write};

const ROCR: &str = "libhsa-runtime64.so.1";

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
    for version in [5, 8] {
        let name = format!("libamdhip64.so.{version}");
        let message = format!("that is HIP {version}, and rocdev supports only HIP 6 and 7");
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

/// Prints HIP's version, its status, and the files of ROCr that are loaded after further arguments.
const LOADED: &str = r#"
import ctypes, sys
hip, version = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
hip.hipRuntimeGetVersion(ctypes.byref(version))
print(version.value // 10**7, hip.hipInit(0))
for library in sys.argv[2:]:
    ctypes.CDLL(library)
print(*sorted({line.split()[-1] for line in open("/proc/self/maps") if "libhsa-runtime" in line}))
"#;

#[test]
fn a_wheel_gets_its_own_version_of_hip_and_its_own_rocr_once() {
    for major in [6, 7] {
        let wheel = Folder::new();
        let hip = wheel.library("libamdhip64.so", &format!("libamdhip64.so.{major}"));
        let (rocr, usual) = (wheel.path("libhsa-runtime64.so"), toolchain().libraries().join(ROCR));
        std::fs::copy(&usual, &rocr).unwrap();
        // As in a wheel, what it needs lies beside it.
        for entry in toolchain().libraries().read_dir().unwrap().flatten() {
            if !entry.file_name().to_string_lossy().starts_with("libhsa-runtime") {
                _ = std::os::unix::fs::symlink(
                    entry.path(),
                    wheel.0.path().join(entry.file_name()),
                );
            }
        }
        let arguments = ["-c", LOADED, hip.to_str().unwrap(), usual.to_str().unwrap()];
        let run = machine("mi210").env("AMD_LOG_LEVEL", "3");
        let outcome = run.program("python3", &arguments).succeeded();
        let rocr = rocr.canonicalize().unwrap();
        assert_eq!(outcome.stdout, format!("{major} 0\n{}\n", rocr.display()));
        let why = format!("{}: the one that the program's HIP would have loaded", rocr.display());
        assert!(outcome.stderr.contains(&why), "{outcome}");
    }
}

/// Prints the status of compiling what crashes the compiler, or that the library is a stand-in.
const CRASH: &str = r##"
import ctypes, sys
rtc, program = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
if hasattr(rtc, "stand_in"):
    sys.exit(print("own"))
rtc.hiprtcCreateProgram(ctypes.byref(program), b"#pragma clang __debug crash\n", None, 0, None, None)
print(rtc.hiprtcCompileProgram(program, 0, None))
print(*{line.split("/")[-1].strip() for line in open("/proc/self/maps") if "libamdhip64" in line})
"##;

#[test]
fn hiprtc_is_replaced_wherever_its_header_is_found() {
    let compile_with = |hiprtc: &Path| {
        let arguments = ["-c", CRASH, hiprtc.to_str().unwrap()];
        machine("mi210").program("python3", &arguments).succeeded().stdout
    };
    let failed_in = |major| format!("{HIPRTC_ERROR_COMPILATION}\nlibamdhip64.so.{major}\n");
    assert_eq!(compile_with("libhiprtc.so".as_ref()), failed_in(toolchain().hip_major()));

    let wheel = Folder::new();
    let own = wheel.library("libhiprtc.so", "libhiprtc.so.7");
    assert_eq!(compile_with(&own), "own\n");
    let header = toolchain().libraries().join("libhiprtc-builtins.so");
    std::os::unix::fs::symlink(header, wheel.path("libhiprtc-builtins.so.7")).unwrap();
    assert_eq!(compile_with(&own), failed_in(7));
}

#[test]
fn two_versions_of_hip_in_one_process_are_refused() {
    let opener = Folder::new();
    let line = [
        &*opener.build("opener", &["program.c"]),
        "libamdhip64.so.7".as_ref(),
        "libamdhip64.so.6".as_ref(),
    ];
    assert_refused(&mut run(&line), "that is HIP 6, and the process has HIP 7 already");
}

/// Stands in for ROCm's reader of archives: the "description" is the path of a code object.
const KPACK: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int kpack_cache_create(void** cache) { return *cache = "cache", 0; }
int kpack_discover_binary_path(const void* at, char* path, size_t size, size_t* offset) { return strcpy(path, "/lib/x.so"), 0; }
void kpack_free_code_object(void* code) { free(code); }
int kpack_load_code_object(void* cache, const char* file, const char* path, unsigned index,
                           const char** targets, size_t count, void** code, size_t* size) {
  if (strcmp(cache, "cache") || strcmp(path, "/lib/x.so") || index != 3) return 1;
  if (!strstr(targets[0], "amdgcn-amd-amdhsa--gfx90a:")) return 2;
  *size = fread(*code = malloc(1 << 20), 1, 1 << 20, fopen(file, "rb"));
  return 0;
}"#;

const REGISTER_PACKED: &str = r#"
import ctypes, struct, sys
hip, description = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(sys.argv[2].encode())
hip.__hipRegisterFatBinary.restype = ctypes.c_void_p
for index, symbol in (3, 1000), (4, 2000):
    binary = hip.__hipRegisterFatBinary(struct.pack("<4sIQQ", b"HIPK", 1, ctypes.addressof(description), index))
    hip.__hipRegisterFunction(ctypes.c_void_p(binary), ctypes.c_void_p(symbol), b"packed", b"packed")
    print(hip.hipGetFuncBySymbol(ctypes.byref(ctypes.c_void_p()), ctypes.c_void_p(symbol)))
"#;

#[test]
fn code_in_a_kpack_archive_comes_from_the_reader_beside_the_programs_hip() {
    rocdev_tests::needs_simulator("gfx90a");
    let wheel = Folder::new();
    let hip = wheel.library("libamdhip64.so.7", "libamdhip64.so.7");
    write(&wheel.path("kpack.c"), KPACK);
    wheel.build("librocm_kpack.so.0", &["kpack.c", "-shared", "-fPIC"]);
    let code = wheel.path("code");
    std::fs::write(&code, code_object(r#"extern "C" __global__ void packed() {}"#, &[])).unwrap();
    let arguments = ["-c", REGISTER_PACKED, hip.to_str().unwrap(), code.to_str().unwrap()];
    assert_eq!(machine("mi210").program("python3", &arguments).succeeded().stdout, "0\n209\n");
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
