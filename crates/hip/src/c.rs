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
