//! An audit library (see `rtld-audit(7)`) that makes the dynamic loader take chosen libraries from
//! chosen files.
//!
//! A preload would miss a program that opens `libamdhip64.so` by its bare name or by an absolute
//! path, as Python clients do. `LD_LIBRARY_PATH` would also lose to an RPATH, and would expose every
//! child process to all the toolchain's libraries.

#![no_main]

mod lent_rocm;
mod loader;
mod not_a_program;
#[path = "../src/redirects.rs"]
#[allow(dead_code, reason = "the command uses the other half")]
mod redirects;

use std::env;
use std::ffi::{CStr, OsStr, c_char, c_uint, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::OnceLock;

use lent_rocm::LentRocm;
use redirects::{Redirects, Rule, major_version};

/// The loader is passing the name as it was asked for, before any search.
const LA_SER_ORIG: c_uint = 1;

/// Read before any of the program's code can change the environment.
static SETTINGS: OnceLock<(Redirects, Option<LentRocm>)> = OnceLock::new();

/// Called once, first of all.
#[unsafe(no_mangle)]
extern "C" fn la_version(loader_version: c_uint) -> c_uint {
    let text = env::var_os(redirects::VARIABLE).unwrap_or_default();
    let (_, lent) = SETTINGS.get_or_init(|| (Redirects::parse(text.as_bytes()), LentRocm::find()));
    lent.iter().for_each(LentRocm::withdraw_from_rocm_tools);
    // Every version of the interface has the same `la_objsearch`.
    loader_version
}

/// Gives the name or path to load in place of `name`, or null to fail the load.
///
/// # Safety
/// `name` is a C string, and `asker` points to the link map of the object that asks for it.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    asker: *mut *mut c_void,
    flag: c_uint,
) -> *const c_char {
    let Some((table, lent)) = SETTINGS.get().filter(|_| flag == LA_SER_ORIG) else { return name };
    // SAFETY: the loader promises it.
    let request = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()));
    let Some(entry) = table.lookup(request) else { return name };
    if entry.rule == Rule::Always {
        return entry.file.as_ptr();
    }

    // SAFETY: the loader promises it.
    let own = unsafe { loader::would_load(request, *asker) }.filter(|own| own != entry.path());
    if let (Some(own), Some(lent)) = (&own, lent) {
        lent.withdraw_unless_it_holds(own);
    }
    if entry.rule == Rule::UnlessOwn {
        return if own.is_some() { name } else { entry.file.as_ptr() };
    }
    let wanted = major_version(request).or_else(|| major_version(&loader::soname(own.as_ref()?)?));
    match wanted.zip(major_version(&entry.name)) {
        Some((wanted, served)) if wanted != served => {
            explain_refusal(own.as_deref().unwrap_or(request), wanted, served);
            ptr::null()
        }
        _ => entry.file.as_ptr(),
    }
}

/// The loader itself will only say that the file is missing.
fn explain_refusal(library: &Path, wanted: u32, served: u32) {
    let program = env::current_exe().unwrap_or_else(|_| "this program".into());
    let (program, library) = (program.display(), library.display());
    let text = format!(
        "rocdev: {program} asks for {library}, which is HIP {wanted} (ROCm {wanted}), but rocdev \
         supports only HIP {served}, so it is not loaded. Use a build for ROCm {served}.x, or \
         start it without `rocdev run`.\n"
    );
    _ = io::stderr().write_all(text.as_bytes());
}
