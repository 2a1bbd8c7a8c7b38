//! An audit library (see `rtld-audit(7)`) that makes the dynamic loader take chosen libraries from
//! chosen files.
//!
//! A preload would miss a program that opens `libamdhip64.so` by its bare name or by an absolute
//! path, as Python clients do. `LD_LIBRARY_PATH` would also lose to an RPATH, and would expose every
//! child process to all the toolchain's libraries.

#![no_main]

mod not_a_program;
#[path = "../src/redirects.rs"]
#[allow(dead_code, reason = "the command uses the other half")]
mod redirects;

use std::ffi::{CStr, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use redirects::Redirects;

/// The loader is passing the name as it was asked for, before any search.
const LA_SER_ORIG: c_uint = 1;

static REDIRECTS: OnceLock<Redirects> = OnceLock::new();

/// Called once, before any of the program's code can change the environment.
#[unsafe(no_mangle)]
extern "C" fn la_version(loader_version: c_uint) -> c_uint {
    let text = std::env::var_os(redirects::VARIABLE).unwrap_or_default();
    REDIRECTS.get_or_init(|| Redirects::parse(text.as_bytes()));
    // Every version of the interface has the same `la_objsearch`.
    loader_version
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _: *mut usize,
    flag: c_uint,
) -> *const c_char {
    // SAFETY: the loader promises it.
    let request = unsafe { CStr::from_ptr(name) }.to_bytes();
    let redirects = REDIRECTS.get().filter(|_| flag == LA_SER_ORIG);
    redirects.and_then(|redirects| redirects.lookup(request)).map_or(name, CStr::as_ptr)
}
