//! Listing the machine's folders, and the host's folders in which it has names.
//!
//! The caller gets a real stream, so that any call on it is harmless, and reading that stream yields
//! the listing's entries instead.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::fs::File;
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use libc::{DIR, dirent64};
use parking_lot::Mutex;
use sim_machine::sysfs::{Entry, OWN_PLACES};

use super::route::{At, HERE, route};
use super::{call_next, enter};
use crate::files::handle::{self, Name};
use crate::files::{self, Node, View};
use crate::sys::{Errno, Result};

/// By the address of the stream.
static LISTINGS: Mutex<BTreeMap<usize, Listing>> = Mutex::new(BTreeMap::new());
/// Their number, which spares other streams the lock.
static OPEN_LISTINGS: AtomicUsize = AtomicUsize::new(0);

struct Listing {
    entries: Vec<dirent64>,
    next: usize,
}

fn with_listing<T>(stream: *mut DIR, act: impl FnOnce(&mut Listing) -> T) -> Option<T> {
    let mut listings = (OPEN_LISTINGS.load(Relaxed) > 0).then(|| LISTINGS.lock())?;
    listings.get_mut(&stream.addr()).map(act)
}

fn record(name: &[u8], inode: u64, kind: u8) -> dirent64 {
    // SAFETY: an entry is plain data.
    let mut record: dirent64 = unsafe { mem::zeroed() };
    (record.d_ino, record.d_type, record.d_reclen) = (inode, kind, size_of::<dirent64>() as u16);
    record.d_name.iter_mut().zip(name).for_each(|(to, &byte)| *to = byte as c_char);
    record
}

/// Has `stream` list the machine's names in `folder`, after the host's if it is the host's stream.
///
/// # Safety
/// `stream` is open, and nobody else has it yet.
unsafe fn start_listing(stream: *mut DIR, folder: &str, is_hosts: bool) -> Result {
    let mut ours = View::get()?.list(folder);
    let mut entries = Vec::new();
    if !is_hosts {
        ours.extend([".", ".."].map(|name| (name.into(), Entry::Folder)));
    }
    // SAFETY: passed on to the caller. An entry may be shorter than its type, so it is not borrowed.
    unsafe {
        while is_hosts
            && let entry = readdir64(stream)
            && !entry.is_null()
        {
            let name = CStr::from_ptr((&raw const (*entry).d_name).cast());
            let text = &*name.to_string_lossy();
            if !ours.contains_key(text) && !OWN_PLACES.contains(&&*format!("{folder}/{text}")) {
                entries.push(record(name.to_bytes(), (*entry).d_ino, (*entry).d_type));
            }
        }
    }
    entries.extend(ours.iter().map(|(name, entry)| {
        let kind = (files::mode(entry) >> 12) as u8;
        record(name.as_bytes(), files::inode(&format!("{folder}/{name}")), kind)
    }));
    LISTINGS.lock().insert(stream.addr(), Listing { entries, next: 0 });
    OPEN_LISTINGS.fetch_add(1, Relaxed);
    Ok(())
}

/// Starts a listing for a new stream, if its folder has any of the machine's names.
///
/// # Safety
/// `stream` is null, or as for [`start_listing`].
unsafe fn adopt(stream: *mut DIR) -> *mut DIR {
    // SAFETY: passed on to the caller.
    unsafe {
        if !stream.is_null()
            && let Some(name) = Name::of(libc::dirfd(stream))
            && (name.is_ours || files::may_list_ours(name.as_bytes()))
            && let Ok(folder) = str::from_utf8(name.as_bytes())
        {
            _ = enter(|| start_listing(stream, folder, !name.is_ours));
        }
    }
    stream
}

fn open_ours(node: Node) -> Result<*mut DIR> {
    if !matches!(node.entry, Entry::Folder | Entry::SharedFolder) {
        return Err(Errno(libc::ENOTDIR));
    }
    // ROCr needs only the names, and must start even where there is no temporary folder.
    let fd = handle::of_folder(&node.path).or_else(|_| File::open("/"))?.into_raw_fd();
    // SAFETY: the stream takes the descriptor.
    unsafe {
        let stream = call_next!(fdopendir(fd: c_int) -> *mut DIR);
        if !stream.is_null() {
            start_listing(stream, &node.path, false)?;
        }
        Ok(stream)
    }
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the argument is that of the C function.
    unsafe {
        let host = |path| adopt(call_next!(opendir(path: *const c_char) -> *mut DIR));
        route(At(HERE, path, 0), open_ours, host)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fdopendir(fd: c_int) -> *mut DIR {
    // SAFETY: the argument is that of the C function.
    unsafe { adopt(call_next!(fdopendir(fd: c_int) -> *mut DIR)) }
}

/// The next entry of `stream`, or null at its end, if it is a listing.
fn next_entry(stream: *mut DIR) -> Option<*mut dirent64> {
    with_listing(stream, |Listing { entries, next }| {
        *next += 1;
        entries.get_mut(*next - 1).map_or(ptr::null_mut(), ptr::from_mut)
    })
}

/// On 64-bit Linux, the two kinds of entry are the same.
#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the argument is that of the C function.
    next_entry(stream)
        .unwrap_or_else(|| unsafe { call_next!(readdir(stream: *mut DIR) -> *mut dirent64) })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn readdir64(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the argument is that of the C function.
    next_entry(stream)
        .unwrap_or_else(|| unsafe { call_next!(readdir64(stream: *mut DIR) -> *mut dirent64) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rewinddir(stream: *mut DIR) {
    with_listing(stream, |listing| listing.next = 0);
    // SAFETY: the argument is that of the C function.
    unsafe { call_next!(rewinddir(stream: *mut DIR) -> ()) }
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    if OPEN_LISTINGS.load(Relaxed) > 0 && LISTINGS.lock().remove(&stream.addr()).is_some() {
        OPEN_LISTINGS.fetch_sub(1, Relaxed);
    }
    // SAFETY: the argument is that of the C function.
    unsafe { call_next!(closedir(stream: *mut DIR) -> c_int) }
}

/// The entries of the folder at `path`, if it has any of the machine's names.
///
/// # Safety
/// `path` is a C string.
pub(super) unsafe fn entries_if_ours(path: *const c_char) -> Option<Vec<dirent64>> {
    // SAFETY: passed on to the caller.
    unsafe {
        let stream = Some(opendir(path)).filter(|stream| !stream.is_null())?;
        let entries = with_listing(stream, |listing| mem::take(&mut listing.entries));
        closedir(stream);
        entries
    }
}
