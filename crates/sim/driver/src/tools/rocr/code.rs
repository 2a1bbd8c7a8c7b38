//! Follows code objects, for the bounds of their variables and for their line numbers.

use std::ffi::c_void;
use std::slice;

use super::table::wrap;
use super::{Handle, SUCCESS, Status};
use crate::tools::with_check;

const EXTENSION_AMD_LOADER: u16 = 0x201;
/// Values of `hsa_ven_amd_loader_loaded_code_object_info_t`.
const IMAGE_ADDRESS: u32 = 5;
const IMAGE_SIZE: u32 = 6;
const LOAD_DELTA: u32 = 8;

/// `hsa_ven_amd_loader_1_01_pfn_t`.
#[derive(Default)]
#[repr(C)]
struct Loader {
    others: [usize; 4],
    code_object_info: Option<unsafe extern "C" fn(Handle, u32, *mut u64) -> Status>,
}

wrap! {
    core[688] executable_destroy(executable: Handle);
    core[704] executable_freeze(executable: Handle, options: usize);
    core[800] extension_table(extension: u16, major_version: u16, size: usize, table: *mut c_void);
    core[976] load_code_object(executable: Handle, agent: Handle, reader: Handle, options: usize, loaded: *mut Handle);
}

/// Wrapped only so that it can be called.
unsafe extern "C" fn extension_table(id: u16, major: u16, size: usize, to: *mut c_void) -> Status {
    // SAFETY: the caller's arguments.
    unsafe { next::extension_table(id, major, size, to) }
}

/// One of the eight-byte attributes of a loaded code object.
fn info(loaded: Handle, attribute: u32) -> Option<u64> {
    let mut loader = Loader::default();
    let (size, table) = (size_of::<Loader>(), (&raw mut loader).cast());
    // SAFETY: the table has that size.
    unsafe { next::extension_table(EXTENSION_AMD_LOADER, 1, size, table) };
    let mut value = 0;
    // SAFETY: the handle is ROCr's, and the value has room.
    (unsafe { loader.code_object_info?(loaded, attribute, &mut value) } == SUCCESS).then_some(value)
}

unsafe extern "C" fn load_code_object(
    executable: Handle,
    agent: Handle,
    reader: Handle,
    options: usize,
    loaded: *mut Handle,
) -> Status {
    let mut own = 0;
    // SAFETY: the caller's arguments, of which `loaded` may be null. The reader holds the image.
    unsafe {
        let loaded = loaded.as_mut().unwrap_or(&mut own);
        let status = next::load_code_object(executable, agent, reader, options, loaded);
        if status == SUCCESS
            && let [Some(address @ 1..), Some(size), Some(offset)] =
                [IMAGE_ADDRESS, IMAGE_SIZE, LOAD_DELTA].map(|attribute| info(*loaded, attribute))
        {
            let image = slice::from_raw_parts(address as *const u8, size as usize);
            with_check(|check| check.loaded(executable, offset, image));
        }
        status
    }
}

unsafe extern "C" fn executable_freeze(executable: Handle, options: usize) -> Status {
    // SAFETY: the caller's arguments.
    let status = unsafe { next::executable_freeze(executable, options) };
    if status == SUCCESS {
        with_check(|check| check.frozen(executable));
    }
    status
}

unsafe extern "C" fn executable_destroy(executable: Handle) -> Status {
    with_check(|check| check.unloading(executable));
    // SAFETY: the caller's argument.
    unsafe { next::executable_destroy(executable) }
}
