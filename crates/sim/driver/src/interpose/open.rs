//! Opening the machine's files, as descriptors and as streams.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::{io, mem};

use libc::{FILE, O_CLOEXEC, O_RDONLY, O_RDWR};
use rustix::io::{FdFlags, fcntl_setfd};
use sim_machine::sysfs::Entry;

use super::device;
use super::route::{HERE, LINK, routed};
use crate::files::{Node, handle};
use crate::sys::{Errno, Result};

routed! {
    open | open64: (path: *const c_char, flags: c_int, mode: c_uint) -> c_int,
        (HERE, path, at_flags(flags)) => |node| descriptor(&node, flags);
    __open_2 | __open64_2: (path: *const c_char, flags: c_int) -> c_int,
        (HERE, path, at_flags(flags)) => |node| descriptor(&node, flags);
    openat | openat64: (folder: c_int, path: *const c_char, flags: c_int, mode: c_uint) -> c_int,
        (folder, path, at_flags(flags)) => |node| descriptor(&node, flags);
    __openat_2 | __openat64_2: (folder: c_int, path: *const c_char, flags: c_int) -> c_int,
        (folder, path, at_flags(flags)) => |node| descriptor(&node, flags);
    fopen | fopen64: (path: *const c_char, mode: *const c_char) -> *mut FILE,
        (HERE, path, 0) => |node| stream(&node, CStr::from_ptr(mode));
    freopen | freopen64: (path: *const c_char, mode: *const c_char, old: *mut FILE) -> *mut FILE,
        (HERE, path, 0) => |node| {
            let file = file(&node, mode_flags(CStr::from_ptr(mode)))?;
            let path = format!("/proc/self/fd/{}\0", file.as_raw_fd());
            Ok(libc::freopen(path.as_ptr().cast(), mode, old))
        };
}

fn at_flags(open_flags: c_int) -> c_int {
    if open_flags & libc::O_NOFOLLOW != 0 { LINK } else { 0 }
}

fn mode_flags(mode: &CStr) -> c_int {
    let has = |letter| mode.to_bytes().contains(&letter);
    let access = if has(b'r') && !has(b'+') { O_RDONLY } else { O_RDWR };
    if has(b'e') { access | O_CLOEXEC } else { access }
}

pub(super) fn file(node: &Node, flags: c_int) -> Result<File> {
    let (writes, has) = (flags & libc::O_ACCMODE != O_RDONLY, |flag| flags & flag != 0);
    let file = match &node.entry {
        Entry::Folder | Entry::SharedFolder if writes => return Err(Errno(libc::EISDIR)),
        Entry::Folder | Entry::SharedFolder => handle::of_folder(&node.path)?,
        _ if has(libc::O_DIRECTORY) => return Err(Errno(libc::ENOTDIR)),
        _ if has(libc::O_PATH) => handle::of_file(&node.path, &[])?,
        Entry::Link(_) => return Err(Errno(libc::ELOOP)),
        Entry::File(_) if writes => return Err(Errno(libc::EACCES)),
        Entry::File(content) => handle::of_file(&node.path, content)?,
        // It holds all of this process's VRAM, which another program must not keep alive.
        Entry::Device(device) => return device::open(*device),
    };
    if !has(O_CLOEXEC) {
        fcntl_setfd(&file, FdFlags::empty())?;
    }
    Ok(file)
}

fn descriptor(node: &Node, flags: c_int) -> Result<c_int> {
    file(node, flags).map(File::into_raw_fd)
}

fn stream(node: &Node, mode: &CStr) -> Result<*mut FILE> {
    let file = file(node, mode_flags(mode))?;
    // SAFETY: the descriptor is open, and the mode is a C string.
    let stream = unsafe { libc::fdopen(file.as_raw_fd(), mode.as_ptr()) };
    if stream.is_null() {
        return Err(io::Error::last_os_error().into());
    }
    mem::forget(file);
    Ok(stream)
}
