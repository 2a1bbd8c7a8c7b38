//! Device code that ROCm's packaging has moved out of a library and into archives beside it.
//!
//! ROCm's own `librocm_kpack` finds and reads them, and comes with every ROCm that has them.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::{ptr, slice};

use libloading::Library;
use rocdev_core::Device;
use rocdev_core::code_object::TargetId;

use crate::c::Address;
use crate::error::{Error, Result};

type Load = unsafe extern "C" fn(
    Address,
    Address,
    *const c_char,
    u32,
    *const *const c_char,
    usize,
    *mut *mut u8,
    *mut usize,
) -> c_int;

struct Reader {
    cache: Address,
    discover: unsafe extern "C" fn(Address, *mut c_char, usize, *mut usize) -> c_int,
    load: Load,
    free: unsafe extern "C" fn(*mut c_void),
}

fn open() -> std::result::Result<Reader, Box<dyn std::error::Error>> {
    // SAFETY: a library of this name has these functions, as `kpack.h` declares them. It is leaked.
    unsafe {
        let library = Box::leak(Box::new(Library::new("librocm_kpack.so.0")?));
        let create =
            library.get::<unsafe extern "C" fn(*mut Address) -> c_int>(b"kpack_cache_create")?;
        let mut cache = 0;
        match create(&mut cache) {
            0 => Ok(Reader {
                cache,
                discover: *library.get(b"kpack_discover_binary_path")?,
                load: *library.get(b"kpack_load_code_object")?,
                free: *library.get(b"kpack_free_code_object")?,
            }),
            status => Err(format!("it cannot start (error {status})").into()),
        }
    }
}

/// The code object for `device` of the library that holds `description`.
///
/// # Safety
/// `description` and `index` are those of a registered wrapper, whose library is still loaded.
pub unsafe fn load(description: Address, index: u32, device: Device) -> Result<Vec<u8>> {
    static READER: LazyLock<std::result::Result<Reader, String>> =
        LazyLock::new(|| open().map_err(|error| error.source().unwrap_or(&*error).to_string()));
    let reader = READER.as_ref().map_err(|cause| {
        Error::SharedObjectInitFailed.because(format!("kpack archives need librocm_kpack: {cause}"))
    })?;
    let target: TargetId = device.properties().target.parse().map_err(rocdev_core::Error::from)?;
    let name = |target: TargetId| CString::new(format!("amdgcn-amd-amdhsa--{target}")).ok();
    let names = Vec::from_iter(
        [Some(target.clone()), target.generic()].into_iter().flatten().filter_map(name),
    );
    let names = Vec::from_iter(names.iter().map(|name| name.as_ptr()));
    let (mut path, mut code, mut size) = ([0; libc::PATH_MAX as usize], ptr::null_mut(), 0);
    // SAFETY: each buffer has the length passed, the caller vouches for the description, and on
    // success the code is `size` bytes that are ours to free.
    unsafe {
        let status =
            match (reader.discover)(description, path.as_mut_ptr(), path.len(), ptr::null_mut()) {
                0 => (reader.load)(
                    reader.cache,
                    description,
                    path.as_ptr(),
                    index,
                    names.as_ptr(),
                    names.len(),
                    &mut code,
                    &mut size,
                ),
                failure => failure,
            };
        if status != 0 {
            return Err(Error::NoBinaryForGpu
                .because(format!("no kpack archive has code for {target} (error {status})")));
        }
        let copy = slice::from_raw_parts(code, size).to_vec();
        (reader.free)(code.cast());
        Ok(copy)
    }
}
