//! Resetting a device, which ends objects of nearly every kind.

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Device;

use crate::error::Result;
use crate::{array, code, device, memory, mipmap, pool, stream, texture};

/// Modules, and the handles of events, stay valid, as they do in AMD's runtime.
fn reset(device: Device) -> Result {
    device.synchronize()?;
    stream::destroy_all(device);
    texture::reset(device);
    array::reset(device);
    mipmap::sweep();
    device.reset_except(code::is_managed_variable)?;
    pool::reset(device);
    memory::virtual_memory::reset(device);
    device::reset(device);
    Ok(())
}

#[api]
fn hipDeviceReset() -> Result {
    reset(device::current()?)
}

#[api]
fn hipDevicePrimaryCtxReset(id: hipDevice_t) -> Result {
    reset(device::by_id(id)?)
}
