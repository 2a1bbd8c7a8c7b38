//! Asking for the status of the thread's latest call, and for the texts of a status.

use std::ffi::c_char;

use hip_macros::api;
use hip_sys::{hipError_t, hipSuccess};

use crate::c::Out;
use crate::entry;
use crate::error::{Error, Result, name_of, require, texts};

/// A GPU fault is never cleared.
#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> hipError_t {
    let fault = || Some(Error::from(rocdev_core::Runtime::running()?.check().err()?) as hipError_t);
    entry::guard(None, fault).unwrap_or(entry::LAST_STATUS.get())
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> hipError_t {
    let status = hipPeekAtLastError();
    entry::LAST_STATUS.set(hipSuccess);
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> hipError_t {
    hipGetLastError()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(code: hipError_t) -> *const c_char {
    name_of(code).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: hipError_t) -> *const c_char {
    texts(code).map_or(c"unknown error", |(_, description)| description).as_ptr()
}

#[api]
fn hipDrvGetErrorName(code: hipError_t, name: Out<*const c_char>) -> Result {
    name.set(hipGetErrorName(code))?;
    require(texts(code).is_some())
}

#[api]
fn hipDrvGetErrorString(code: hipError_t, description: Out<*const c_char>) -> Result {
    description.set(hipGetErrorString(code))?;
    require(texts(code).is_some())
}
