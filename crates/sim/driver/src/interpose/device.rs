//! The device files, and their ioctls.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulong, c_void};
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use parking_lot::Mutex;
use rustix::fs::fstat;
use sim_machine::sysfs::Device;

use super::{call_next, enter};
use crate::driver::Driver;
use crate::files::View;
use crate::sys::Result;

/// What each descriptor was last opened as.
static OPENED: Mutex<BTreeMap<c_int, Device>> = Mutex::new(BTreeMap::new());
/// The descriptor on which the driver last had an ioctl.
static LAST_DEVICE_FD: AtomicI32 = AtomicI32::new(-1);

pub(super) fn open(device: Device) -> Result<File> {
    if device == Device::Kfd {
        super::signals::catch_page_faults();
    }
    let file = Driver::start(View::get()?)?.memory.file().try_clone()?;
    OPENED.lock().insert(file.as_raw_fd(), device);
    Ok(file)
}

pub(super) fn device_of(fd: c_int) -> Option<Device> {
    Driver::running().filter(|driver| is_device_file(driver, fd))?;
    OPENED.lock().get(&fd).copied()
}

/// Whether `fd` is `/dev/kfd` or a render node.
pub(super) fn is_device_file(driver: &Driver, fd: c_int) -> bool {
    let identity = |file: BorrowedFd| fstat(file).ok().map(|it| (it.st_dev, it.st_ino));
    // SAFETY: the descriptor is only asked about, which is harmless if it is not open.
    fd >= 0
        && identity(unsafe { BorrowedFd::borrow_raw(fd) }) == identity(driver.memory.file().as_fd())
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
