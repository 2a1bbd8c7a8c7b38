//! C's parameters. A null pointer is `hipErrorInvalidValue` throughout.

use std::ffi::c_char;

use crate::error::Error;

/// A pointer through which a call returns a value, or an array of them.
pub type Out<T> = c_pointers::Out<T, Error>;

/// A pointer to a value, or an array of them, that a call reads.
pub type In<T> = c_pointers::In<T, Error>;

/// A pointer that is only looked up or passed to the device layer, never followed here.
pub type Address = usize;

/// A NUL-terminated string.
pub type Text = In<c_char>;

impl c_pointers::Refusal for Error {
    const BAD_POINTER: Self = Self::InvalidValue;
}

/// A number as C's `int`, or the greatest `int` if it is too large.
pub fn int(value: impl TryInto<i32>) -> i32 {
    value.try_into().unwrap_or(i32::MAX)
}

/// A handle or a C structure, whose pointers are kept only to be given back.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Plain<T>(pub T);

// SAFETY: nothing follows the pointers.
unsafe impl<T: Copy> Send for Plain<T> {}
// SAFETY: likewise.
unsafe impl<T: Copy> Sync for Plain<T> {}
