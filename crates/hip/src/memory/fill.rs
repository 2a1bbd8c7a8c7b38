//! Setting memory to a value.

use std::ffi::c_int;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Extent, Fill, Pattern, Pitched, Place};
use rocdev_core::{Grain, Stream};

use super::{blocking_and_async, pointer};
use crate::c::Address;
use crate::capture_mode;
use crate::error::{Error, Result, require};
use crate::stream::{self, Implied};

/// A fill, as the program has described it.
pub struct Memset(pub Fill);

impl Memset {
    /// `count` copies of `element`, in a row.
    pub fn row(to: Address, element: &[u8], count: usize) -> Result<Self> {
        let extent = Extent::linear(count.checked_mul(element.len()).ok_or(Error::InvalidValue)?);
        Ok(Self(Fill { to: Pitched::linear(to), extent, pattern: Pattern::new(element)? }))
    }

    fn rectangle(
        to: Address,
        pitch: usize,
        value: c_int,
        width: usize,
        height: usize,
    ) -> Result<Self> {
        let to = hipPitchedPtr { ptr: to as _, pitch, xsize: width, ysize: height };
        Self::block(to, value, hipExtent { width, height, depth: 1 })
    }

    /// `height` rows, each of `count` copies of `element`.
    pub fn rows(
        to: Address,
        pitch: usize,
        element: &[u8],
        count: usize,
        height: usize,
    ) -> Result<Self> {
        let Self(mut fill) = Self::row(to, element, count)?;
        (fill.to.row_pitch, fill.extent.height) = (pitch, height);
        Ok(Self(fill))
    }

    fn block(to: hipPitchedPtr, value: c_int, extent: hipExtent) -> Result<Self> {
        let extent = Extent { width: extent.width, height: extent.height, depth: extent.depth };
        require(extent.is_empty() || extent.width <= to.pitch)?;
        let slice_pitch =
            to.pitch.saturating_mul(if to.ysize == 0 { extent.height } else { to.ysize });
        let to = Pitched { address: to.ptr as Address, row_pitch: to.pitch, slice_pitch };
        Ok(Self(Fill { to, extent, pattern: Pattern::new(&[value as u8])? }))
    }

    /// Fills in stream order.
    fn enqueue(&self, stream: hipStream_t) -> Result {
        self.enqueue_on(&*stream::resolve(stream)?)
    }

    fn enqueue_on(&self, stream: &Stream) -> Result {
        // SAFETY: HIP requires the program to leave the memory alone until the fill is done.
        Ok(unsafe { stream.fill_raw(&self.0) }?)
    }

    /// Also waits, unless the target starts an ordinary device allocation. That is AMD's rule.
    fn run(&self, stream: hipStream_t) -> Result {
        let (Fill { to, extent, .. }, stream) = (self.0, stream::resolve(stream)?);
        capture_mode::check_blocking_call(&stream)?;
        self.enqueue_on(&stream)?;
        let ordinary = pointer::find(to.address).is_ok_and(|(object, offset)| {
            matches!((object.place(), object.grain(), offset), (Place::Device(_), Grain::Coarse, 0))
        });
        if !extent.is_empty() && (!ordinary || pointer::is_synchronous(to.address)) {
            stream.synchronize()?;
        }
        Ok(())
    }
}

blocking_and_async! {
    #[api(spt)] hipMemset hipMemsetAsync (to: Address, value: c_int, size: usize)
        => Memset::row(to, &[value as u8], size);
    #[api] hipMemsetD8 hipMemsetD8Async (to: Address, value: u8, count: usize)
        => Memset::row(to, &[value], count);
    #[api] hipMemsetD16 hipMemsetD16Async (to: Address, value: u16, count: usize)
        => Memset::row(to, &value.to_le_bytes(), count);
    #[api] hipMemsetD32 hipMemsetD32Async (to: Address, value: u32, count: usize)
        => Memset::row(to, &value.to_le_bytes(), count);
    #[api(spt)] hipMemset2D hipMemset2DAsync
        (to: Address, pitch: usize, value: c_int, width: usize, height: usize)
        => Memset::rectangle(to, pitch, value, width, height);
    #[api] hipMemsetD2D8 hipMemsetD2D8Async
        (to: Address, pitch: usize, value: u8, count: usize, height: usize)
        => Memset::rows(to, pitch, &value.to_le_bytes(), count, height);
    #[api] hipMemsetD2D16 hipMemsetD2D16Async
        (to: Address, pitch: usize, value: u16, count: usize, height: usize)
        => Memset::rows(to, pitch, &value.to_le_bytes(), count, height);
    #[api] hipMemsetD2D32 hipMemsetD2D32Async
        (to: Address, pitch: usize, value: u32, count: usize, height: usize)
        => Memset::rows(to, pitch, &value.to_le_bytes(), count, height);
    #[api(spt)] hipMemset3D hipMemset3DAsync (to: hipPitchedPtr, value: c_int, extent: hipExtent)
        => Memset::block(to, value, extent);
}
