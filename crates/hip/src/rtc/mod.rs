//! hiprtc: compiling and linking device code at run time.

mod link;
mod lookup;
mod options;
mod program;

use std::ffi::{CStr, c_char, c_int};

use c_pointers::c_text;
use hip_sys::*;

use crate::c::Out;
use crate::entry::guard;
use crate::error::Error;

/// A `hiprtcResult` other than success.
struct Failure(hiprtcResult);

type Result<T = ()> = std::result::Result<T, Failure>;

/// The parameter types refuse a null pointer with a HIP error.
impl From<Error> for Failure {
    fn from(_: Error) -> Self {
        Self(HIPRTC_ERROR_INVALID_INPUT)
    }
}

fn enter(body: impl FnOnce() -> Result) -> hiprtcResult {
    match guard(Err(Failure(HIPRTC_ERROR_INTERNAL_ERROR)), body) {
        Ok(()) => HIPRTC_SUCCESS,
        Err(Failure(result)) => result,
    }
}

/// Shows a call that may take seconds in the log and the trace.
fn watched(name: &'static str, call: impl FnOnce() -> hiprtcResult) -> hiprtcResult {
    let describe = |&result: &hiprtcResult| {
        (name_of(result).to_string_lossy().into_owned(), result != HIPRTC_SUCCESS)
    };
    rocdev_core::api_call(|| name, describe, call)
}

/// The target id of the calling thread's device.
fn current_target() -> std::result::Result<String, String> {
    let device = crate::device::current();
    let device = device.map_err(|_| "there is no GPU to build for; pass --offload-arch")?;
    Ok(device.properties().target.clone())
}

fn count(number: c_int) -> Result<usize> {
    number.try_into().map_err(|_| Failure(HIPRTC_ERROR_INVALID_INPUT))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcVersion(major: Out<c_int>, minor: Out<c_int>) -> hiprtcResult {
    // AMD's library claims to be NVRTC 9.0.
    enter(|| Ok(major.set(9).and(minor.set(0))?))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(result: hiprtcResult) -> *const c_char {
    name_of(result).as_ptr()
}

fn name_of(result: hiprtcResult) -> &'static CStr {
    macro_rules! name_among {
        ($($name:ident)*) => {
            match result {
                $($name => c_text!(stringify!($name)),)*
                _ => c"Invalid HIPRTC error code",
            }
        };
    }
    name_among!(
        HIPRTC_SUCCESS HIPRTC_ERROR_OUT_OF_MEMORY HIPRTC_ERROR_PROGRAM_CREATION_FAILURE
        HIPRTC_ERROR_INVALID_INPUT HIPRTC_ERROR_INVALID_PROGRAM HIPRTC_ERROR_INVALID_OPTION
        HIPRTC_ERROR_COMPILATION HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE
        HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION
        HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID
        HIPRTC_ERROR_INTERNAL_ERROR HIPRTC_ERROR_LINKING
    )
}
