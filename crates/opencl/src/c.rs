//! C's parameters. A null pointer is `CL_INVALID_VALUE` unless a call says otherwise.

use std::ffi::c_char;

use opencl_sys::{cl_bitfield, cl_uint};

use crate::error::{Error, Result, require};

/// A pointer through which a call returns a value, or an array of them.
pub type Out<T> = c_pointers::Out<T, Error>;

/// A pointer to a value, or an array of them, that a call reads.
pub type In<T> = c_pointers::In<T, Error>;

/// A NUL-terminated string.
pub type Text = In<c_char>;

/// A pointer that is only looked up, handed back or passed to the device layer.
pub type Address = usize;

impl c_pointers::Refusal for Error {
    const BAD_POINTER: Self = Self::InvalidValue;
}

/// An array given by a length and a pointer, which must agree on whether it is empty.
#[inline]
pub fn array<T: Copy>(length: cl_uint, items: &In<T>) -> Result<&[T]> {
    require((length == 0) == items.is_null(), Error::InvalidValue)?;
    items.slice(length as usize)
}

/// Returns as many of `items` as there is room for, and how many there are.
pub fn give_array<T: Copy>(items: &[T], room: cl_uint, to: Out<T>, count: Out<cl_uint>) -> Result {
    require(to.is_null() || room > 0, Error::InvalidValue)?;
    count.set_if_wanted(items.len() as cl_uint);
    if to.is_null() { Ok(()) } else { to.set_all(&items[..items.len().min(room as usize)]) }
}

/// A list of names and values that ends in zero, kept as it was given since queries return it.
#[derive(Default)]
pub struct Properties(pub Vec<u64>);

impl Properties {
    /// Fails with `error` if a name is repeated or not among `known`.
    pub fn read(list: In<u64>, known: &[u64], error: Error) -> Result<Self> {
        let mut read = Self::default();
        if list.is_null() {
            return Ok(read);
        }
        while let name @ 1.. = list.at(read.0.len())? {
            require(known.contains(&name) && read.get(name).is_none(), error)?;
            read.0.extend([name, list.at(read.0.len() + 1)?]);
        }
        read.0.push(0);
        Ok(read)
    }

    pub fn get(&self, name: impl Into<u64>) -> Option<u64> {
        let name = name.into();
        self.0.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1])
    }
}

/// Whether `flags` has no more than one of the bits in `group`.
pub fn at_most_one(flags: cl_bitfield, group: cl_bitfield) -> bool {
    (flags & group).count_ones() <= 1
}
