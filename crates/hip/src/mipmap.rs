//! Mipmapped arrays: an array for each level, of half the size of the one before.

use std::ffi::c_uint;

use hip_macros::api;
use hip_sys::*;

use crate::array::{ARRAYS, create, hipFreeArray, shape_of};
use crate::c::{In, Out, Plain};
use crate::error::{Error, Result, require};
use crate::handle::{Table, Tag};

static MIPMAPS: Table<hipMipmappedArray, Vec<Plain<hipArray_t>>> = Table::new(Tag::MipmappedArray);

/// The array of each level.
pub fn levels(mipmap: hipMipmappedArray_t) -> Result<Vec<hipArray_t>> {
    Ok(MIPMAPS.get(mipmap).ok_or(Error::InvalidHandle)?.iter().map(|level| level.0).collect())
}

/// Forgets those whose levels a reset has freed.
pub fn sweep() {
    for mipmap in MIPMAPS.all().filter(|levels| ARRAYS.get(levels[0].0).is_none()) {
        MIPMAPS.remove(mipmap.handle());
    }
}

/// There is always one level, and none after the first that is a single texel.
fn add(mipmap: Out<hipMipmappedArray_t>, shape: HIP_ARRAY3D_DESCRIPTOR, count: c_uint) -> Result {
    let (mipmap, has_layers) = (mipmap.required()?, shape.Flags & hipArrayLayered != 0);
    let longest =
        shape.Width.max(shape.Height).max(if has_layers { 1 } else { shape.Depth.max(1) });
    let mut levels = Vec::new();
    let made = (0..count.clamp(1, longest.ilog2() + 1)).try_for_each(|level| {
        let shrunk = |size: usize| (size >> level).max(size.min(1));
        let Depth = if has_layers { shape.Depth } else { shrunk(shape.Depth) };
        let (Width, Height) = (shrunk(shape.Width), shrunk(shape.Height));
        levels.push(Plain(create(HIP_ARRAY3D_DESCRIPTOR { Width, Height, Depth, ..shape })?));
        Ok(())
    });
    let added = made.and_then(|()| MIPMAPS.insert(levels.clone()));
    mipmap.set(added.inspect_err(|_| levels.iter().for_each(|level| drop(ARRAYS.remove(level.0))))?)
}

#[api]
fn hipMipmappedArrayCreate(
    mipmap: Out<hipMipmappedArray_t>,
    shape: In<HIP_ARRAY3D_DESCRIPTOR>,
    count: c_uint,
) -> Result {
    add(mipmap, shape.get()?, count)
}

#[api]
fn hipMallocMipmappedArray(
    mipmap: Out<hipMipmappedArray_t>,
    channels: In<hipChannelFormatDesc>,
    extent: hipExtent,
    count: c_uint,
    flags: c_uint,
) -> Result {
    add(mipmap, shape_of(channels, extent, flags)?, count)
}

#[api(also = "hipMipmappedArrayDestroy")]
fn hipFreeMipmappedArray(mipmap: hipMipmappedArray_t) -> Result {
    require(!mipmap.is_null())?;
    let levels = MIPMAPS.remove(mipmap).ok_or(Error::ContextIsDestroyed)?;
    // A program may have freed a level by itself.
    levels.iter().filter(|it| ARRAYS.get(it.0).is_some()).try_for_each(|it| hipFreeArray(it.0))
}

#[api(also = "hipMipmappedArrayGetLevel")]
fn hipGetMipmappedArrayLevel(
    array: Out<hipArray_t>,
    mipmap: hipMipmappedArray_t,
    level: c_uint,
) -> Result {
    array.required()?.set(*levels(mipmap)?.get(level as usize).ok_or(Error::InvalidValue)?)
}
