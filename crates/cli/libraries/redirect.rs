//! An audit library (see `rtld-audit(7)`) that makes the dynamic loader take chosen libraries from
//! chosen files.
//!
//! A preload would miss a program that opens `libamdhip64.so` by its bare name or by an absolute
//! path, as Python clients do. `LD_LIBRARY_PATH` would also lose to an RPATH, and would expose every
//! child process to all the toolchain's libraries.

#![no_main]

mod choice;
mod lent_rocm;
mod loader;
mod not_a_program;
#[path = "../src/redirects.rs"]
#[allow(dead_code, reason = "the command uses the other half")]
mod redirects;

use std::env;
use std::ffi::{CStr, CString, OsStr, c_char, c_uint, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Mutex, OnceLock, PoisonError};

use choice::{Choice, Chosen, Request};
use lent_rocm::LentRocm;
use redirects::{Redirects, Rule};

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
    let Some(entry) = table.versions_of(request).next() else { return name };
    // SAFETY: the loader promises it.
    let (own, asker) = unsafe { (loader::would_load(request, *asker), loader::file_of(*asker)) };
    let is_foreign =
        |own: &&PathBuf| table.versions_of(request).all(|it| it.file.as_ref() != Some(own));
    if let Some((own, lent)) = own.iter().find(is_foreign).zip(lent.as_ref())
        && entry.rule != Rule::Always
    {
        lent.withdraw_unless_it_holds(own);
    }

    static CHOSEN: Mutex<Option<Chosen>> = Mutex::new(None);
    let mut chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
    let asked = own.clone().unwrap_or(request.into());
    let chosen = chosen.get_or_insert_default();
    match chosen.choose(table, entry, Request { name: request, asker, own }) {
        Choice::Unchanged => name,
        Choice::File(file, why) => {
            if entry.rule != Rule::Always && chosen.has_hip() && is_logging() {
                say(format_args!("{} is {}: {why}", request.display(), file.display()));
            }
            // The loader keeps the pointer.
            CString::new(file.as_os_str().as_bytes()).map_or(name, |file| file.into_raw())
        }
        // The loader itself will only say that the file is missing.
        Choice::Refused(why) => {
            let program = env::current_exe().unwrap_or_else(|_| "this program".into());
            say(format_args!("{} asks for {}, but {why}", program.display(), asked.display()));
            ptr::null()
        }
    }
}

/// Whether the log is at the level of information or above, has every subject, and goes to stderr.
fn is_logging() -> bool {
    ["AMD_LOG_MASK", "AMD_LOG_LEVEL_FILE"].iter().all(|name| env::var_os(name).is_none())
        && env::var("AMD_LOG_LEVEL")
            .is_ok_and(|level| level.trim().parse().is_ok_and(|it: u32| it >= 3))
}

fn say(text: std::fmt::Arguments) {
    _ = io::stderr().write_all(format!("rocdev: {text}\n").as_bytes());
}
