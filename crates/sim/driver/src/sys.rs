//! Error numbers, and the system calls that the driver makes for itself.

use std::ffi::{CString, OsString, c_int, c_void};
use std::fs::File;
use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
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

impl From<rustix::io::Errno> for Errno {
    fn from(error: rustix::io::Errno) -> Self {
        Self(error.raw_os_error())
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

/// A new, empty folder whose path is `template` with its last six letters replaced.
pub fn temporary_folder(template: PathBuf) -> io::Result<PathBuf> {
    let mut path = CString::new(template.into_os_string().into_vec())?.into_bytes_with_nul();
    // SAFETY: the string is writable.
    if unsafe { libc::mkdtemp(path.as_mut_ptr().cast()) }.is_null() {
        return Err(io::Error::last_os_error());
    }
    path.pop();
    Ok(OsString::from_vec(path).into())
}

/// Sets or clears a lock that belongs to the open file, not to the process.
pub fn set_lock(file: &File, kind: c_int, range: &Range<u64>) -> io::Result<()> {
    lock_call(file, libc::F_OFD_SETLK, kind, range).map(drop)
}

/// The range of one of the locks that others hold within `range`.
pub fn any_lock_within(file: &File, range: &Range<u64>) -> Option<Range<u64>> {
    let lock = lock_call(file, libc::F_OFD_GETLK, libc::F_WRLCK, range).ok()?;
    let end = if lock.l_len == 0 { i64::MAX } else { lock.l_start.saturating_add(lock.l_len) };
    (lock.l_type != libc::F_UNLCK as i16).then_some(lock.l_start as u64..end as u64)
}

fn lock_call(
    file: &File,
    command: c_int,
    kind: c_int,
    range: &Range<u64>,
) -> io::Result<libc::flock> {
    let mut lock = libc::flock {
        l_type: kind as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: range.start as i64,
        l_len: (range.end - range.start) as i64,
        l_pid: 0,
    };
    // SAFETY: the lock outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } {
        0 => Ok(lock),
        _ => Err(io::Error::last_os_error()),
    }
}

/// `mmap`, past this library's own.
///
/// # Safety
/// As for `mmap`.
pub unsafe extern "C" fn mmap(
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
pub unsafe extern "C" fn munmap(at: *mut c_void, len: usize) -> c_int {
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
