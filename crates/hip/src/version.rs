//! What the library says about itself, and finding its calls by name.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use hip_macros::api;
use hip_sys::*;

use crate::c::{Out, Text};
use crate::entry::c_text;
use crate::error::{Result, require};

/// The release of HIP whose interface this is.
pub const MAJOR: c_int = 6;
pub const MINOR: c_int = 3;
pub const PATCH: c_int = 42134;

#[api]
pub fn hipRuntimeGetVersion(version: Out<c_int>) -> Result {
    version.set(MAJOR * 10_000_000 + MINOR * 100_000 + PATCH)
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

#[unsafe(no_mangle)]
extern "C" fn hipApiName(id: u32) -> *const c_char {
    static NAMES: LazyLock<Vec<(u32, CString)>> = LazyLock::new(|| {
        api_names().filter_map(|(id, name)| Some((id, CString::new(name).ok()?))).collect()
    });
    NAMES.iter().find(|(known, _)| *known == id).map_or(c"unknown", |(_, name)| name).as_ptr()
}

/// `version` is `HIP_VERSION`, or 100 times the major version plus the minor one.
#[api]
fn hipGetProcAddress(
    name: Text,
    address: Out<*mut c_void>,
    version: c_int,
    _flags: u64,
    outcome: Out<hipDriverProcAddressQueryResult>,
) -> Result {
    let name = match name.c_str()?.to_bytes() {
        b"hipGetDeviceProperties" if version >= 600 => c"hipGetDevicePropertiesR0600",
        b"hipChooseDevice" if version >= 600 => c"hipChooseDeviceR0600",
        _ => name.c_str()?,
    };
    let found = exported(name);
    address.set(found.map_or(ptr::null_mut(), NonNull::as_ptr))?;
    outcome.set_if_wanted(match found {
        Some(_) => HIP_GET_PROC_ADDRESS_SUCCESS,
        None => HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND,
    });
    require(found.is_some())
}

/// A function of this very library, under whatever name it was loaded.
fn exported(name: &CStr) -> Option<NonNull<c_void>> {
    let library_of = |address: *const c_void| {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `dladdr` does not follow the address, and fills `info` when it succeeds.
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
    };
    let own = library_of(exported as *const c_void)?;
    // SAFETY: the name is that of a loaded library, so opening and closing only count references.
    let found = unsafe {
        let library =
            NonNull::new(libc::dlopen(own.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
        let found = libc::dlsym(library.as_ptr(), name.as_ptr());
        libc::dlclose(library.as_ptr());
        found
    };
    // The search takes in the library's dependencies too.
    NonNull::new(found)
        .filter(|_| library_of(found).is_some_and(|at| at.dli_fbase == own.dli_fbase))
}
