//! Texture objects as the driver-style calls describe them.

use std::ffi::c_uint;

use hip_macros::api;
use hip_sys::*;

use super::object::{Texture, hipDestroyTextureObject};
use super::resource::Resource;
use crate::array::Element;
use crate::c::{Address, In, Out};
use crate::error::{Error, Result};

/// One structure from the fields of the same names in another.
macro_rules! alike {
    (view $type:ident, $from:expr) => {
        alike!($type, $from, format width height depth firstMipmapLevel lastMipmapLevel firstLayer lastLayer)
    };
    (settings $type:ident, $from:expr) => {
        alike!($type, $from, addressMode filterMode maxAnisotropy mipmapFilterMode mipmapLevelBias
            minMipmapLevelClamp maxMipmapLevelClamp borderColor)
    };
    ($type:ident, $from:expr, $($field:ident)*) => {{
        #[allow(clippy::needless_update, reason = "only one of each pair has more fields")]
        let made = $type { $($field: $from.$field,)* ..Default::default() };
        made
    }};
}

/// The settings that `HIP_TRSF_*` flags stand for: read mode, normalised coordinates and sRGB.
pub fn from_flags(flags: c_uint) -> (hipTextureReadMode, i32, i32) {
    let has = |flag| flags & flag != 0;
    let mode = if has(HIP_TRSF_READ_AS_INTEGER) {
        hipReadModeElementType
    } else {
        hipReadModeNormalizedFloat
    };
    (mode, has(HIP_TRSF_NORMALIZED_COORDINATES).into(), has(HIP_TRSF_SRGB).into())
}

pub fn to_flags(mode: hipTextureReadMode, normalized: i32, srgb: i32) -> c_uint {
    let flag = |set: bool, flag| if set { flag } else { 0 };
    flag(mode == hipReadModeElementType, HIP_TRSF_READ_AS_INTEGER)
        | flag(normalized != 0, HIP_TRSF_NORMALIZED_COORDINATES)
        | flag(srgb != 0, HIP_TRSF_SRGB)
}

fn decode(given: &HIP_RESOURCE_DESC) -> Result<Resource> {
    Ok(match given.resType {
        // SAFETY: the type says which member of the union the program has filled.
        HIP_RESOURCE_TYPE_ARRAY => Resource::Array(unsafe { given.res.array.hArray } as _),
        HIP_RESOURCE_TYPE_LINEAR => {
            // SAFETY: likewise.
            let row = unsafe { given.res.linear };
            let element = Element::new(row.format, row.numChannels)?;
            Resource::Linear { address: row.devPtr as _, element, bytes: row.sizeInBytes }
        }
        HIP_RESOURCE_TYPE_PITCH2D => {
            // SAFETY: likewise.
            let rows = unsafe { given.res.pitch2D };
            let element = Element::new(rows.format, rows.numChannels)?;
            let (width, height, pitch) = (rows.width, rows.height, rows.pitchInBytes);
            Resource::Pitched { address: rows.devPtr as _, element, width, height, pitch }
        }
        HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
            // SAFETY: likewise.
            Resource::Mipmap(unsafe { given.res.mipmap.hMipmappedArray } as _)
        }
        _ => return Err(Error::InvalidValue),
    })
}

fn encode(resource: Resource) -> HIP_RESOURCE_DESC {
    let mut answer = HIP_RESOURCE_DESC::default();
    let res = &mut answer.res;
    answer.resType = match resource {
        Resource::Array(array) => {
            res.array.hArray = array as _;
            HIP_RESOURCE_TYPE_ARRAY
        }
        Resource::Mipmap(mipmap) => {
            res.mipmap.hMipmappedArray = mipmap as _;
            HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY
        }
        Resource::Linear { address, element, bytes } => {
            (res.linear.devPtr, res.linear.sizeInBytes) = (address as _, bytes);
            (res.linear.format, res.linear.numChannels) =
                (element.array_format(), element.channels);
            HIP_RESOURCE_TYPE_LINEAR
        }
        Resource::Pitched { address, element, width, height, pitch } => {
            (res.pitch2D.devPtr, res.pitch2D.pitchInBytes) = (address as _, pitch);
            (res.pitch2D.format, res.pitch2D.numChannels) =
                (element.array_format(), element.channels);
            (res.pitch2D.width, res.pitch2D.height) = (width, height);
            HIP_RESOURCE_TYPE_PITCH2D
        }
    };
    answer
}

#[api]
fn hipTexObjectCreate(
    handle: Out<Address>,
    resource: In<HIP_RESOURCE_DESC>,
    given: In<HIP_TEXTURE_DESC>,
    view: In<HIP_RESOURCE_VIEW_DESC>,
) -> Result {
    let (handle, given, resource) = (handle.required()?, given.get()?, decode(&resource.get()?)?);
    let mut settings = alike!(settings hipTextureDesc, given);
    (settings.readMode, settings.normalizedCoords, settings.sRGB) = from_flags(given.flags);
    let view = view.get().ok().map(|view| alike!(view hipResourceViewDesc, view));
    handle.set(Texture { resource, settings, view, reference: None }.create(None)?)
}

#[api]
fn hipTexObjectDestroy(handle: Address) -> Result {
    hipDestroyTextureObject(handle)
}

#[api]
fn hipTexObjectGetResourceDesc(resource: Out<HIP_RESOURCE_DESC>, handle: Address) -> Result {
    resource.set(encode(Texture::of(handle)?.resource))
}

#[api]
fn hipTexObjectGetResourceViewDesc(answer: Out<HIP_RESOURCE_VIEW_DESC>, handle: Address) -> Result {
    let view = Texture::of(handle)?.view.unwrap_or_default();
    answer.set(alike!(view HIP_RESOURCE_VIEW_DESC, view))
}

#[api]
fn hipTexObjectGetTextureDesc(answer: Out<HIP_TEXTURE_DESC>, handle: Address) -> Result {
    let settings = Texture::of(handle)?.settings;
    let flags = to_flags(settings.readMode, settings.normalizedCoords, settings.sRGB);
    answer.set(HIP_TEXTURE_DESC { flags, ..alike!(settings HIP_TEXTURE_DESC, settings) })
}
