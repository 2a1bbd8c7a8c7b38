//! C's pointer parameters as types that check for null.
//!
//! A value of these types stands for the caller's promise that the pointer, unless null, is valid
//! for the length of the call. They come only from C, as parameters, or from an `unsafe`
//! constructor, and that is why using them is safe. Which error code null earns is
//! left to each front end.
//!
//! ```
//! use rocdev_c_pointers::{In, Out, Refusal};
//!
//! struct Invalid;
//! impl Refusal for Invalid {
//!     const BAD_POINTER: Self = Invalid;
//! }
//!
//! extern "C" fn double(result: Out<i32, Invalid>, value: In<i32, Invalid>) -> bool {
//!     value.get().and_then(|value| result.set(2 * value)).is_ok()
//! }
//!
//! let mut result = 0;
//! // SAFETY: both outlive the calls.
//! let (to, from) = unsafe { (Out::new(&raw mut result), In::new(&21)) };
//! assert!(double(to, from) && !double(to, In::absent()));
//! assert_eq!(result, 42);
//! ```
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

use std::alloc::Layout;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::{ptr, slice};

/// A front end's error type.
pub trait Refusal: Sized {
    /// The error for a pointer that is null or misaligned.
    const BAD_POINTER: Self;
}

fn require<E: Refusal>(condition: bool) -> Result<(), E> {
    if condition { Ok(()) } else { Err(E::BAD_POINTER) }
}

/// A pointer through which a call returns a value, or an array of them.
#[repr(transparent)]
pub struct Out<T, E>(*mut T, PhantomData<E>);

/// A pointer to a value, or an array of them, that a call reads.
#[repr(transparent)]
pub struct In<T, E>(*const T, PhantomData<E>);

macro_rules! pointer_basics {
    ($name:ident, $raw:ty) => {
        impl<T, E: Refusal> $name<T, E> {
            /// Wraps a pointer that C passed inside a structure or an array.
            ///
            /// # Safety
            /// `pointer` is null, or valid for what the call at hand does with it.
            pub unsafe fn new(pointer: $raw) -> Self {
                Self(pointer, PhantomData)
            }

            /// The pointer as a number, for parameters that are also keys or may be numbers.
            pub fn address(self) -> usize {
                self.0.addr()
            }

            /// Whether it is null.
            pub fn is_null(self) -> bool {
                self.0.is_null()
            }

            /// Gives an untyped pointer the type that the call's other parameters imply.
            pub fn cast<U>(self) -> $name<U, E> {
                $name(self.0.cast(), PhantomData)
            }

            /// Refuses null now, for calls that must do so before they have any effect.
            pub fn required(self) -> Result<Self, E> {
                require(!self.is_null()).map(|()| self)
            }
        }

        impl<T, E> Copy for $name<T, E> {}

        impl<T, E> Clone for $name<T, E> {
            fn clone(&self) -> Self {
                *self
            }
        }
    };
}

pointer_basics!(Out, *mut T);
pointer_basics!(In, *const T);

impl<T: Copy, E: Refusal> Out<T, E> {
    /// Null, for a result that one call does not ask of another.
    pub fn unwanted() -> Self {
        Self(ptr::null_mut(), PhantomData)
    }

    /// Writes the result.
    pub fn set(self, value: T) -> Result<(), E> {
        self.set_all(&[value])
    }

    /// Sets a result that the caller need not ask for.
    pub fn set_if_wanted(self, value: T) {
        let _ = self.set(value);
    }

    /// Fills the start of an array, whose length the call has been told and has checked.
    pub fn set_all(self, values: &[T]) -> Result<(), E> {
        let bytes = self.required()?.0.cast::<u8>();
        // SAFETY: the caller of the C function vouches for the pointer, though not its alignment.
        unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast(), bytes, size_of_val(values)) };
        Ok(())
    }

    /// Like [`Self::set_all`], for values that are not in an array yet.
    pub fn set_each(self, values: impl Iterator<Item = T>) -> Result<(), E> {
        let start = self.required()?.0;
        values
            .enumerate()
            .try_for_each(|(index, value)| Self(start.wrapping_add(index), PhantomData).set(value))
    }

    /// Reads a parameter that is both argument and result.
    pub fn get(self) -> Result<T, E> {
        self.as_input().get()
    }

    /// The same pointer, for reading what the caller has put there.
    pub fn as_input(self) -> In<T, E> {
        In(self.0, PhantomData)
    }
}

impl<E: Refusal> Out<c_char, E> {
    /// Writes as much of `text` as fits in `capacity` bytes with a terminator.
    pub fn set_text(self, text: &str, capacity: usize) -> Result<(), E> {
        let room = capacity.checked_sub(1).ok_or(E::BAD_POINTER)?;
        self.set_each(text.bytes().take(room).chain([0]).map(|byte| byte as c_char))
    }
}

impl<T: Copy, E: Refusal> In<T, E> {
    /// Null, for an argument that one call does not pass to another.
    pub fn absent() -> Self {
        Self(ptr::null(), PhantomData)
    }

    /// Reads the value.
    pub fn get(self) -> Result<T, E> {
        self.at(0)
    }

    /// An element of an array whose length the call's rules imply.
    pub fn at(self, index: usize) -> Result<T, E> {
        let start = self.required()?.0;
        // SAFETY: the caller of the C function vouches for the array.
        Ok(unsafe { start.add(index).read_unaligned() })
    }

    /// An array of `length` elements. An empty one may be null.
    pub fn slice(&self, length: usize) -> Result<&[T], E> {
        if length == 0 {
            return Ok(&[]);
        }
        require(self.required()?.0.is_aligned() && Layout::array::<T>(length).is_ok())?;
        // SAFETY: the caller of the C function vouches for the array, and for its length.
        Ok(unsafe { slice::from_raw_parts(self.0, length) })
    }
}

impl<E: Refusal> In<c_char, E> {
    /// The string, up to its terminator.
    pub fn c_str(&self) -> Result<&CStr, E> {
        let start = self.required()?.0;
        // SAFETY: the caller of the C function vouches for the terminator.
        Ok(unsafe { CStr::from_ptr(start) })
    }

    /// The string as text, with any bytes that are not UTF-8 replaced.
    pub fn text(self) -> Result<String, E> {
        Ok(self.c_str()?.to_string_lossy().into_owned())
    }
}

/// A `&'static CStr` made of string literals.
#[macro_export]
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
