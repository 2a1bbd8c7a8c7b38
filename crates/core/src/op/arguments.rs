//! A kernel's explicit arguments, as bytes.

use std::ffi::c_void;
use std::slice;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::{ArgumentError, Error, Result};
use crate::module::Kernel;

/// The values of a kernel's parameters.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<'a>(Form<'a>);

#[derive(Clone, Copy, Debug)]
enum Form<'a> {
    Packed(&'a [u8]),
    Prefix(&'a [u8]),
    Pointers(*const *const c_void),
}

impl<'a> Arguments<'a> {
    /// A block with each value at the offset that the kernel's metadata gives.
    #[inline]
    pub fn packed(block: &'a [u8]) -> Self {
        Self(Form::Packed(block))
    }

    /// The start of such a block, whose rest is zero.
    #[inline]
    pub fn prefix(start: &'a [u8]) -> Self {
        Self(Form::Prefix(start))
    }

    /// An array with a pointer to each value, as HIP passes them.
    ///
    /// # Safety
    /// During `'a`, `pointers` is null or has an element for each parameter of the kernel that it
    /// is used with, and each element is null or readable for that parameter's size.
    #[inline]
    pub unsafe fn from_pointers(pointers: *const *const c_void) -> Self {
        Self(Form::Pointers(pointers))
    }

    /// A copy of the values in the form that [`Self::packed`] takes.
    #[inline]
    pub(crate) fn to_packed(self, kernel: &Kernel) -> Result<Arc<[u8]>> {
        self.check(kernel)?;
        let mut block = SmallVec::<[u8; 512]>::from_elem(0, kernel.argument_bytes());
        self.write(kernel, &mut block);
        Ok(block[..].into())
    }

    #[inline(always)]
    pub(crate) fn check(self, kernel: &Kernel) -> Result<()> {
        if matches!(self.0, Form::Packed(block) if block.len() >= kernel.argument_bytes()) {
            return Ok(());
        }
        for (index, parameter) in kernel.metadata().arguments.iter().enumerate() {
            if self.value(index, parameter).is_none() {
                return Err(missing(kernel, index));
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn write(self, kernel: &Kernel, block: &mut [u8]) {
        if let Form::Packed(values) = self.0 {
            let size = kernel.argument_bytes();
            return block[..size].copy_from_slice(&values[..size]);
        }
        for (index, parameter) in kernel.metadata().arguments.iter().enumerate() {
            let Some(value) = self.value(index, parameter) else { continue };
            let place = &mut block[parameter.offset as usize..][..parameter.size as usize];
            // Nearly all arguments have one of these sizes, which then need no call to `memcpy`.
            if let (Ok(place), Ok(value)) =
                (<&mut [u8; 8]>::try_from(&mut *place), value.try_into())
            {
                *place = value;
            } else if let (Ok(place), Ok(value)) =
                (<&mut [u8; 4]>::try_from(&mut *place), value.try_into())
            {
                *place = value;
            } else {
                let (given, rest) = place.split_at_mut(value.len());
                given.copy_from_slice(value);
                if !rest.is_empty() {
                    rest.fill(0);
                }
            }
        }
    }

    #[inline]
    fn value(self, index: usize, parameter: &code_object::Argument) -> Option<&'a [u8]> {
        let (offset, size) = (parameter.offset as usize, parameter.size as usize);
        match self.0 {
            Form::Packed(block) => block.get(offset..offset + size),
            Form::Prefix(start) => {
                Some(&start[offset.min(start.len())..(offset + size).min(start.len())])
            }
            Form::Pointers(pointers) if pointers.is_null() => None,
            // SAFETY: promised to `from_pointers`.
            Form::Pointers(pointers) => unsafe {
                let value = pointers.add(index).read();
                (!value.is_null()).then(|| slice::from_raw_parts(value.cast(), size))
            },
        }
    }
}

#[cold]
fn missing(kernel: &Kernel, index: usize) -> Error {
    Error::Argument { kernel: kernel.display_name(), problem: ArgumentError::Missing(index) }
}
