//! The settings of a texture reference, which take effect when it is next bound.

use std::ffi::{c_int, c_uint};

use hip_macros::api;
use hip_sys::*;

use super::driver::{from_flags, to_flags};
use crate::c::{In, Out};
use crate::error::{Error, Result, require, require_or};

pub(super) type Reference = Out<textureReference>;

pub(super) fn update(reference: Reference, change: impl FnOnce(&mut textureReference)) -> Result {
    let mut value = reference.get()?;
    change(&mut value);
    reference.set(value)
}

/// Exports the pairs of calls that set and read one field.
macro_rules! fields {
    ($($set:ident $get:ident $field:ident: $type:ty;)*) => {$(
        #[api]
        fn $set(reference: Reference, new: $type) -> Result {
            update(reference, |value| value.$field = new)
        }

        #[api]
        fn $get(answer: Out<$type>, reference: Reference) -> Result {
            answer.set(reference.get()?.$field)
        }
    )*};
}

fields! {
    hipTexRefSetFilterMode hipTexRefGetFilterMode filterMode: hipTextureFilterMode;
    hipTexRefSetMaxAnisotropy hipTexRefGetMaxAnisotropy maxAnisotropy: c_uint;
    hipTexRefSetMipmapFilterMode hipTexRefGetMipmapFilterMode mipmapFilterMode: hipTextureFilterMode;
    hipTexRefSetMipmapLevelBias hipTexRefGetMipmapLevelBias mipmapLevelBias: f32;
}

#[api]
fn hipTexRefSetMipmapLevelClamp(reference: Reference, least: f32, most: f32) -> Result {
    update(reference, |it| (it.minMipmapLevelClamp, it.maxMipmapLevelClamp) = (least, most))
}

#[api]
fn hipTexRefGetMipmapLevelClamp(least: Out<f32>, most: Out<f32>, reference: Reference) -> Result {
    let value = reference.get()?;
    least.set(value.minMipmapLevelClamp).and(most.set(value.maxMipmapLevelClamp))
}

/// A border can only be transparent black.
#[api]
fn hipTexRefSetBorderColor(reference: Reference, colour: In<[f32; 4]>) -> Result {
    require_or(reference.required().and(colour.get())? == [0.0; 4], Error::NotSupported)
}

#[api]
fn hipTexRefGetBorderColor(colour: Out<[f32; 4]>, reference: Reference) -> Result {
    reference.required().and_then(|_| colour.set([0.0; 4]))
}

#[api]
pub(super) fn hipTexRefSetFormat(
    reference: Reference,
    format: hipArray_Format,
    channels: c_int,
) -> Result {
    update(reference, |value| (value.format, value.numChannels) = (format, channels))
}

#[api]
fn hipTexRefGetFormat(
    format: Out<hipArray_Format>,
    channels: Out<c_int>,
    reference: Reference,
) -> Result {
    let value = reference.get()?;
    format.set(value.format).and(channels.set(value.numChannels))
}

#[api]
fn hipTexRefSetFlags(reference: Reference, flags: c_uint) -> Result {
    update(reference, |value| (value.readMode, value.normalized, value.sRGB) = from_flags(flags))
}

#[api]
fn hipTexRefGetFlags(flags: Out<c_uint>, reference: Reference) -> Result {
    let value = reference.get()?;
    flags.set(to_flags(value.readMode, value.normalized, value.sRGB))
}

#[api]
fn hipTexRefSetAddressMode(
    reference: Reference,
    axis: c_uint,
    mode: hipTextureAddressMode,
) -> Result {
    require(axis < 3)?;
    update(reference, |value| value.addressMode[axis as usize] = mode)
}

#[api]
fn hipTexRefGetAddressMode(
    mode: Out<hipTextureAddressMode>,
    reference: Reference,
    axis: c_uint,
) -> Result {
    mode.set(*reference.get()?.addressMode.get(axis as usize).ok_or(Error::InvalidValue)?)
}
