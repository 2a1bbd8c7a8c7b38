//! The program's own mappings, which the driver hears of as the kernel's would.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use super::device::is_device_file;
use super::{IS_INSIDE, enter};
use crate::driver::Driver;
use crate::sys;

const USER_ADDRESS_LIMIT: usize = 1 << 57;

type Map = unsafe extern "C" fn(*mut c_void, usize, c_int, c_int, c_int, i64) -> *mut c_void;
type Unmap = unsafe extern "C" fn(*mut c_void, usize) -> c_int;

/// The C library's functions, which UCX and others patch to hear of every mapping.
static NEXT: OnceLock<(Map, Unmap)> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = find_next;

extern "C" fn find_next() {
    // SAFETY: the names are C strings, and their symbols are functions of these types.
    let (map, unmap) = unsafe {
        let [map, unmap] = [c"mmap", c"munmap"].map(|it| libc::dlsym(libc::RTLD_NEXT, it.as_ptr()));
        (transmute::<*mut c_void, Option<Map>>(map), transmute::<*mut c_void, Option<Unmap>>(unmap))
    };
    _ = map.zip(unmap).map(|both| NEXT.set(both));
}

/// Before this library is initialised, the system calls: an allocator may need them before `dlsym`
/// can work.
fn next() -> (Map, Unmap) {
    NEXT.get().copied().unwrap_or((sys::mmap, sys::munmap))
}

/// The driver, unless this call comes from within it.
pub(super) fn driver_from_outside() -> Option<&'static Driver> {
    Driver::running().filter(|_| !is_inside())
}

/// Out of line, or the compiler finds the variable's address ahead of the test above. That may
/// allocate, and an allocator that is starting up calls `mmap` with its lock held.
#[inline(never)]
fn is_inside() -> bool {
    IS_INSIDE.get()
}

/// An SVM range ends with its pages; ROCr never ends one itself.
fn end_svm_ranges(at: *mut c_void, len: usize) {
    if let Some(driver) = driver_from_outside()
        && let Some(end) = at.addr().checked_add(len).filter(|&end| end < USER_ADDRESS_LIMIT)
    {
        _ = enter(|| {
            driver.device.memory().forget_host_pages(at.addr() as u64..end as u64);
            Ok(())
        });
    }
}

/// Maps another process's memory where the offset stands for that.
#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    let imported = driver_from_outside().and_then(|driver| {
        driver.memory.stand_in(offset as u64).filter(|_| is_device_file(driver, fd))
    });
    let (fd, offset) = match &imported {
        Some(backing) => (backing.file().as_raw_fd(), backing.extent.offset as i64),
        None => (fd, offset),
    };
    // SAFETY: the arguments are those of the C function.
    let mapped = unsafe { next().0(at, len, access, flags, fd, offset) };
    // The C library's allocator unmaps pages unseen, and new ones must not inherit their attributes.
    end_svm_ranges(mapped, len);
    mapped
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: on 64-bit Linux the two functions are the same.
    unsafe { mmap(at, len, access, flags, fd, offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(at: *mut c_void, len: usize) -> c_int {
    end_svm_ranges(at, len);
    if driver_from_outside().is_some_and(|driver| driver.check.is_some()) {
        sim_check::unguard(at as u64..(at as u64).saturating_add(len as u64));
    }
    // SAFETY: the arguments are those of the C function.
    unsafe { next().1(at, len) }
}
