//! Setting memory to a value.

use std::ffi::c_int;

use hip_macros::api;
use hip_sys::*;
use rocdev::Grain;
use rocdev::raw::{Extent, Fill, Pattern, Pitched, Place};

use super::pointer;
use crate::c::Address;
use crate::error::{Error, Result, require};
use crate::graph;
use crate::stream::{self, Implied};

/// `count` copies of `element`, in a row.
pub fn row(to: Address, element: &[u8], count: usize) -> Result<Fill> {
    let extent = Extent::linear(count.checked_mul(element.len()).ok_or(Error::InvalidValue)?);
    Ok(Fill { to: Pitched::linear(to), extent, pattern: Pattern::new(element)? })
}

pub fn block(to: hipPitchedPtr, value: c_int, extent: hipExtent) -> Result<Fill> {
    let extent = Extent { width: extent.width, height: extent.height, depth: extent.depth };
    require(extent.is_empty() || extent.width <= to.pitch)?;
    let slice_pitch = to.pitch.saturating_mul(if to.ysize == 0 { extent.height } else { to.ysize });
    let to = Pitched { address: to.ptr as Address, row_pitch: to.pitch, slice_pitch };
    Ok(Fill { to, extent, pattern: Pattern::new(&[value as u8])? })
}

pub fn rectangle(
    to: Address,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
) -> Result<Fill> {
    let to = hipPitchedPtr { ptr: to as _, pitch, xsize: width, ysize: height };
    block(to, value, hipExtent { width, height, depth: 1 })
}

/// Fills in stream order.
fn enqueue(fill: Fill, stream: hipStream_t) -> Result {
    // SAFETY: HIP requires the program to leave the memory alone until the fill is done.
    Ok(unsafe { stream::resolve(stream)?.fill_raw(&fill) }?)
}

/// Also waits, unless the target is the start of an ordinary device allocation. That is AMD's rule.
fn run(fill: Fill, stream: hipStream_t) -> Result {
    graph::check_blocking_call(&*stream::resolve(stream)?)?;
    enqueue(fill, stream)?;
    let ordinary = pointer::find(fill.to.address).is_ok_and(|(object, offset)| {
        matches!((object.place(), object.grain(), offset), (Place::Device(_), Grain::Coarse, 0))
    });
    if !fill.extent.is_empty() && (!ordinary || pointer::is_synchronous(fill.to.address)) {
        stream::resolve(stream)?.synchronize()?;
    }
    Ok(())
}

#[api(spt)]
fn hipMemset(to: Address, value: c_int, size: usize, stream: Implied) -> Result {
    run(row(to, &[value as u8], size)?, stream)
}

#[api(spt)]
fn hipMemsetAsync(to: Address, value: c_int, size: usize, stream: hipStream_t) -> Result {
    enqueue(row(to, &[value as u8], size)?, stream)
}

macro_rules! typed_fills {
    ($($blocking:ident $asynchronous:ident $element:ident;)*) => {$(
        #[api]
        fn $blocking(to: Address, value: $element, count: usize, stream: Implied) -> Result {
            run(row(to, &value.to_le_bytes(), count)?, stream)
        }

        #[api]
        fn $asynchronous(to: Address, value: $element, count: usize, stream: hipStream_t) -> Result {
            enqueue(row(to, &value.to_le_bytes(), count)?, stream)
        }
    )*};
}

typed_fills! {
    hipMemsetD8 hipMemsetD8Async u8;
    hipMemsetD16 hipMemsetD16Async u16;
    hipMemsetD32 hipMemsetD32Async u32;
}

#[api(spt)]
fn hipMemset2D(
    to: Address,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
    stream: Implied,
) -> Result {
    run(rectangle(to, pitch, value, width, height)?, stream)
}

#[api(spt)]
fn hipMemset2DAsync(
    to: Address,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> Result {
    enqueue(rectangle(to, pitch, value, width, height)?, stream)
}

#[api(spt)]
fn hipMemset3D(to: hipPitchedPtr, value: c_int, extent: hipExtent, stream: Implied) -> Result {
    run(block(to, value, extent)?, stream)
}

#[api(spt)]
fn hipMemset3DAsync(
    to: hipPitchedPtr,
    value: c_int,
    extent: hipExtent,
    stream: hipStream_t,
) -> Result {
    enqueue(block(to, value, extent)?, stream)
}
