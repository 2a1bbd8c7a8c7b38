//! Asking for the status of the thread's latest call, and for the texts of a status.

use std::ffi::c_char;

use hip_macros::api;
use hip_sys::{hipError_t, hipSuccess};

use crate::c::Out;
use crate::entry::{LAST_FAILURE, guard, last_status, replace_last_status};
use crate::error::{Error, Result, name_of, require, texts};
use crate::release::release;

/// A GPU fault is never cleared.
fn fault_or(status: hipError_t) -> hipError_t {
    let fault = || Some(Error::from(rocdev_core::Runtime::running()?.check().err()?) as hipError_t);
    guard(None, fault).unwrap_or(status)
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> hipError_t {
    fault_or(if release().keeps_last_error { LAST_FAILURE.get() } else { last_status() })
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> hipError_t {
    match release().keeps_last_error {
        true => fault_or(LAST_FAILURE.replace(hipSuccess)),
        false => hipExtGetLastError(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> hipError_t {
    fault_or(replace_last_status(hipSuccess))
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
