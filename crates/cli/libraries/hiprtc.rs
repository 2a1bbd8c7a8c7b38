//! `librocdev_hiprtc.so`, which takes the place of `libhiprtc`. It passes each call on to the hiprtc
//! in our HIP library, which knows the current device and survives a crash of the compiler.
//!
//! `libamdhip64.so.7` must not export those functions itself: they would hide AMD's hiprtc from a
//! program that has to keep it.

#![no_main]
#![allow(non_snake_case, reason = "hiprtc's names are kept")]

mod not_a_program;

use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use c_pointers::c_text;
use libloading::Library;

/// Each parameter and result is a word, and ours use no more than the six that come in registers.
type Function = extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
type Lookup = extern "C" fn(*const c_char) -> Option<Function>;

const INTERNAL_ERROR: usize = hip_sys::HIPRTC_ERROR_INTERNAL_ERROR as usize;

fn find(name: &CStr) -> Option<Function> {
    static LOOKUP: LazyLock<Option<Lookup>> = LazyLock::new(|| {
        // SAFETY: the audit library makes this our HIP, which stays loaded and has this function.
        let found = unsafe {
            Library::new("libamdhip64.so").and_then(|hip| hip.get(c"__rocdev_hiprtc").map(|it| *it))
        };
        found.inspect_err(|error| eprintln!("rocdev: hiprtc needs rocdev's HIP: {error}")).ok()
    });
    (*LOOKUP)?(name.as_ptr())
}

/// Defines functions that return `$failure` if HIP cannot be loaded.
macro_rules! pass_on {
    ($failure:expr => $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            find(c_text!(stringify!($name))).map_or($failure, |function| function(a, b, c, d, e, f))
        }
    )*};
}

pass_on!(c"HIPRTC_ERROR_INTERNAL_ERROR".as_ptr().expose_provenance() => hiprtcGetErrorString);
pass_on! { INTERNAL_ERROR =>
    hiprtcAddNameExpression hiprtcCompileProgram hiprtcCreateProgram hiprtcDestroyProgram
    hiprtcGetBitcode hiprtcGetBitcodeSize hiprtcGetCode hiprtcGetCodeSize hiprtcGetLoweredName
    hiprtcGetProgramLog hiprtcGetProgramLogSize hiprtcLinkAddData hiprtcLinkAddFile
    hiprtcLinkComplete hiprtcLinkCreate hiprtcLinkDestroy hiprtcVersion
}
