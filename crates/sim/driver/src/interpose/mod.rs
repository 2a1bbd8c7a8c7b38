//! The C functions that this library exports in place of those of libc, libdrm and libnuma.
//!
//! Every process under the launcher inherits them, shells included, so each passes on at once
//! whatever is not meant for the GPU. Variadic functions are defined with their optional argument
//! as a plain one, which the x86-64 calling convention allows.

mod buffers;
mod device;
mod drm;
mod folders;
mod host;
mod mappings;
mod maps;
mod names;
mod open;
mod route;
mod searches;
mod signals;
mod status;
mod transfers;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::sys::{Errno, Result};

// Every new Rust thread registers destructors through this function of the C library, which takes
// the dynamic loader's lock. A library's constructor holds that lock while it waits for the GPU, so
// the device could never start. Made hidden, the symbol stays undefined, and the standard library
// uses a thread key instead.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");

thread_local! {
    /// Whether this thread is inside the driver, where the program's allocator may call back.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs driver code. No panic crosses into C.
pub fn enter<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_inside = IS_INSIDE.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Errno(libc::EIO)));
    IS_INSIDE.set(was_inside);
    result
}

/// Calls the C library's own function of this name. Use it inside `unsafe`.
macro_rules! call_next {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        static NEXT: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
        let mut next = NEXT.load(Relaxed);
        if next.is_null() {
            next = libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast());
            NEXT.store(next, Relaxed);
        }
        type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
        std::mem::transmute::<*mut libc::c_void, Function>(next)($($argument),*)
    }};
}
use call_next;
