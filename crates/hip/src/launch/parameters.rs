//! A launch's shape and arguments, as C passes them.

use std::ffi::c_void;
use std::slice;

use hip_sys::*;
use rocdev_core::Arguments;
use rocdev_core::{Grid, Kernel, LaunchConfig};

use crate::c::In;
use crate::error::{Error, Result, require};

#[inline]
pub fn shape(grid: dim3, block: dim3, shared_bytes: usize) -> LaunchConfig {
    let axes = |dim3 { x, y, z }| [x, y, z];
    LaunchConfig { grid: Grid::Groups(axes(grid)), group: axes(block), shared_bytes }
}

/// `kernelParams`: null, or an array with a pointer to each argument.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Pointers(*const *const c_void);

impl Pointers {
    /// # Safety
    /// C passed `pointers` as a kernel's arguments, in the call at hand.
    pub unsafe fn new(pointers: *mut *mut c_void) -> Self {
        Self(pointers.cast_const().cast())
    }

    #[inline]
    pub fn arguments(&self) -> Arguments<'_> {
        // SAFETY: the caller of the C function vouches for the array.
        unsafe { Arguments::from_pointers(self.0) }
    }
}

/// `extra`: null, or a list of keys and values that locates all arguments in one block.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Extra(In<usize>);

impl Extra {
    /// # Safety
    /// C passed `list` as a launch's `extra`, in the call at hand.
    pub unsafe fn new(list: *const usize) -> Self {
        // SAFETY: promised by the caller.
        Self(unsafe { In::new(list) })
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The arguments of a launch that passes them in one of the two ways.
    #[inline]
    pub fn arguments<'a>(
        &'a self,
        pointers: &'a Pointers,
        kernel: &Kernel,
    ) -> Result<Arguments<'a>> {
        if self.is_null() {
            return Ok(pointers.arguments());
        }
        require(pointers.0.is_null())?;
        let (mut block, mut size) = (None, None);
        for index in (0..).step_by(2) {
            let value = match self.0.at(index)? {
                HIP_LAUNCH_PARAM_BUFFER_POINTER => &mut block,
                HIP_LAUNCH_PARAM_BUFFER_SIZE => &mut size,
                HIP_LAUNCH_PARAM_END => break,
                _ => return Err(Error::InvalidValue),
            };
            require(value.replace(self.0.at(index + 1)?).is_none())?;
        }
        let (block, size) = block.zip(size).ok_or(Error::InvalidValue)?;
        let needed = kernel.argument_bytes();
        if needed == 0 {
            return Ok(Arguments::packed(&[]));
        }
        // SAFETY: the caller of the C function vouches for the list's values.
        let size = unsafe { In::new(size as *const usize) }.get()?;
        require(block != 0 && size != 0)?;
        // Tensile leaves out the last arguments when its kernel will not use them.
        // SAFETY: likewise; and no more is read than the stated size.
        Ok(Arguments::prefix(unsafe {
            slice::from_raw_parts(block as *const u8, size.min(needed))
        }))
    }
}
