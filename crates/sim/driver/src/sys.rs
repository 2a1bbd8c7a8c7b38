//! Error numbers, and the system calls that the driver makes for itself.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::num::NonZero;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::thread::futex;
use rustix::time::{ClockId, Timespec, clock_gettime};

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
    Ok(memfd_create(name, MemfdFlags::CLOEXEC)?.into())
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

/// The reading of the monotonic clock.
pub fn monotonic_time() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// Sleeps while `word` is `expected`, until a wake that shares a bit with `channels`, or until
/// `deadline` on the clock of [`monotonic_time`]. It may also return for no reason.
pub fn futex_wait(word: &AtomicU32, expected: u32, channels: u32, deadline: Option<Duration>) {
    let deadline = deadline.and_then(|time| Timespec::try_from(time).ok());
    if let Some(channels) = NonZero::new(channels) {
        _ = futex::wait_bitset(word, futex::Flags::PRIVATE, expected, deadline.as_ref(), channels);
    }
}

/// Wakes every sleeper of `word` that shares a bit with `channels`.
pub fn futex_wake(word: &AtomicU32, channels: u32) {
    if let Some(channels) = NonZero::new(channels) {
        _ = futex::wake_bitset(word, futex::Flags::PRIVATE, c_int::MAX as u32, channels);
    }
}
