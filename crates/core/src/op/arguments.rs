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
        // SAFETY: checked above.
        unsafe { self.write(kernel, &mut block) };
        Ok(block[..].into())
    }

    #[inline(always)]
    pub(crate) fn check(self, kernel: &Kernel) -> Result<()> {
        let places = &kernel.layout().parameters;
        let absent = match self.0 {
            Form::Packed(block) if block.len() >= kernel.argument_bytes() => None,
            Form::Packed(block) => places.iter().position(|place| place.end > block.len()),
            Form::Prefix(_) => None,
            Form::Pointers(pointers) if pointers.is_null() => (!places.is_empty()).then_some(0),
            Form::Pointers(pointers) => {
                // SAFETY: promised to `from_pointers`.
                (0..places.len()).find(|&at| unsafe { *pointers.add(at) }.is_null())
            }
        };
        absent.map_or(Ok(()), |index| Err(missing(kernel, index)))
    }

    /// # Safety
    /// They have passed [`Self::check`] for `kernel`.
    #[inline]
    pub(crate) unsafe fn write(self, kernel: &Kernel, block: &mut [u8]) {
        let block = &mut block[..kernel.argument_bytes()];
        let pointers = match self.0 {
            Form::Pointers(pointers) => pointers,
            Form::Packed(given) | Form::Prefix(given) => {
                let (start, rest) = block.split_at_mut(given.len().min(block.len()));
                start.copy_from_slice(&given[..start.len()]);
                return rest.fill(0);
            }
        };
        for (index, place) in kernel.layout().parameters.iter().enumerate() {
            let place = &mut block[place.clone()];
            // SAFETY: promised to `from_pointers`, and the check has found no null pointer.
            let value =
                unsafe { slice::from_raw_parts((*pointers.add(index)).cast(), place.len()) };
            // Nearly all arguments have one of these sizes, which then need no call to `memcpy`.
            match place.len() {
                8 => copy::<8>(place, value),
                4 => copy::<4>(place, value),
                _ => place.copy_from_slice(value),
            }
        }
    }
}

/// By way of a value, which keeps the compiler from joining the cases into one `memcpy` again.
#[inline(always)]
fn copy<const N: usize>(place: &mut [u8], value: &[u8]) {
    if let (Some(place), Some(value)) = (place.first_chunk_mut::<N>(), value.first_chunk::<N>()) {
        *place = *value;
    }
}

#[cold]
fn missing(kernel: &Kernel, index: usize) -> Error {
    Error::Argument { kernel: kernel.display_name(), problem: ArgumentError::Missing(index) }
}
