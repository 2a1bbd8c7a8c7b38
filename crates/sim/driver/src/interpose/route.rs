//! Sends a call that takes a path to the machine's files or to the host's.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use super::{enter, mappings, maps};
use crate::files::{Found, Node, Path, View};
use crate::sys::Result;

/// The type of a C function's result.
pub(super) trait Outcome {
    const FAILED: Self;
}

impl Outcome for c_int {
    const FAILED: Self = -1;
}

impl Outcome for isize {
    const FAILED: Self = -1;
}

impl<T> Outcome for *mut T {
    const FAILED: Self = ptr::null_mut();
}

/// How a call names its file: a descriptor, a path from there, and `AT_` flags.
pub(super) struct At(pub c_int, pub *const c_char, pub c_int);

/// The flags for a link itself.
pub(super) const LINK: c_int = libc::AT_SYMLINK_NOFOLLOW;
pub(super) const HERE: c_int = libc::AT_FDCWD;

/// Calls `ours` with the machine's file, or `host` with the path to give the C library.
///
/// # Safety
/// The path is null or a C string.
pub(super) unsafe fn route<T: Outcome>(
    At(folder, path, flags): At,
    ours: impl FnOnce(Node) -> Result<T>,
    host: impl FnOnce(*const c_char) -> T,
) -> T {
    // SAFETY: passed on to the caller.
    let text = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }.to_bytes());
    let text = text.filter(|text| !text.is_empty() || flags & libc::AT_EMPTY_PATH != 0);
    if text == Some(maps::PATH.as_bytes())
        && let Some(node) = mappings::driver_from_outside().and_then(maps::as_with_a_real_driver)
    {
        return enter(|| ours(node)).unwrap_or_else(|errno| errno.fail(T::FAILED));
    }
    let Some(near) = text.and_then(|text| Path::if_near_ours(folder, text)) else {
        return host(path);
    };
    match enter(|| near.resolve(View::get()?, flags & LINK == 0)) {
        Ok(Found::Host(elsewhere)) => host(elsewhere.as_ptr()),
        Ok(Found::Ours(node)) => enter(|| ours(node)).unwrap_or_else(|errno| errno.fail(T::FAILED)),
        Err(errno) => errno.fail(T::FAILED),
    }
}

/// Defines C functions that take a path. Each row has the names that share a signature, how the
/// arguments name the file, and what to do if that is the machine's.
macro_rules! routed {
    ($($($name:ident)|+: $arguments:tt -> $result:ty, $at:tt => $ours:expr;)*) => {
        $($(routed!(@one $name $arguments $result, $at, $ours);)+)*
    };
    (@one $name:ident ($($argument:ident: $type:ty),*) $result:ty,
        ($folder:expr, $path:ident, $flags:expr), $ours:expr) => {
        #[unsafe(no_mangle)]
        pub(super) unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the arguments are those of the C function.
            unsafe {
                $crate::interpose::route::route(
                    $crate::interpose::route::At($folder, $path, $flags),
                    $ours,
                    |$path| $crate::interpose::call_next!($name($($argument: $type),*) -> $result),
                )
            }
        }
    };
}
pub(super) use routed;
