//! How `librocdev_hiprtc.so` finds these functions, which HIP 7 does not export.

use std::ffi::CStr;
use std::ptr;

use super::link::*;
use super::program::*;
use super::{hiprtcGetErrorString, hiprtcVersion};
use crate::c::Text;

/// The function of hiprtc with this name, or null.
#[unsafe(no_mangle)]
extern "C" fn __rocdev_hiprtc(name: Text) -> *const () {
    macro_rules! one_of {
        ($($function:ident)*) => {
            match name.c_str().map(CStr::to_str) {
                $(Ok(Ok(stringify!($function))) => $function as _,)*
                _ => ptr::null(),
            }
        };
    }
    one_of!(
        hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram
        hiprtcGetBitcode hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize
        hiprtcGetLoweredName hiprtcGetProgramLog hiprtcGetProgramLogSize hiprtcLinkAddData
        hiprtcLinkAddFile hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy
        hiprtcGetErrorString hiprtcVersion
    )
}
