//! The program's own functions, called in stream order.

use std::ffi::{c_uint, c_void};
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Operation, Task};

use super::resolve;
use crate::c::Plain;
use crate::error::{Error, Result, require};
use crate::task::noted;

/// A function and the argument to call it with.
#[derive(Clone, Copy)]
pub struct HostFunction {
    function: unsafe extern "C" fn(*mut c_void),
    data: usize,
}

impl HostFunction {
    pub fn decode(function: hipHostFn_t, data: *mut c_void) -> Result<Self> {
        Ok(Self { function: function.ok_or(Error::InvalidValue)?, data: data as usize })
    }

    pub fn call(self) {
        // SAFETY: the program gave this function to be called with this argument, on any thread.
        unsafe { (self.function)(self.data as *mut c_void) }
    }
}

pub fn host_task(parameters: hipHostNodeParams) -> Result<Task> {
    let function = HostFunction::decode(parameters.fn_, parameters.userData)?;
    Ok(noted(Operation::Host(Arc::new(move || function.call())), Plain(parameters)))
}

#[api(spt)]
fn hipLaunchHostFunc(stream: hipStream_t, function: hipHostFn_t, data: *mut c_void) -> Result {
    let stream = resolve(stream)?;
    if stream.is_capturing() {
        let task = host_task(hipHostNodeParams { fn_: function, userData: data })?;
        return Ok(stream.capture_task(task)?);
    }
    let function = HostFunction::decode(function, data)?;
    // It has no way to learn of a fault, so it is not called after one.
    Ok(stream.run_on_host(move |reached| reached.map_or((), |()| function.call()))?)
}

#[api(spt)]
fn hipStreamAddCallback(
    stream: hipStream_t,
    callback: hipStreamCallback_t,
    data: *mut c_void,
    flags: c_uint,
) -> Result {
    require(flags == 0)?;
    let (callback, handle, data) =
        (callback.ok_or(Error::InvalidValue)?, stream as usize, data as usize);
    Ok(resolve(stream)?.run_on_host(move |reached| {
        let status = reached.map_or_else(|error| Error::from(error) as hipError_t, |()| hipSuccess);
        // SAFETY: the program gave this function to be called with these arguments, on any thread.
        unsafe { callback(handle as hipStream_t, status, data as *mut c_void) }
    })?)
}
