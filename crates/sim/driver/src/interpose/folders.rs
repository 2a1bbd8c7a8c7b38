//! Listing the folders of the topology.
//!
//! The caller gets a real stream of the root folder, so that any call on it is harmless, and
//! reading that stream yields the topology's entries instead.

use std::collections::BTreeMap;
use std::collections::btree_set::IntoIter;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use libc::{DIR, dirent64};
use parking_lot::Mutex;

use super::{call_next, enter, system_path};
use crate::driver::Driver;
use crate::topology::{Entry, Topology};

/// By the address of the stream.
static LISTINGS: Mutex<BTreeMap<usize, Listing>> = Mutex::new(BTreeMap::new());
/// Their number, which spares other streams the lock.
static OPEN_LISTINGS: AtomicUsize = AtomicUsize::new(0);

struct Listing {
    rest: IntoIter<Entry>,
    current: Box<dirent64>,
}

/// The next entry of `stream`, or null at its end, if it is a listing.
fn next_entry(stream: *mut DIR) -> Option<*mut dirent64> {
    let mut listings = (OPEN_LISTINGS.load(Relaxed) > 0).then(|| LISTINGS.lock())?;
    let Listing { rest, current } = listings.get_mut(&stream.addr())?;
    let Some((name, is_folder)) = rest.next() else { return Some(ptr::null_mut()) };
    current.d_ino += 1;
    current.d_type = if is_folder { libc::DT_DIR } else { libc::DT_REG };
    current.d_name.fill(0);
    current.d_name.iter_mut().zip(name.bytes()).for_each(|(to, byte)| *to = byte as c_char);
    Some(&raw mut **current)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: each caller passes a C string.
    let open = |path| unsafe { call_next!(opendir(path: *const c_char) -> *mut DIR) };
    // SAFETY: the argument is that of the C function.
    let Some(relative) = unsafe { system_path(path) }.and_then(Topology::relative) else {
        return open(path);
    };
    let rest = match enter(|| Driver::start()?.topology.list(relative)) {
        Ok(entries) => entries.into_iter(),
        Err(errno) => return errno.fail(ptr::null_mut()),
    };
    let stream = open(c"/".as_ptr());
    if !stream.is_null() {
        // SAFETY: an entry is plain data.
        let current = Box::new(unsafe { mem::zeroed() });
        LISTINGS.lock().insert(stream.addr(), Listing { rest, current });
        OPEN_LISTINGS.fetch_add(1, Relaxed);
    }
    stream
}

/// On 64-bit Linux, the two kinds of entry are the same.
#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the argument is that of the C function.
    next_entry(stream)
        .unwrap_or_else(|| unsafe { call_next!(readdir(stream: *mut DIR) -> *mut dirent64) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir64(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the argument is that of the C function.
    next_entry(stream)
        .unwrap_or_else(|| unsafe { call_next!(readdir64(stream: *mut DIR) -> *mut dirent64) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    if OPEN_LISTINGS.load(Relaxed) > 0 && LISTINGS.lock().remove(&stream.addr()).is_some() {
        OPEN_LISTINGS.fetch_sub(1, Relaxed);
    }
    // SAFETY: the argument is that of the C function.
    unsafe { call_next!(closedir(stream: *mut DIR) -> c_int) }
}
