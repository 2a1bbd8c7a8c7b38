//! `scandir` and `glob`, which in the C library read folders by calls that cannot be interposed.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem;

use libc::{DIR, dirent64};

use super::{call_next, folders, status};
use crate::sys::ENOMEM;

type Filter = Option<unsafe extern "C" fn(*const dirent64) -> c_int>;
type Order = Option<unsafe extern "C" fn(*const c_void, *const c_void) -> c_int>;
type List = *mut *mut dirent64;

#[unsafe(no_mangle)]
unsafe extern "C" fn scandir(
    path: *const c_char,
    out: *mut List,
    keep: Filter,
    order: Order,
) -> c_int {
    // SAFETY: the arguments are those of the C function, whose caller frees the list and each entry.
    unsafe {
        let Some(mut entries) = folders::entries_if_ours(path) else {
            return call_next!(scandir(
                path: *const c_char, out: *mut List, keep: Filter, order: Order
            ) -> c_int);
        };
        entries.retain(|entry| keep.is_none_or(|keep| keep(entry) != 0));
        let list: List = libc::calloc(entries.len() + 1, size_of::<usize>()).cast();
        let copies = Vec::from_iter(entries.iter().map(|_| libc::malloc(size_of::<dirent64>())));
        if list.is_null() || copies.iter().any(|copy| copy.is_null()) {
            copies.into_iter().chain([list.cast()]).for_each(|block| libc::free(block));
            return ENOMEM.fail(-1);
        }
        for (index, (entry, copy)) in entries.iter().zip(copies).enumerate() {
            copy.cast::<dirent64>().write(*entry);
            list.add(index).write(copy.cast());
        }
        if order.is_some() {
            libc::qsort(list.cast(), entries.len(), size_of::<usize>(), order);
        }
        out.write(list);
        entries.len() as c_int
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scandir64(
    path: *const c_char,
    out: *mut List,
    keep: Filter,
    order: Order,
) -> c_int {
    // SAFETY: on 64-bit Linux the two functions are the same.
    unsafe { scandir(path, out, keep, order) }
}

/// `glob_t`, with the functions that `GLOB_ALTDIRFUNC` makes it use.
#[repr(C)]
struct Glob {
    _results: [usize; 3],
    flags: c_int,
    functions: mem::MaybeUninit<Functions>,
}

#[repr(C)]
struct Functions(
    unsafe extern "C" fn(*mut DIR) -> c_int,
    unsafe extern "C" fn(*mut DIR) -> *mut dirent64,
    unsafe extern "C" fn(*const c_char) -> *mut DIR,
    [unsafe extern "C-unwind" fn(*const c_char, *mut libc::stat) -> c_int; 2],
);

#[unsafe(no_mangle)]
unsafe extern "C" fn glob(
    pattern: *const c_char,
    given: c_int,
    on_error: usize,
    out: *mut Glob,
) -> c_int {
    // SAFETY: the arguments are those of the C function, which refuses null ones.
    unsafe {
        let text = if pattern.is_null() { &[] } else { CStr::from_ptr(pattern).to_bytes() };
        let may_be_ours = text.starts_with(b"/dev/") || text.starts_with(b"/sys/");
        let is_redirected = may_be_ours && given & libc::GLOB_ALTDIRFUNC == 0 && !out.is_null();
        let mut flags = given;
        if is_redirected {
            let (close, read, open) = (folders::closedir, folders::readdir64, folders::opendir);
            (*out).functions.write(Functions(close, read, open, [status::lstat, status::stat]));
            flags |= libc::GLOB_ALTDIRFUNC;
        }
        let result = call_next!(glob(
            pattern: *const c_char, flags: c_int, on_error: usize, out: *mut Glob
        ) -> c_int);
        if is_redirected && result == 0 {
            (*out).flags &= !libc::GLOB_ALTDIRFUNC;
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn glob64(
    pattern: *const c_char,
    flags: c_int,
    on_error: usize,
    out: *mut Glob,
) -> c_int {
    // SAFETY: on 64-bit Linux the two functions are the same.
    unsafe { glob(pattern, flags, on_error, out) }
}
