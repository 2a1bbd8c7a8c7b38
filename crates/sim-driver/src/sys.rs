//! Error numbers, and the system calls that the driver makes for itself.

use std::ffi::{CString, c_int, c_void};
use std::fs::File;
use std::os::fd::FromRawFd;
use std::sync::atomic::AtomicU32;
use std::{io, ptr};

/// Why a call failed, as the kernel would say it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

pub type Result<T = ()> = std::result::Result<T, Errno>;

pub const EINVAL: Errno = Errno(libc::EINVAL);
pub const ENOMEM: Errno = Errno(libc::ENOMEM);
pub const EFAULT: Errno = Errno(libc::EFAULT);
pub const ENOENT: Errno = Errno(libc::ENOENT);
pub const EBUSY: Errno = Errno(libc::EBUSY);

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

impl Errno {
    /// Stores the number in `errno`, and returns what the C function returns on failure.
    pub fn fail<T>(self, failure: T) -> T {
        // SAFETY: the location is this thread's own.
        unsafe { *libc::__errno_location() = self.0 };
        failure
    }
}

/// An empty file in memory.
pub fn memory_file(name: &str) -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(CString::new(name)?.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new.
        fd => Ok(unsafe { File::from_raw_fd(fd) }),
    }
}

/// `mmap`, past this library's own.
///
/// # Safety
/// As for `mmap`.
pub unsafe fn mmap(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    let [access, flags, fd] = [access, flags, fd].map(i64::from);
    // SAFETY: passed on to the caller.
    unsafe { libc::syscall(libc::SYS_mmap, at, len, access, flags, fd, offset) as *mut c_void }
}

/// `munmap`, past this library's own.
///
/// # Safety
/// As for `munmap`.
pub unsafe fn munmap(at: *mut c_void, len: usize) -> c_int {
    // SAFETY: passed on to the caller.
    unsafe { libc::syscall(libc::SYS_munmap, at, len) as c_int }
}

/// The monotonic clock, in nanoseconds.
pub fn monotonic_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Sleeps while `word` is `expected`, until a wake that shares a bit with `channels`, or until
/// `deadline` on the clock of [`monotonic_time`]. It may also return for no reason.
pub fn futex_wait(word: &AtomicU32, expected: u32, channels: u32, deadline: Option<u64>) {
    let deadline = deadline.map(|time| libc::timespec {
        tv_sec: (time / 1_000_000_000) as i64,
        tv_nsec: (time % 1_000_000_000) as i64,
    });
    let deadline = deadline.as_ref().map_or(ptr::null(), ptr::from_ref);
    let operation = libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word and the deadline outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word, operation, expected, deadline, 0, channels) };
}

/// Wakes every sleeper of `word` that shares a bit with `channels`.
pub fn futex_wake(word: &AtomicU32, channels: u32) {
    let operation = libc::FUTEX_WAKE_BITSET | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word, operation, c_int::MAX, 0, 0, channels) };
}
