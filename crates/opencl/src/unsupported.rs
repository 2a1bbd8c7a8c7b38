//! The calls of optional features that no device has. Each checks its first argument, and then
//! fails as the specification says that it must.

use opencl_sys::cl_uint;

use crate::c::{Address, In, array};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::handle::{Handle, Object};

pub type Ignored = usize;

pub fn operation<T: Object, R>(handle: Handle<T>) -> Result<R> {
    handle.get().and(Err(Error::InvalidOperation))
}

/// There is no way of partitioning to ask for.
pub fn clCreateSubDevices(
    device: Handle<Device>,
    _: Ignored,
    _: Ignored,
    _: Ignored,
    _: Ignored,
) -> Result {
    device.get().and(Err(Error::InvalidValue))
}

/// There is no built-in kernel to name.
pub fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    _: Ignored,
) -> Result<Address> {
    let context = context.get()?;
    array(count, &devices)?.iter().try_for_each(|device| context.index_of(*device).map(drop))?;
    Err(Error::InvalidValue)
}

/// No memory object is a pipe.
pub fn clGetPipeInfo(_: Ignored, _: Ignored, _: Ignored, _: Ignored, _: Ignored) -> Result {
    Err(Error::InvalidMemObject)
}
