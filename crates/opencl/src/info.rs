//! Answers to the `clGet...Info` calls.

use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_version};

use crate::c::{Out, Properties};
use crate::error::{Error, Result, require};

/// The bytes of an answer. Its size follows from the Rust type that it is made from.
pub struct Answer(Vec<u8>);

impl Answer {
    /// An array of no elements.
    pub const EMPTY: Self = Self(Vec::new());

    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self(items.into_iter().flat_map(|item| item.into().0).collect())
    }

    /// A `cl_name_version`.
    pub fn named_version(name: &str, version: cl_version) -> Self {
        let mut bytes = [&version.to_ne_bytes(), name.as_bytes()].concat();
        bytes.resize(size_of::<cl_version>() + CL_NAME_VERSION_MAX_NAME_SIZE, 0);
        Self(bytes)
    }

    /// Writes the answer and its size, each if it is wanted.
    pub fn give(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        if !value.is_null() {
            require(room >= self.0.len(), Error::InvalidValue)?;
            value.set_all(&self.0)?;
        }
        size.set_if_wanted(self.0.len());
        Ok(())
    }
}

pub const fn version(major: u32, minor: u32) -> cl_version {
    major << 22 | minor << 12
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Answer {
            fn from(number: $number) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }
    )*};
}

numbers!(u8, i32, u32, u64, usize);

impl From<bool> for Answer {
    fn from(flag: bool) -> Self {
        u32::from(flag).into()
    }
}

impl From<&[u8]> for Answer {
    /// The bytes as a C string.
    fn from(text: &[u8]) -> Self {
        Self([text, &[0]].concat())
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Properties> for Answer {
    fn from(properties: &Properties) -> Self {
        Self::list(properties.0.iter().copied())
    }
}

/// The [`Answer`] to the query `$name`. Any that is not listed returns `CL_INVALID_VALUE`.
macro_rules! answer {
    ($name:expr; $($query:pat => $value:expr,)*) => {
        match $name {
            $($query => $crate::info::Answer::from($value),)*
            _ => return Err($crate::error::Error::InvalidValue),
        }
    };
}
pub(crate) use answer;
