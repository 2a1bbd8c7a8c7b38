//! Links, canonical paths and the working folder.

use std::ffi::{c_char, c_int};
use std::ptr;

use libc::{AT_EMPTY_PATH, O_CLOEXEC, O_DIRECTORY, PATH_MAX};
use sim_machine::sysfs::Entry;

use super::route::{HERE, LINK, routed};
use super::{call_next, open};
use crate::files::Node;
use crate::files::handle::Name;
use crate::sys::{EINVAL, ENOMEM, Errno, Result};

routed! {
    readlink: (path: *const c_char, out: *mut c_char, size: usize) -> isize,
        (HERE, path, LINK) => |node| target(&node, out, size);
    __readlink_chk: (path: *const c_char, out: *mut c_char, size: usize, room: usize) -> isize,
        (HERE, path, LINK) => |node| target(&node, out, size.min(room));
    readlinkat: (folder: c_int, path: *const c_char, out: *mut c_char, size: usize) -> isize,
        (folder, path, LINK | AT_EMPTY_PATH) => |node| target(&node, out, size);
    __readlinkat_chk:
        (folder: c_int, path: *const c_char, out: *mut c_char, size: usize, room: usize) -> isize,
        (folder, path, LINK | AT_EMPTY_PATH) => |node| target(&node, out, size.min(room));
    __realpath_chk: (path: *const c_char, out: *mut c_char, room: usize) -> *mut c_char,
        (HERE, path, 0) => |node| give(node.path.as_bytes(), out, room);
    canonicalize_file_name: (path: *const c_char) -> *mut c_char,
        (HERE, path, 0) => |node| give(node.path.as_bytes(), ptr::null_mut(), 0);
    chdir: (path: *const c_char) -> c_int,
        (HERE, path, 0) => |node| {
            let folder = open::file(&node, O_DIRECTORY | O_CLOEXEC)?;
            Ok(rustix::process::fchdir(folder).map(|()| 0)?)
        };
}

/// The C library has two versions of this, and `dlsym` may find the old one.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn realpath(path: *const c_char, out: *mut c_char) -> *mut c_char {
    // SAFETY: a buffer for this function has that much room.
    unsafe { __realpath_chk(path, out, PATH_MAX as usize) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getcwd(out: *mut c_char, size: usize) -> *mut c_char {
    // SAFETY: the arguments are those of the C function.
    unsafe {
        let found = call_next!(getcwd(out: *mut c_char, size: usize) -> *mut c_char);
        // To the kernel, one of our folders is one that has been deleted.
        match found.is_null().then(|| Name::of(HERE)).flatten().filter(|name| name.is_ours) {
            Some(name) => give(name.as_bytes(), out, size).unwrap_or_else(|it| it.fail(found)),
            None => found,
        }
    }
}

/// # Safety
/// `out` has room for `size` bytes.
unsafe fn target(node: &Node, out: *mut c_char, size: usize) -> Result<isize> {
    let Entry::Link(target) = &node.entry else { return Err(EINVAL) };
    let len = target.len().min(size);
    // SAFETY: passed on to the caller.
    unsafe { out.copy_from_nonoverlapping(target.as_ptr().cast(), len) };
    Ok(len as isize)
}

/// Makes a C string of `path`, in `out` or, if that is null, in memory that the caller frees.
///
/// # Safety
/// `out` is null or has room for `size` bytes.
unsafe fn give(path: &[u8], out: *mut c_char, size: usize) -> Result<*mut c_char> {
    if !out.is_null() && size <= path.len() {
        return Err(Errno(libc::ERANGE));
    }
    // SAFETY: passed on to the caller. Either place has room for the path and a zero.
    unsafe {
        let out: *mut c_char =
            if out.is_null() { libc::malloc(size.max(path.len() + 1)).cast() } else { out };
        if out.is_null() {
            return Err(ENOMEM);
        }
        out.copy_from_nonoverlapping(path.as_ptr().cast(), path.len());
        out.add(path.len()).write(0);
        Ok(out)
    }
}
