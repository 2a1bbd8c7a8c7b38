//! The parts of libdrm through which ROCr learns a GPU's name, family and clock.
//!
//! Handles are boxes. Functions return zero or a negated error number.

use std::ffi::{CString, c_char, c_int};
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::ptr;

use sim_gpu::clock;
use sim_machine::sysfs::Device;

use super::{device, enter};
use crate::driver::Driver;
use crate::files::View;
use crate::sys::{EINVAL, ENOENT, Result};

/// The `AMDGPU_FAMILY` of gfx9, and of later processors by how their names begin.
const FAMILY_AI: u32 = 141;
const LATER_FAMILIES: [(&str, u32); 5] =
    [("gfx10", 143), ("gfx1103", 148), ("gfx115", 150), ("gfx11", 145), ("gfx12", 152)];
/// The bit of `ids_flags` for an APU.
const FUSION: u64 = 1;

pub(super) struct DrmDevice {
    pub gpu: usize,
    name: CString,
    /// Not the caller's descriptor, which the thunk closes.
    file: File,
}

/// `amdgpu_gpu_info`, with only the fields that ROCr reads named.
#[repr(C)]
struct GpuInfo {
    _chip: [u32; 3],
    family: u32,
    flags: u64,
    _before: [u32; 12],
    counter_khz: u32,
    _after: [u32; 85],
}

pub(super) fn status(body: impl FnOnce(&'static Driver) -> Result) -> c_int {
    enter(|| body(Driver::running().ok_or(EINVAL)?)).map_or_else(|errno| -errno.0, |()| 0)
}

#[unsafe(export_name = "drmOpenRender")]
extern "C" fn open_render(minor: c_int) -> c_int {
    let open = || {
        let (gpus, minor) = (View::get()?.machine.gpus(), minor as u32);
        let gpu = gpus.iter().position(|gpu| gpu.render_minor == minor).ok_or(ENOENT)?;
        device::open(Device::Drm { gpu, minor })
    };
    enter(open).map_or_else(|errno| -errno.0, File::into_raw_fd)
}

#[unsafe(export_name = "drmClose")]
unsafe extern "C" fn close_render(fd: c_int) -> c_int {
    // SAFETY: the caller gives the descriptor up.
    unsafe { libc::close(fd) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    fd: c_int,
    major: *mut u32,
    minor: *mut u32,
    handle: *mut *mut DrmDevice,
) -> c_int {
    status(|driver| {
        let Some(Device::Drm { gpu, .. }) = device::device_of(fd) else { return Err(EINVAL) };
        let name = CString::new(driver.device.gpus()[gpu].name.as_str()).map_err(|_| EINVAL)?;
        let device = Box::new(DrmDevice { gpu, name, file: driver.memory.file().try_clone()? });
        // SAFETY: the caller passes three places for the results.
        unsafe { (*major, *minor, *handle) = (3, 57, Box::into_raw(device)) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_deinitialize(device: Option<Box<DrmDevice>>) -> c_int {
    drop(device);
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(device: Option<&DrmDevice>) -> c_int {
    device.map_or(-1, |device| device.file.as_raw_fd())
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(device: Option<&DrmDevice>) -> *const c_char {
    device.map_or(ptr::null(), |device| device.name.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(
    device: Option<&DrmDevice>,
    info: *mut GpuInfo,
) -> c_int {
    status(|driver| {
        let gpu = &driver.device.gpus()[device.ok_or(EINVAL)?.gpu];
        let flags = if gpu.is_integrated() { FUSION } else { 0 };
        let later =
            LATER_FAMILIES.iter().find(|(generation, _)| gpu.target.starts_with(generation));
        let family = later.map_or(FAMILY_AI, |&(_, family)| family);
        let counter_khz = (clock::TICKS_PER_SECOND / 1000) as u32;
        let (_chip, _before, _after) = ([0; _], [0; _], [0; _]);
        // SAFETY: the caller passes a place for the result.
        unsafe { info.write(GpuInfo { _chip, family, flags, _before, counter_khz, _after }) };
        Ok(())
    })
}
