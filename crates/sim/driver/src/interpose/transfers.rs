//! Calls that hand the kernel a buffer, which fail on a page that the checking mode has closed.

use std::ffi::{c_int, c_void};
use std::slice;

use libc::{FILE, iovec, msghdr};
use sim_check::Lease;

use super::call_next;
use super::mappings::driver_from_outside;

/// Keeps a buffer open during a call that writes it, or else reads it.
fn lend(start: *const c_void, len: usize, is_write: bool) -> Option<Lease> {
    driver_from_outside()?.check.as_ref()?;
    Some(sim_check::lend_to_kernel(start as u64..(start as u64).checked_add(len as u64)?, is_write))
}

/// # Safety
/// `parts` is null or has `count` elements.
unsafe fn lend_all(parts: *const iovec, count: usize, is_write: bool) -> Vec<Lease> {
    if parts.is_null() || count > libc::UIO_MAXIOV as usize {
        return Vec::new();
    }
    // SAFETY: promised by the caller.
    let parts = unsafe { slice::from_raw_parts(parts, count) };
    parts.iter().filter_map(|part| lend(part.iov_base, part.iov_len, is_write)).collect()
}

macro_rules! lending {
    ($([$($name:ident)+] $arguments:tt -> $result:ty = $leases:expr;)*) => {
        $($(lending!(one $name $arguments -> $result = $leases);)+)*
    };
    (one $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $leases:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the arguments are those of the C function.
            unsafe {
                let _leases = $leases;
                call_next!($name($($argument: $type),*) -> $result)
            }
        }
    };
}

type Bytes = *mut c_void;

lending! {
    [read] (fd: c_int, to: Bytes, len: usize) -> isize = lend(to, len, true);
    [write] (fd: c_int, from: Bytes, len: usize) -> isize = lend(from, len, false);
    [pread pread64 __read_chk recv] (fd: c_int, to: Bytes, len: usize, more: i64) -> isize = lend(to, len, true);
    [pwrite pwrite64 send] (fd: c_int, from: Bytes, len: usize, more: i64) -> isize = lend(from, len, false);
    [__pread_chk __pread64_chk __recv_chk] (fd: c_int, to: Bytes, len: usize, a: i64, b: i64) -> isize = lend(to, len, true);
    [recvfrom] (fd: c_int, to: Bytes, len: usize, flags: c_int, peer: Bytes, size: Bytes) -> isize = lend(to, len, true);
    [sendto] (fd: c_int, from: Bytes, len: usize, flags: c_int, peer: Bytes, size: u32) -> isize = lend(from, len, false);
    [fread fread_unlocked] (to: Bytes, size: usize, count: usize, file: *mut FILE) -> usize = lend(to, size.saturating_mul(count), true);
    [__fread_chk] (to: Bytes, room: usize, size: usize, count: usize, file: *mut FILE) -> usize = lend(to, size.saturating_mul(count), true);
    [fwrite fwrite_unlocked] (from: Bytes, size: usize, count: usize, file: *mut FILE) -> usize = lend(from, size.saturating_mul(count), false);
    [readv preadv preadv64] (fd: c_int, to: *const iovec, count: c_int, at: i64) -> isize = lend_all(to, count as usize, true);
    [writev pwritev pwritev64] (fd: c_int, from: *const iovec, count: c_int, at: i64) -> isize = lend_all(from, count as usize, false);
    [recvmsg] (fd: c_int, message: *mut msghdr, flags: c_int) -> isize = message.as_ref().map(|it| lend_all(it.msg_iov, it.msg_iovlen, true));
    [sendmsg] (fd: c_int, message: *mut msghdr, flags: c_int) -> isize = message.as_ref().map(|it| lend_all(it.msg_iov, it.msg_iovlen, false));
}
