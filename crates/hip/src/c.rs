//! C's pointer parameters as types that check for null.
//!
//! A value of these types stands for the caller's promise that the pointer, unless null, is valid
//! for the length of the call. They come only from C, as parameters, or from an `unsafe`
//! constructor, and that is why using them is safe. Null is `hipErrorInvalidValue` throughout.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use crate::error::{Error, Result, require};

/// A pointer through which a call returns a value, or an array of them.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A pointer to a value, or an array of them, that a call reads.
#[repr(transparent)]
pub struct In<T>(*const T);

/// A pointer that is only looked up or passed to the device layer, never followed here.
pub type Address = usize;

/// A NUL-terminated string.
pub type Text = In<c_char>;

macro_rules! pointer_basics {
    ($name:ident, $raw:ty) => {
        impl<T> $name<T> {
            /// Wraps a pointer that C passed inside a structure or an array.
            ///
            /// # Safety
            /// `pointer` is null, or valid for what the call at hand does with it.
            pub unsafe fn new(pointer: $raw) -> Self {
                Self(pointer)
            }

            pub fn is_null(self) -> bool {
                self.0.is_null()
            }

            /// Refuses null now, for calls that must do so before they have any effect.
            pub fn required(self) -> Result<Self> {
                require(!self.is_null()).map(|()| self)
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
    };
}

pointer_basics!(Out, *mut T);
pointer_basics!(In, *const T);

impl<T: Copy> Out<T> {
    /// Null, for a result that one call does not ask of another.
    pub fn unwanted() -> Self {
        Self(ptr::null_mut())
    }

    /// The pointer as a number, for parameters that are also keys.
    pub fn address(self) -> Address {
        self.0.addr()
    }

    pub fn set(self, value: T) -> Result {
        self.set_all(&[value])
    }

    /// Sets a result that the caller need not ask for.
    pub fn set_if_wanted(self, value: T) {
        let _ = self.set(value);
    }

    /// Fills the start of an array, whose length the call has been told and has checked.
    pub fn set_all(self, values: &[T]) -> Result {
        let bytes = self.required()?.0.cast::<u8>();
        // SAFETY: the caller of the C function vouches for the pointer, though not its alignment.
        unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast(), bytes, size_of_val(values)) };
        Ok(())
    }

    /// Like [`Self::set_all`], for values that are not in an array yet.
    pub fn set_each(self, values: impl Iterator<Item = T>) -> Result {
        let start = self.required()?.0;
        values.enumerate().try_for_each(|(index, value)| Self(start.wrapping_add(index)).set(value))
    }

    /// Reads a parameter that is both argument and result.
    pub fn get(self) -> Result<T> {
        In(self.0).get()
    }
}

impl Out<c_void> {
    /// Gives a `void*` the type that the call's other parameters imply.
    pub fn cast<T>(self) -> Out<T> {
        Out(self.0.cast())
    }
}

impl Out<c_char> {
    /// Writes as much of `text` as fits in `capacity` bytes with a terminator.
    pub fn set_text(self, text: &str, capacity: usize) -> Result {
        let room = capacity.checked_sub(1).ok_or(Error::InvalidValue)?;
        self.set_each(text.bytes().take(room).chain([0]).map(|byte| byte as c_char))
    }
}

impl In<c_void> {
    /// Gives a `const void*` the type that the call's other parameters imply.
    pub fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }

    /// The pointer as a number, for parameters that may be either.
    pub fn address(self) -> usize {
        self.0.addr()
    }
}

impl<T: Copy> In<T> {
    pub fn get(self) -> Result<T> {
        self.at(0)
    }

    /// An element of an array whose length the call's rules imply.
    pub fn at(self, index: usize) -> Result<T> {
        let start = self.required()?.0;
        // SAFETY: the caller of the C function vouches for the array.
        Ok(unsafe { start.add(index).read_unaligned() })
    }

    /// An array of `length` elements. An empty one may be null.
    pub fn slice(&self, length: usize) -> Result<&[T]> {
        if length == 0 {
            return Ok(&[]);
        }
        require(self.required()?.0.is_aligned() && length <= isize::MAX as usize / size_of::<T>())?;
        // SAFETY: the caller of the C function vouches for the array, and for its length.
        Ok(unsafe { slice::from_raw_parts(self.0, length) })
    }
}

impl Text {
    pub fn c_str(&self) -> Result<&CStr> {
        let start = self.required()?.0;
        // SAFETY: the caller of the C function vouches for the terminator.
        Ok(unsafe { CStr::from_ptr(start) })
    }

    /// The string as text, with any bytes that are not UTF-8 replaced.
    pub fn text(self) -> Result<String> {
        Ok(self.c_str()?.to_string_lossy().into_owned())
    }
}

/// A number as C's `int`, or the greatest `int` if it is too large.
pub fn int(value: impl TryInto<i32>) -> i32 {
    value.try_into().unwrap_or(i32::MAX)
}
