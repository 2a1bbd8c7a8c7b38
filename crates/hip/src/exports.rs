//! Finding the library's calls by name or number.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use hip_macros::api;
use hip_sys::*;

use crate::c::{Out, Text};
use crate::error::{Result, require};
use crate::release::release;

/// The flag that asks for the variant in which a null stream is the thread's own.
const PER_THREAD: u64 = hipEnablePerThreadDefaultStream as u64;

// glibc's way to register a thread's destructors takes the loader's lock, so a thread of ours would
// deadlock with a library constructor that waits for it. Hidden, std falls back on a pthread key.
// This takes effect only in a module that has exported functions.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");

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
    flags: u64,
    outcome: Out<hipDriverProcAddressQueryResult>,
) -> Result {
    let name = match name.c_str()?.to_bytes() {
        b"hipGetDeviceProperties" if version >= 600 => c"hipGetDevicePropertiesR0600",
        b"hipChooseDevice" if version >= 600 => c"hipChooseDeviceR0600",
        _ => name.c_str()?,
    };
    let wants_variant = flags == PER_THREAD && release().has_lookup_flags;
    let variant = wants_variant.then(|| CString::new([name.to_bytes(), b"_spt"].concat()).ok());
    let found = variant.flatten().and_then(|it| exported(&it)).or_else(|| exported(name));
    address.set(found.map_or(ptr::null_mut(), NonNull::as_ptr))?;
    outcome.set_if_wanted(match found {
        Some(_) => HIP_GET_PROC_ADDRESS_SUCCESS,
        None => HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND,
    });
    require(found.is_some())
}

#[api]
fn hipGetProcAddress_spt(
    name: Text,
    address: Out<*mut c_void>,
    version: c_int,
    flags: u64,
    outcome: Out<hipDriverProcAddressQueryResult>,
) -> Result {
    hipGetProcAddress(name, address, version, if flags == 0 { PER_THREAD } else { flags }, outcome)
}

/// The two enumerations of outcomes have the same numbers.
#[api]
fn hipGetDriverEntryPoint(
    name: Text,
    address: Out<*mut c_void>,
    flags: u64,
    outcome: Out<hipDriverEntryPointQueryResult>,
) -> Result {
    require(flags <= PER_THREAD)?;
    hipGetProcAddress(name, address, c_int::MAX, flags, outcome)
}

#[api]
fn hipGetDriverEntryPoint_spt(
    name: Text,
    address: Out<*mut c_void>,
    flags: u64,
    outcome: Out<hipDriverEntryPointQueryResult>,
) -> Result {
    hipGetDriverEntryPoint(name, address, if flags == 0 { PER_THREAD } else { flags }, outcome)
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
