//! Starting ROCr so that an error on one of its own queues does not abort the process.
//!
//! The cooperative queue is one of those, and a client can give it no handler. ROCr's own handler
//! aborts unless `HSA_ENABLE_QUEUE_FAULT_MESSAGE` was 0 when ROCr started. The queue then just
//! stops, which [`Queue::is_stopped`](crate::Queue::is_stopped) finds out.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{env, ptr};

const VARIABLE: &str = "HSA_ENABLE_QUEUE_FAULT_MESSAGE";
const ENTRY: &CStr = c"HSA_ENABLE_QUEUE_FAULT_MESSAGE=0";

unsafe extern "C" {
    /// Null, or a list of C strings that ends in null.
    safe static environ: AtomicPtr<*const c_char>;
}

/// Runs `start` with the variable at 0, unless the user has set it.
///
/// `setenv` would free the list of variables under the host's other threads. So a longer copy takes
/// its place, and is never freed.
pub(crate) fn while_starting<T>(start: impl FnOnce() -> T) -> T {
    if env::var_os(VARIABLE).is_some() {
        return start();
    }
    let longer = Vec::from_iter(entries().chain([ENTRY.as_ptr(), ptr::null()])).leak();
    environ.store(longer.as_mut_ptr(), Ordering::Release);
    let result = start();
    // SAFETY: removing the last entry frees nothing and moves no other, so readers are unharmed.
    unsafe { env::remove_var(VARIABLE) };
    result
}

fn entries() -> impl Iterator<Item = *const c_char> {
    let list = environ.load(Ordering::Acquire);
    // SAFETY: nothing is read past the null that ends the list.
    let entry = move |at| unsafe { list.add(at).read() };
    (0..).take_while(move |_| !list.is_null()).map(entry).take_while(|entry| !entry.is_null())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_lasts_for_the_start_alone_and_the_others_stay() {
        let before = Vec::from_iter(env::vars_os());
        assert_eq!(while_starting(|| env::var(VARIABLE)).as_deref(), Ok("0"));
        assert_eq!(Vec::from_iter(env::vars_os()), before);
    }
}
