//! The boundary with C, which every exported call crosses by way of `#[api]`.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hip_sys::{hipError_t, hipSuccess};
use rocdev::raw::api_call;

use crate::error::{Error, Result};

thread_local! {
    /// The outcome of the thread's latest call. As in all of ROCm 6, success replaces an error.
    pub static LAST_STATUS: Cell<hipError_t> = const { Cell::new(hipSuccess) };
}

/// Runs the body of the HIP call `name`, and gives C its status.
#[inline(always)]
pub fn enter(name: &'static str, body: impl FnOnce() -> Result) -> hipError_t {
    let outcome = api_call(|| name, describe, || guard(Err(Error::Unknown), body));
    let status = outcome.map_or_else(|error| error as hipError_t, |()| hipSuccess);
    LAST_STATUS.set(status);
    status
}

fn describe(&outcome: &Result) -> (String, bool) {
    match outcome {
        Ok(()) => ("hipSuccess".into(), false),
        Err(error) => (format!("hipError{error:?}"), error != Error::NotReady),
    }
}

/// Keeps a panic from unwinding into C, giving `fallback` instead.
#[inline(always)]
pub fn guard<T>(fallback: T, body: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(fallback)
}

/// A `&'static CStr` made of string literals.
macro_rules! c_text {
    ($($part:expr),*) => {
        const {
            match ::std::ffi::CStr::from_bytes_with_nul(concat!($($part,)* "\0").as_bytes()) {
                Ok(text) => text,
                Err(_) => panic!("the text holds a NUL"),
            }
        }
    };
}
pub(crate) use c_text;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_the_last_error_of_its_own_thread() {
        let unknown = Error::Unknown as hipError_t;
        assert_eq!(enter("test", || panic!("on purpose")), unknown);
        assert_eq!(LAST_STATUS.get(), unknown);
        assert_eq!(std::thread::spawn(|| LAST_STATUS.get()).join().unwrap(), hipSuccess);
    }
}
