//! Copies in two and three dimensions, from each of HIP's four ways to describe one.

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Extent, Kind, Pitched, Transfer};

use super::copy::Memcpy;
use super::{blocking_and_async, pointer};
use crate::c::{Address, In};
use crate::error::{Error, Result, require, require_or};
use crate::stream::Implied;
use crate::{array, device};

/// The pitches below this are those that `memPitch` allows.
const PITCH_LIMIT: usize = i32::MAX as usize;

/// The box that starts at `origin` in a block with `rows` rows in each slice.
fn inside(
    block: Address,
    pitch: usize,
    rows: usize,
    origin: [usize; 3],
    extent: Extent,
) -> Result<Pitched> {
    let start = || {
        // A pitch or a height of zero means that the box has no gaps.
        let row_pitch = if pitch == 0 { extent.width } else { pitch };
        let slice_pitch = row_pitch.checked_mul(if rows == 0 { extent.height } else { rows })?;
        let first = Pitched { address: block, row_pitch, slice_pitch };
        first.checked_offset(origin).filter(|_| block != 0 && extent.width <= row_pitch)
    };
    if extent.is_empty() {
        return Ok(Pitched::linear(block));
    }
    start().filter(|start| stays_inside(block, start.address - block)).ok_or(Error::InvalidValue)
}

/// An origin past the end of an allocation would be taken for an address in the next one.
fn stays_inside(block: Address, distance: usize) -> bool {
    distance == 0
        || pointer::find(block).ok().is_none_or(|(object, offset)| {
            let allocated = matches!(object.kind(), Kind::Device | Kind::Pinned | Kind::Managed);
            !allocated || distance < object.size() - offset
        })
}

/// One end of a driver-style description, and whether it claims to be on a device.
fn driver_end(
    kind: hipMemoryType,
    (host, device, array): (Address, Address, hipArray_t),
    (pitch, rows): (usize, usize),
    origin: [usize; 3],
    extent: Extent,
) -> Result<(Pitched, bool)> {
    let (block, on_device) = match kind {
        hipMemoryTypeHost => (host, false),
        hipMemoryTypeDevice => (device, true),
        hipMemoryTypeUnified | hipMemoryTypeManaged => (device, false),
        hipMemoryTypeArray => return Ok((array::argument(array)?.locate(origin, extent)?, true)),
        _ => return Err(Error::InvalidValue),
    };
    Ok((inside(block, pitch, rows, origin, extent)?, on_device))
}

/// The unit of the width in a 3D description: the element of its arrays, or else a byte.
fn width_unit(p: &hipMemcpy3DParms) -> Result<usize> {
    let arrays = [p.srcArray, p.dstArray].into_iter().filter(|array| !array.is_null());
    let mut sizes = arrays.map(|array| Ok(array::argument(array)?.element_bytes()));
    let unit = sizes.next().unwrap_or(Ok::<_, Error>(1))?;
    require(sizes.all(|other| other == Ok(unit))).map(|()| unit)
}

impl Memcpy {
    fn rectangle(
        (to, to_pitch): (Address, usize),
        (from, from_pitch): (Address, usize),
        (width, height): (usize, usize),
        kind: hipMemcpyKind,
    ) -> Result<Self> {
        let extent = Extent { width, height, depth: 1 };
        let end = |address, row_pitch| Pitched { address, row_pitch, slice_pitch: 0 };
        let transfer = Transfer { to: end(to, to_pitch), from: end(from, from_pitch), extent };
        let fits = extent.is_empty() || width <= to_pitch.min(from_pitch);
        let copy = Self::new(transfer, kind)?;
        require_or(fits, Error::InvalidPitchValue).map(|()| copy)
    }

    pub fn from_3d(p: &hipMemcpy3DParms) -> Result<Self> {
        let (unit, hipExtent { width, height, depth }) = (width_unit(p)?, p.extent);
        let extent = Extent { width: width.saturating_mul(unit), height, depth };
        let end = |array: hipArray_t, block: hipPitchedPtr, at: hipPos| {
            require(array.is_null() != block.ptr.is_null())?;
            if !array.is_null() {
                let origin = [at.x.saturating_mul(unit), at.y, at.z];
                return array::argument(array)?.locate(origin, extent);
            }
            require_or(block.xsize <= block.pitch, Error::InvalidPitchValue)?;
            require(block.pitch < PITCH_LIMIT && at.x.saturating_add(extent.width) <= block.pitch)?;
            // Rows past the end of a slice would be those of the next one.
            require(block.ysize == 0 || at.y.saturating_add(extent.height) <= block.ysize)?;
            inside(block.ptr as Address, block.pitch, block.ysize, [at.x, at.y, at.z], extent)
        };
        let (from, to) =
            (end(p.srcArray, p.srcPtr, p.srcPos)?, end(p.dstArray, p.dstPtr, p.dstPos)?);
        Self::new(Transfer { to, from, extent }, p.kind)
    }

    fn between_peers(p: &hipMemcpy3DPeerParms) -> Result<Self> {
        device::by_id(p.srcDevice).and(device::by_id(p.dstDevice))?;
        let &hipMemcpy3DPeerParms {
            srcArray,
            srcPos,
            srcPtr,
            dstArray,
            dstPos,
            dstPtr,
            extent,
            ..
        } = p;
        let kind = hipMemcpyDefault;
        Self::from_3d(&hipMemcpy3DParms {
            srcArray,
            srcPos,
            srcPtr,
            dstArray,
            dstPos,
            dstPtr,
            extent,
            kind,
        })
    }

    pub fn from_driver_3d(p: &HIP_MEMCPY3D) -> Result<Self> {
        let extent = Extent { width: p.WidthInBytes, height: p.Height, depth: p.Depth };
        if extent.is_empty() {
            return Self::linear(0, 0, 0, hipMemcpyDefault);
        }
        let (to, to_device) = driver_end(
            p.dstMemoryType,
            (p.dstHost as _, p.dstDevice as _, p.dstArray),
            (p.dstPitch, p.dstHeight),
            [p.dstXInBytes, p.dstY, p.dstZ],
            extent,
        )?;
        let (from, from_device) = driver_end(
            p.srcMemoryType,
            (p.srcHost as _, p.srcDevice as _, p.srcArray),
            (p.srcPitch, p.srcHeight),
            [p.srcXInBytes, p.srcY, p.srcZ],
            extent,
        )?;
        let kind = match (from_device, to_device) {
            (false, false) => hipMemcpyDefault,
            (false, true) => hipMemcpyHostToDevice,
            (true, false) => hipMemcpyDeviceToHost,
            (true, true) => hipMemcpyDeviceToDevice,
        };
        Self::new(Transfer { to, from, extent }, kind)
    }

    fn from_driver_2d(p: &hip_Memcpy2D) -> Result<Self> {
        macro_rules! keeping {
            ($($field:ident)*) => { HIP_MEMCPY3D { Depth: 1, $($field: p.$field,)* ..Default::default() } };
        }
        Self::from_driver_3d(&keeping!(
            srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch
            dstXInBytes dstY dstMemoryType dstHost dstDevice dstArray dstPitch WidthInBytes Height
        ))
    }
}

blocking_and_async! {
    #[api(spt)] hipMemcpy2D hipMemcpy2DAsync
        (to: Address, to_pitch: usize, from: Address, from_pitch: usize,
         width: usize, height: usize, kind: hipMemcpyKind)
        => Memcpy::rectangle((to, to_pitch), (from, from_pitch), (width, height), kind);
    #[api(spt)] hipMemcpy3D hipMemcpy3DAsync (description: In<hipMemcpy3DParms>)
        => Memcpy::from_3d(&description.get()?);
    #[api] hipMemcpy3DPeer hipMemcpy3DPeerAsync (description: In<hipMemcpy3DPeerParms>)
        => Memcpy::between_peers(&description.get()?);
    #[api] hipMemcpyParam2D hipMemcpyParam2DAsync (description: In<hip_Memcpy2D>)
        => Memcpy::from_driver_2d(&description.get()?);
    #[api] hipDrvMemcpy3D hipDrvMemcpy3DAsync (description: In<HIP_MEMCPY3D>)
        => Memcpy::from_driver_3d(&description.get()?);
}

#[api]
fn hipDrvMemcpy2DUnaligned(description: In<hip_Memcpy2D>, stream: Implied) -> Result {
    hipMemcpyParam2D(description, stream)
}
