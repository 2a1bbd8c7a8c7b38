//! A compiler that crashes or never ends fails the build and leaves the program as it was.

use std::ffi::c_int;
use std::path::Path;
use std::process::{self, Command};
use std::{env, fs, thread};

use rocdev_compiler::{Error, File, Job, Language, name_expression_marker};

const TIMEOUT: &str = "ROCDEV_COMPILE_TIMEOUT";
const CRASH: &str = "#pragma clang __debug crash\n";
const FATAL_ERROR: &str = "#pragma clang __debug llvm_fatal_error\n";
const OVERFLOW: &str = "#pragma clang __debug overflow_stack\n";

/// Whether this is a process of the calling test's own. If not, runs the test in one, and checks
/// that it leaves no file and prints `<once>` as often as it says.
fn is_alone(variables: &[(&str, &str)], printed: usize) -> bool {
    if env::var_os("IS_ALONE").is_some() {
        return true;
    }
    let test = thread::current().name().unwrap().to_owned();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &test]).current_dir(&folder).envs(variables.iter().copied());
    let output = command.env("IS_ALONE", "1").env("TMPDIR", &folder).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{output:?}");
    assert_eq!(text.matches("<once>").count(), printed, "{text}");
    fs::remove_dir(folder).expect("files are left");
    false
}

fn assert_builds() {
    let source = File::source("zero.cl", "kernel void zero(global int* p) { *p = 0; }");
    let mut job = Job::new("gfx90a", Vec::new());
    let bitcode = job.compile(Language::OpenCl12, &[source]).unwrap();
    assert!(job.link(&[File::bitcode("zero.bc", bitcode)]).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(job.log(), "");
}

/// Checks the log in both languages, and that the next build is good.
fn assert_fails(source: &str, expected: &[&str]) {
    for language in [Language::OpenCl12, Language::Hip] {
        let mut job = Job::new("gfx90a", vec!["-nogpuinc".into()]);
        assert_eq!(job.compile(language, &[File::source("bad", source)]), Err(Error::Build));
        for text in expected {
            assert!(job.log().contains(text), "no {text:?} in {:?}", job.log());
        }
    }
    assert_builds();
}

#[test]
fn a_crash_names_its_signal_and_leaves_no_files() {
    if is_alone(&[], 0) {
        assert_fails(CRASH, &["error: the compiler crashed with SIGILL\n"]);
    }
}

#[test]
fn a_fatal_error_keeps_what_llvm_said() {
    assert_fails(FATAL_ERROR, &["LLVM ERROR: #pragma clang __debug", "crashed with SIGABRT"]);
}

#[test]
fn a_stack_overflow_is_a_crash() {
    assert_fails(&format!("int a = {}1;", "!".repeat(1 << 20)), &["crashed with SIGSEGV"]);
}

#[test]
fn an_endless_compilation_meets_the_limit() {
    if is_alone(&[(TIMEOUT, "1")], 0) {
        // Each level includes the file twice.
        let source = "#if __INCLUDE_LEVEL__ < 60\n#include __FILE__\n#include __FILE__\n#endif\n";
        assert_fails(source, &["after 1 s of processor time", TIMEOUT]);
        // Depending on how clang was optimised, this is a loop or a recursion.
        assert_fails(OVERFLOW, &["error: the compiler"]);
    }
}

#[test]
fn a_compilation_that_waits_for_ever_meets_the_limit() {
    if is_alone(&[(TIMEOUT, "1")], 0) {
        assert!(Command::new("mkfifo").arg("silent").status().unwrap().success());
        let source = format!("#include {:?}\n", env::current_dir().unwrap().join("silent"));
        assert_fails(&source, &["without progress", TIMEOUT]);
        fs::remove_file("silent").unwrap();
    }
}

#[test]
fn a_limit_of_zero_is_none() {
    if is_alone(&[(TIMEOUT, "0")], 0) {
        assert_builds();
    }
}

#[test]
fn ordinary_errors_keep_their_type_and_diagnostics() {
    assert_fails("int a = b;", &["undeclared identifier 'b'"]);
    let outcome = Job::new("gfx1", Vec::new()).build_hip(&[File::source("a", "")]);
    assert_eq!(outcome, Err(Error::UnknownTarget("gfx1".into())));
}

#[test]
fn name_expressions_are_resolved() {
    let mut source = String::from("template <class T> __global__ void k() {}");
    source += &(name_expression_marker(0, "k<int>") + &name_expression_marker(1, "k<char>"));
    let files = [File::source("k.hip", source), File::hip_runtime_header().unwrap()];
    let options = rocdev_compiler::HIP_RUNTIME_OPTIONS.iter().map(|&it| it.into()).collect();
    let bitcode = Job::new("gfx90a", options).compile(Language::Hip, &files).unwrap();
    let symbols = File::bitcode("k.bc", bitcode).symbols_of(&[c"k<int>", c"k<char>"]).unwrap();
    assert_eq!(symbols, [c"_Z1kIiEvv", c"_Z1kIcEvv"].map(ToOwned::to_owned));
}

#[test]
fn threads_with_small_stacks_build_and_crash_at_once() {
    if is_alone(&[], 0) {
        let threads = [CRASH, FATAL_ERROR].repeat(3).into_iter().map(|source| {
            let thread = thread::Builder::new().stack_size(64 << 10);
            thread.spawn(|| assert_fails(source, &["error: the compiler"])).unwrap()
        });
        Vec::from_iter(threads).into_iter().for_each(|thread| thread.join().unwrap());
    }
}

#[test]
fn the_cause_is_known_to_a_program_that_ignores_its_children() {
    if is_alone(&[], 0) {
        // SAFETY: no handler is involved.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        assert_fails(CRASH, &["crashed with SIGILL"]);
    }
}

#[test]
fn the_programs_handlers_and_buffers_stay_out_of_the_child() {
    extern "C" fn at_exit() {
        // SAFETY: the text is that long.
        unsafe { libc::write(libc::STDOUT_FILENO, c"<once>".as_ptr().cast(), 6) };
    }
    extern "C" fn on_signal(_: c_int) {
        at_exit();
    }
    if is_alone(&[], 2) {
        // SAFETY: the handlers only write, and the format has no conversions.
        unsafe {
            libc::atexit(at_exit);
            libc::signal(libc::SIGILL, on_signal as extern "C" fn(c_int) as libc::sighandler_t);
            libc::printf(c"<once>".as_ptr());
        }
        assert_fails(CRASH, &["crashed with SIGILL"]);
        // LLVM calls `exit` once it has dealt with this option.
        let mut job = Job::new("gfx90a", vec!["-mllvm".into(), "-version".into()]);
        assert_eq!(job.compile(Language::OpenCl12, &[File::source("a", "")]), Err(Error::Build));
        assert!(job.log().contains("the compiler exited with status 0"), "{}", job.log());
    }
}
