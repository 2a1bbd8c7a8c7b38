//! The C library's calls that make a child and cut it off from the program.
//!
//! All but [`memory_file`] and [`fork_and_wait`] are for the child alone.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::{self, ExitStatusExt};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitStatus;
use std::time::Duration;
use std::{io, mem, ptr};

/// The signals by which a program crashes.
pub(super) const FAULTS: [(c_int, &str); 7] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGSYS, "SIGSYS"),
];

/// The child's descriptor of its report. It is fixed, so that signal handlers know it.
const REPORT: c_int = 3;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
    fn __fpurge(stream: *mut libc::FILE);
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// An empty file, with a descriptor above the standard three even if those are closed.
pub(super) fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"rocdev-compiler".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new.
        descriptor => unsafe { File::from_raw_fd(descriptor) }.try_clone(),
    }
}

/// Runs `child` in a copy of this process, and gives its status unless the program took that.
///
/// The child has every signal blocked but the faults: what a Ctrl-C means is up to the program.
pub(super) fn fork_and_wait(child: impl FnOnce()) -> io::Result<Option<ExitStatus>> {
    // SAFETY: the sets are whole. The child never returns to the program's code, and the C library
    // keeps its allocator usable there.
    let id = unsafe {
        let (mut blocked, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut blocked);
        for (fault, _) in FAULTS {
            libc::sigdelset(&mut blocked, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut before);
        let (id, error) = (libc::fork(), io::Error::last_os_error());
        if id == 0 {
            _ = panic::catch_unwind(AssertUnwindSafe(child));
            exit_at_once();
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        if id < 0 { Err(error) } else { Ok(id) }
    }?;
    let mut status = 0;
    // SAFETY: the call only writes the status.
    while unsafe { libc::waitpid(id, &mut status, 0) } != id {
        // `ECHILD` too comes only once the child has ended.
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return Ok(None);
        }
    }
    Ok(Some(ExitStatus::from_raw(status)))
}

pub(super) fn exit_at_once() -> ! {
    // SAFETY: it runs nothing.
    unsafe { libc::_exit(0) }
}

pub(super) fn die_with(parent: u32) {
    // SAFETY: no memory is involved.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    if process::parent_id() != parent {
        exit_at_once();
    }
}

pub(super) fn forbid_core_dump() {
    // SAFETY: the limit is whole.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
}

/// Closes the program's files, whose other ends may be waiting for that, and drops its unwritten
/// output. Standard input and output stay, and standard error becomes `errors`.
pub(super) fn keep_only(report: &File, errors: &File) {
    const FIRST: c_int = REPORT + 1;
    // SAFETY: the owners of the descriptors never run again in the child, and the streams are the
    // C library's own.
    unsafe {
        libc::dup2(errors.as_raw_fd(), libc::STDERR_FILENO);
        libc::dup2(report.as_raw_fd(), REPORT);
        if libc::syscall(libc::SYS_close_range, FIRST, c_uint::MAX, 0) != 0 {
            // Linux before 5.9. The limit may be a billion.
            for descriptor in FIRST..libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 14) as c_int {
                libc::syscall(libc::SYS_close, descriptor);
            }
        }
        __fpurge(stdout);
        __fpurge(stderr);
    }
}

/// Whether all of `bytes` were written. A signal handler may call it.
pub(super) fn write_report(mut offset: usize, mut bytes: &[u8]) -> bool {
    while !bytes.is_empty() {
        // SAFETY: the pointer and the length are a slice's.
        let count =
            unsafe { libc::pwrite(REPORT, bytes.as_ptr().cast(), bytes.len(), offset as _) };
        let Ok(count @ 1..) = usize::try_from(count) else { return false };
        (offset, bytes) = (offset + count, &bytes[count..]);
    }
    true
}

/// Gives the faults to `on_fault`, and takes every other signal from the program's handlers.
pub(super) fn replace_signal_handlers(on_fault: extern "C" fn(c_int)) {
    for signal in 1..=libc::SIGRTMAX() {
        let is_fault = FAULTS.iter().any(|fault| fault.0 == signal);
        let sa_sigaction = if is_fault { on_fault as libc::sighandler_t } else { libc::SIG_DFL };
        // SAFETY: zeros are an empty mask, and the handler has the type that these flags call for.
        unsafe {
            let action =
                libc::sigaction { sa_sigaction, sa_flags: libc::SA_ONSTACK, ..mem::zeroed() };
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// Lets this thread handle the overflow of its stack.
pub(super) fn use_signal_stack() {
    let stack = Box::leak(Box::<[u8]>::new_uninit_slice(256 << 10));
    let stack =
        libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: the memory is never freed or used for anything else.
    unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
}

/// Has `exit` call `handler` before any of the program's, and before it flushes any stream.
pub(super) fn preempt_exit_handlers(handler: extern "C" fn(c_int, *mut c_void)) {
    // SAFETY: the handler is a plain function.
    unsafe { on_exit(handler, ptr::null_mut()) };
}

/// The standard library's way takes a lock that any thread of the program may have held.
pub(super) fn set_variable(name: &CStr, value: &CStr) {
    // SAFETY: both are C strings, and the child's other thread does not read the environment.
    unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) };
}

/// Runs `other` in a new thread and `own` in this one, then ends the process. `own` is told whether
/// the thread started. The standard library's threads take locks of the program's as they start.
pub(super) fn run_beside<F: Fn() + Sync>(
    stack_size: usize,
    other: &F,
    own: impl FnOnce(bool),
) -> ! {
    extern "C" fn start<F: Fn()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: it is `other`, whose owner does not return.
        unsafe { (*body.cast::<F>())() };
        ptr::null_mut()
    }
    // SAFETY: the attributes are initialised before use, the stack is the thread's alone, and
    // `start` gets the type it expects.
    let is_started = new_stack(stack_size).is_some_and(|stack| unsafe {
        let (mut attributes, body) = (mem::zeroed(), ptr::from_ref(other).cast_mut().cast());
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstack(&mut attributes, stack, stack_size) == 0
            && libc::pthread_create(&mut 0, &attributes, start::<F>, body) == 0
    });
    own(is_started);
    exit_at_once()
}

/// The C library would reuse the stack of a thread of the parent's, where the inputs may lie.
fn new_stack(size: usize) -> Option<*mut c_void> {
    const GUARD: usize = 1 << 20;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
    // SAFETY: only the new mapping is changed.
    unsafe {
        let guard = libc::mmap(ptr::null_mut(), GUARD + size, libc::PROT_NONE, flags, -1, 0);
        let stack = (guard != libc::MAP_FAILED).then(|| guard.byte_add(GUARD))?;
        (libc::mprotect(stack, size, libc::PROT_READ | libc::PROT_WRITE) == 0).then_some(stack)
    }
}

pub(super) fn processor_time_of_other_threads() -> Duration {
    let [all, own] = [libc::CLOCK_PROCESS_CPUTIME_ID, libc::CLOCK_THREAD_CPUTIME_ID].map(|clock| {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only writes its answer.
        unsafe { libc::clock_gettime(clock, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    });
    all.saturating_sub(own)
}
