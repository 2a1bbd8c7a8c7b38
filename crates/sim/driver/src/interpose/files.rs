//! Opening the driver's files, and its ioctls.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::{mem, ptr};

use libc::FILE;
use parking_lot::Mutex;

use super::{call_next, enter, system_path};
use crate::driver::Driver;
use crate::sys::{ENOENT, Result};
use crate::topology::Topology;

/// The GPU of each descriptor that was last opened as a render node.
static RENDER_NODES: Mutex<BTreeMap<c_int, usize>> = Mutex::new(BTreeMap::new());
/// The descriptor on which the driver last had an ioctl.
static LAST_DEVICE_FD: AtomicI32 = AtomicI32::new(-1);

/// Opens `path` if it is one of the driver's.
///
/// # Safety
/// `path` is null or a C string.
unsafe fn open_ours(path: *const c_char) -> Option<Result<File>> {
    // SAFETY: passed on to the caller.
    let path = unsafe { system_path(path) }?;
    if path == "/dev/kfd" {
        super::signals::catch_page_faults();
        Some(enter(|| Ok(Driver::start()?.memory.file().try_clone()?)))
    } else if let Some(minor) = path.strip_prefix("/dev/dri/renderD") {
        Some(enter(|| open_render_node(minor.parse().map_err(|_| ENOENT)?)))
    } else if let Some(relative) = Topology::relative(path) {
        Some(enter(|| Driver::start()?.topology.open(relative)))
    } else {
        // ROCr would add a real NPU to the simulated machine.
        path.starts_with("/dev/accel/").then_some(Err(ENOENT))
    }
}

pub(super) fn open_render_node(minor: u32) -> Result<File> {
    let driver = Driver::start()?;
    let gpu =
        driver.device.gpus().iter().position(|gpu| gpu.render_minor == minor).ok_or(ENOENT)?;
    let file = driver.memory.file().try_clone()?;
    RENDER_NODES.lock().insert(file.as_raw_fd(), gpu);
    Ok(file)
}

pub(super) fn gpu_of_render_node(fd: c_int) -> Option<usize> {
    RENDER_NODES.lock().get(&fd).copied()
}

/// Whether `fd` is `/dev/kfd` or a render node.
pub(super) fn is_device_file(driver: &Driver, fd: c_int) -> bool {
    let identity = |fd| {
        // SAFETY: the status is plain data, and writable.
        unsafe {
            let mut status: libc::stat = mem::zeroed();
            (libc::fstat(fd, &mut status) == 0).then_some((status.st_dev, status.st_ino))
        }
    };
    identity(fd) == identity(driver.memory.file().as_raw_fd())
}

/// Defines functions that open the path among their arguments and return a descriptor.
macro_rules! openers {
    ($path:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the arguments are those of the C function.
            unsafe {
                match open_ours($path) {
                    Some(file) => file.map_or_else(|errno| errno.fail(-1), File::into_raw_fd),
                    None => call_next!($name($($argument: $type),*) -> c_int),
                }
            }
        }
    )*};
}

openers! { path:
    open(path: *const c_char, flags: c_int, mode: c_uint);
    open64(path: *const c_char, flags: c_int, mode: c_uint);
    __open_2(path: *const c_char, flags: c_int);
    __open64_2(path: *const c_char, flags: c_int);
    openat(folder: c_int, path: *const c_char, flags: c_int, mode: c_uint);
    openat64(folder: c_int, path: *const c_char, flags: c_int, mode: c_uint);
}

/// The thunk opens three files for each link, which with a hundred GPUs is 30,000. So here the
/// topology's streams read straight from memory, and have no descriptor.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the arguments are those of the C function. The text is never freed, and a stream for
    // reading leaves it as it is.
    unsafe {
        let Some(relative) = system_path(path).and_then(Topology::relative) else {
            return stream_of_ours(path, mode).unwrap_or_else(
                || call_next!(fopen(path: *const c_char, mode: *const c_char) -> *mut FILE),
            );
        };
        match enter(|| Driver::start()?.topology.text(relative)) {
            Ok(text) => libc::fmemopen(text.as_ptr() as *mut _, text.len(), c"r".as_ptr()),
            Err(errno) => errno.fail(ptr::null_mut()),
        }
    }
}

/// C++ streams come this way, and need the descriptor.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the arguments are those of the C function.
    unsafe {
        stream_of_ours(path, mode).unwrap_or_else(
            || call_next!(fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE),
        )
    }
}

/// # Safety
/// The arguments are those of `fopen`.
unsafe fn stream_of_ours(path: *const c_char, mode: *const c_char) -> Option<*mut FILE> {
    // SAFETY: passed on to the caller. The stream takes the descriptor.
    Some(unsafe {
        match open_ours(path)? {
            Ok(file) => libc::fdopen(file.into_raw_fd(), mode),
            Err(errno) => errno.fail(ptr::null_mut()),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // The size field varies with the caller's version, so only the type and the number count.
    let [number, kind, ..] = request.to_le_bytes();
    if kind == b'K'
        && let Some(driver) = Driver::running()
        && (LAST_DEVICE_FD.load(Relaxed) == fd || is_device_file(driver, fd))
    {
        if LAST_DEVICE_FD.load(Relaxed) != fd {
            LAST_DEVICE_FD.store(fd, Relaxed);
        }
        // SAFETY: the caller meant the argument for this ioctl of the real driver.
        let result = enter(|| unsafe { driver.ioctl(number, argument) });
        return result.map_or_else(|errno| errno.fail(-1), |()| 0);
    }
    // SAFETY: the arguments are those of the C function.
    unsafe { call_next!(ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int) }
}
