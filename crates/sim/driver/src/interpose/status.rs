//! Asking about the machine's files: `stat`, `access` and extended attributes.

use std::ffi::{c_char, c_int, c_uint, c_void};

use libc::AT_EMPTY_PATH;
use sim_machine::sysfs::Entry;

use super::route::{At, HERE, LINK, route, routed};
use super::{call_next, device};
use crate::files::Node;
use crate::sys::{EFAULT, Errno, Result};

/// On 64-bit Linux, `stat64` is the same.
type Status = *mut libc::stat;

routed! {
    stat | stat64: (path: *const c_char, out: Status) -> c_int,
        (HERE, path, 0) => |node| answer(out, node.stat());
    lstat | lstat64: (path: *const c_char, out: Status) -> c_int,
        (HERE, path, LINK) => |node| answer(out, node.stat());
    fstatat | fstatat64: (folder: c_int, path: *const c_char, out: Status, flags: c_int) -> c_int,
        (folder, path, flags) => |node| answer(out, node.stat());
    statx: (folder: c_int, path: *const c_char, flags: c_int, mask: c_uint, out: *mut libc::statx)
        -> c_int, (folder, path, flags) => |node| answer(out, node.statx());
    access | eaccess | euidaccess: (path: *const c_char, wanted: c_int) -> c_int,
        (HERE, path, 0) => |node| node.check_access(wanted).map(|()| 0);
    faccessat: (folder: c_int, path: *const c_char, wanted: c_int, flags: c_int) -> c_int,
        (folder, path, flags) => |node| node.check_access(wanted).map(|()| 0);
    getxattr: (path: *const c_char, name: *const c_char, out: *mut c_void, size: usize) -> isize,
        (HERE, path, 0) => |_| Err(Errno(libc::ENODATA));
    lgetxattr: (path: *const c_char, name: *const c_char, out: *mut c_void, size: usize) -> isize,
        (HERE, path, LINK) => |_| Err(Errno(libc::ENODATA));
    listxattr: (path: *const c_char, out: *mut c_char, size: usize) -> isize,
        (HERE, path, 0) => |_| Ok(0);
    llistxattr: (path: *const c_char, out: *mut c_char, size: usize) -> isize,
        (HERE, path, LINK) => |_| Ok(0);
}

/// # Safety
/// `out` is null or writable.
unsafe fn answer<T>(out: *mut T, status: T) -> Result<c_int> {
    // SAFETY: passed on to the caller.
    (!out.is_null()).then(|| unsafe { out.write(status) }).map(|()| 0).ok_or(EFAULT)
}

/// Corrects what the kernel has said of `fd` with the result `result`, if that is one of our files.
///
/// # Safety
/// `out` is what the kernel has written to.
unsafe fn correct(fd: c_int, out: Status, result: c_int) -> c_int {
    // SAFETY: passed on to the caller.
    unsafe {
        // Ours have all been deleted, and few others have.
        if result != 0 || (*out).st_nlink != 0 {
            return result;
        }
        match device::device_of(fd) {
            Some(device) => {
                let own = Node { path: String::new(), entry: Entry::Device(device) }.stat();
                ((*out).st_mode, (*out).st_rdev, (*out).st_size) = (own.st_mode, own.st_rdev, 0);
                0
            }
            None => route(At(fd, c"".as_ptr(), AT_EMPTY_PATH), |it| answer(out, it.stat()), |_| 0),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstat(fd: c_int, out: Status) -> c_int {
    // SAFETY: the arguments are those of the C function.
    unsafe { correct(fd, out, call_next!(fstat(fd: c_int, out: Status) -> c_int)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstat64(fd: c_int, out: Status) -> c_int {
    // SAFETY: the arguments are those of the C function.
    unsafe { correct(fd, out, call_next!(fstat64(fd: c_int, out: Status) -> c_int)) }
}

/// Defines what programs built against a glibc before 2.33 call. A later glibc hides its own from
/// `dlsym`, so these make the system call themselves.
macro_rules! with_version {
    ($($($name:ident)|+: $arguments:tt => $body:expr;)*) => {
        $($(with_version!(@one $name $arguments $body);)+)*
    };
    (@one $name:ident ($($argument:ident: $type:ty),*) $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(_version: c_int, $($argument: $type),*) -> c_int {
            // SAFETY: the arguments are those of the C function.
            unsafe { $body }
        }
    };
}

with_version! {
    __xstat | __xstat64: (path: *const c_char, out: Status) => direct(At(HERE, path, 0), out);
    __lxstat | __lxstat64: (path: *const c_char, out: Status) => direct(At(HERE, path, LINK), out);
    __fxstatat | __fxstatat64: (folder: c_int, path: *const c_char, out: Status, flags: c_int) =>
        direct(At(folder, path, flags), out);
    __fxstat | __fxstat64: (fd: c_int, out: Status) =>
        correct(fd, out, libc::syscall(libc::SYS_fstat, fd, out) as c_int);
}

/// # Safety
/// As for `fstatat`.
unsafe fn direct(at @ At(folder, _, flags): At, out: Status) -> c_int {
    // SAFETY: passed on to the caller.
    unsafe {
        let host = |path: *const c_char| {
            libc::syscall(libc::SYS_newfstatat, folder, path, out, flags) as c_int
        };
        route(at, |node| answer(out, node.stat()), host)
    }
}
