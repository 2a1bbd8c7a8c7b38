//! The boundary with C, which every exported call crosses by way of `#[api]`.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::{hipError_t, hipSuccess};
use rocdev_core::{Runtime, api_call};

use crate::error::{self, Error, Result};
use crate::release::release;

thread_local! {
    /// The outcome of the thread's latest call.
    static LAST_STATUS: Cell<hipError_t> = const { Cell::new(hipSuccess) };
    /// That of its latest call that failed.
    pub static LAST_FAILURE: Cell<hipError_t> = const { Cell::new(hipSuccess) };
}

/// The threads whose last status is not success. While there are none, a call that succeeds need not
/// look for its thread's variables, which in a shared library takes a call of its own.
static UNSUCCESSFUL_THREADS: AtomicUsize = AtomicUsize::new(0);

pub fn last_status() -> hipError_t {
    LAST_STATUS.get()
}

/// Returns the one before.
#[inline(never)]
pub fn replace_last_status(status: hipError_t) -> hipError_t {
    let old = LAST_STATUS.replace(status);
    match (old == hipSuccess, status == hipSuccess) {
        (true, false) => _ = UNSUCCESSFUL_THREADS.fetch_add(1, Relaxed),
        (false, true) => _ = UNSUCCESSFUL_THREADS.fetch_sub(1, Relaxed),
        _ => {}
    }
    old
}

/// Shows the HIP call `name` in the log and the trace, if there are any.
#[inline(always)]
pub fn watch(name: &'static str, call: impl FnOnce() -> hipError_t) -> hipError_t {
    api_call(|| name, describe, call)
}

fn describe(&status: &hipError_t) -> (String, bool) {
    let has_failed = status != hipSuccess && status != Error::NotReady as hipError_t;
    (error::name_of(status).to_string_lossy().into_owned(), has_failed)
}

/// Runs the body of the HIP call `name`, and gives C its status.
#[inline(always)]
pub fn enter(name: &'static str, body: impl FnOnce() -> Result) -> hipError_t {
    let outcome = guard(Err(Error::Unknown), || {
        Runtime::check_not_forked()?;
        body()
    });
    let status = outcome.map_or_else(|error| fail(name, error), |()| hipSuccess);
    if status != hipSuccess || UNSUCCESSFUL_THREADS.load(Relaxed) > 0 {
        replace_last_status(status);
    }
    status
}

#[cold]
fn fail(name: &str, error: Error) -> hipError_t {
    let status = release().code_of(name, error as hipError_t);
    if error != Error::NotReady {
        LAST_FAILURE.set(status);
    }
    status
}

/// Keeps a panic from unwinding into C, giving `fallback` instead.
#[inline(always)]
pub fn guard<T>(fallback: T, body: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(fallback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_the_last_error_of_its_own_thread() {
        let unknown = Error::Unknown as hipError_t;
        assert_eq!(enter("test", || panic!("on purpose")), unknown);
        assert_eq!(last_status(), unknown);
        assert_eq!(std::thread::spawn(last_status).join().unwrap(), hipSuccess);
        enter("test", || Ok(()));
        assert_eq!(last_status(), hipSuccess);
    }
}
