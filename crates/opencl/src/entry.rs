//! The boundary with C, which every call crosses: no panic passes it, and errors become codes.
//!
//! The loader calls through a table, so a function needs no exported name, only an address. Each
//! trait here gives the address of a C function that wraps a Rust one of any number of parameters.

use std::any::type_name;
use std::panic::{AssertUnwindSafe, catch_unwind};

use opencl_sys::{CL_SUCCESS, cl_int};
use rocdev_core::{Runtime, api_call};

use crate::c::{Address, Out};
use crate::error::{Error, Result};

/// A call that returns its status.
pub trait Status<Parameters> {
    const WRAPPER: *const ();
}

/// A call that returns a pointer, and its status through one more parameter.
pub trait Making<Parameters> {
    const WRAPPER: *const ();
}

/// What such a call has made: the pointer, and the status that goes with it.
pub trait Made {
    fn parts(self) -> (Address, Result);
}

impl Made for Address {
    fn parts(self) -> (Address, Result) {
        (self, Ok(()))
    }
}

/// A call that returns a pointer or nothing, and has no way to tell its status.
pub trait Silent<Parameters> {
    const WRAPPER: *const ();
}

pub const fn status<P, F: Status<P> + Copy>(_: F) -> *const () {
    F::WRAPPER
}

pub const fn making<P, F: Making<P> + Copy>(_: F) -> *const () {
    F::WRAPPER
}

pub const fn silent<P, F: Silent<P> + Copy>(_: F) -> *const () {
    F::WRAPPER
}

/// Runs `call` on the function whose type is `F`.
#[inline(always)]
fn enter<F: Copy, T>(call: impl FnOnce(F) -> Result<T>) -> Result<T> {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: `F` has no bytes and is `Copy`, and a value of it was given to get the wrapper.
    let function = unsafe { std::mem::zeroed() };
    let guarded = move || {
        Runtime::check_not_forked()?;
        catch_unwind(AssertUnwindSafe(|| call(function))).unwrap_or(Err(Error::OutOfResources))
    };
    api_call(|| name_in(type_name::<F>()), describe, guarded)
}

#[cold]
fn name_in(path: &str) -> &str {
    path.rsplit("::").find(|part| part.starts_with("cl")).unwrap_or(path)
}

fn describe<T>(result: &Result<T>) -> (String, bool) {
    match result {
        Ok(_) => ("CL_SUCCESS".into(), false),
        Err(error) => (format!("{error:?} ({})", *error as cl_int), true),
    }
}

#[inline(always)]
pub fn code<T>(result: &Result<T>) -> cl_int {
    result.as_ref().map_or_else(|error| *error as cl_int, |_| CL_SUCCESS)
}

macro_rules! wrappers {
    () => { wrappers!(@); };
    ($first:ident $($rest:ident)*) => { wrappers!(@ $first $($rest)*); wrappers!($($rest)*); };
    (@ $($P:ident)*) => {
        impl<F: Copy + Fn($($P),*) -> Result, $($P),*> Status<($($P,)*)> for F {
            const WRAPPER: *const () = {
                extern "C" fn wrap<F: Copy + Fn($($P),*) -> Result, $($P),*>($($P: $P),*) -> cl_int {
                    code(&enter(move |function: F| function($($P),*)))
                }
                wrap::<F, $($P),*> as _
            };
        }

        impl<F: Copy + Fn($($P),*) -> Result<T>, T: Made, $($P),*> Making<(T, $($P,)*)> for F {
            const WRAPPER: *const () = {
                extern "C" fn wrap<F: Copy + Fn($($P),*) -> Result<T>, T: Made, $($P),*>(
                    $($P: $P,)* status: Out<cl_int>
                ) -> Address {
                    let mut made = 0;
                    let result = enter(|function: F| {
                        let result;
                        (made, result) = function($($P),*)?.parts();
                        result
                    });
                    status.set_if_wanted(code(&result));
                    made
                }
                wrap::<F, T, $($P),*> as _
            };
        }

        impl<F: Copy + Fn($($P),*) -> Result<Address>, $($P),*> Silent<($($P,)*)> for F {
            const WRAPPER: *const () = {
                extern "C" fn wrap<F: Copy + Fn($($P),*) -> Result<Address>, $($P),*>(
                    $($P: $P),*
                ) -> Address {
                    enter(move |function: F| function($($P),*)).unwrap_or(0)
                }
                wrap::<F, $($P),*> as _
            };
        }
    };
}

wrappers!(A B C D E G H I J K L M N O);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code() {
        let wrapper = status(|number: u32| if number > 0 { panic!("on purpose") } else { Ok(()) });
        // SAFETY: this is the signature that `status` gives it.
        let call: extern "C" fn(u32) -> cl_int = unsafe { std::mem::transmute(wrapper) };
        assert_eq!([call(0), call(1)], [CL_SUCCESS, opencl_sys::CL_OUT_OF_RESOURCES]);
    }
}
