//! What the library says about itself.

use std::ffi::{c_char, c_int};

use c_pointers::c_text;
use hip_macros::api;

use crate::c::Out;
use crate::error::Result;
use crate::release::release;

#[api]
pub fn hipRuntimeGetVersion(version: Out<c_int>) -> Result {
    let [major, minor, patch] = release().version;
    version.set(major * 10_000_000 + minor * 100_000 + patch)
}

#[api]
fn hipDriverGetVersion(version: Out<c_int>) -> Result {
    hipRuntimeGetVersion(version)
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_build_name() -> *const c_char {
    c_text!("rocdev ", env!("CARGO_PKG_VERSION")).as_ptr()
}

/// Releases are told apart by the build name alone.
#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_git_hash() -> *const c_char {
    c"".as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_build_id() -> usize {
    0
}
