//! What a texture shows, and how it is sampled.

use hip_sys::*;
use rocdev_core::Device;
use rocdev_core::image::{ALIGNMENT, Geometry, Image, Layout};

use crate::array::{self, Element};
use crate::c::Address;
use crate::error::{Error, Result, require};

/// The texels of a texture or surface, from either of HIP's two ways to describe them.
#[derive(Clone, Copy)]
pub enum Resource {
    /// The array's handle.
    Array(usize),
    /// The mipmapped array's handle.
    Mipmap(usize),
    Linear {
        address: Address,
        element: Element,
        bytes: usize,
    },
    Pitched {
        address: Address,
        element: Element,
        width: usize,
        height: usize,
        pitch: usize,
    },
}

impl Resource {
    pub fn decode(given: &hipResourceDesc) -> Result<Self> {
        Ok(match given.resType {
            // SAFETY: the type says which member of the union the program has filled.
            hipResourceTypeArray => Self::Array(unsafe { given.res.array.array } as _),
            hipResourceTypeLinear => {
                // SAFETY: likewise.
                let row = unsafe { given.res.linear };
                let element = Element::from_channels(row.desc)?;
                Self::Linear { address: row.devPtr as _, element, bytes: row.sizeInBytes }
            }
            hipResourceTypePitch2D => {
                // SAFETY: likewise.
                let rows = unsafe { given.res.pitch2D };
                let element = Element::from_channels(rows.desc)?;
                let (width, height, pitch) = (rows.width, rows.height, rows.pitchInBytes);
                Self::Pitched { address: rows.devPtr as _, element, width, height, pitch }
            }
            // SAFETY: likewise.
            hipResourceTypeMipmappedArray => Self::Mipmap(unsafe { given.res.mipmap.mipmap } as _),
            _ => return Err(Error::InvalidValue),
        })
    }

    pub fn encode(self) -> hipResourceDesc {
        let mut answer = hipResourceDesc::default();
        match self {
            Self::Array(array) => {
                (answer.resType, answer.res.array.array) = (hipResourceTypeArray, array as _);
            }
            Self::Mipmap(mipmap) => {
                (answer.resType, answer.res.mipmap.mipmap) =
                    (hipResourceTypeMipmappedArray, mipmap as _);
            }
            Self::Linear { address, element, bytes } => {
                answer.resType = hipResourceTypeLinear;
                answer.res.linear.devPtr = address as _;
                answer.res.linear.desc = element.to_channels();
                answer.res.linear.sizeInBytes = bytes;
            }
            Self::Pitched { address, element, width, height, pitch } => {
                answer.resType = hipResourceTypePitch2D;
                answer.res.pitch2D.devPtr = address as _;
                answer.res.pitch2D.desc = element.to_channels();
                answer.res.pitch2D.width = width;
                answer.res.pitch2D.height = height;
                answer.res.pitch2D.pitchInBytes = pitch;
            }
        }
        answer
    }

    /// The image that a texture on `device` reads. `viewed` replaces an array's own element.
    pub fn image(
        self,
        device: Device,
        texture: &hipTextureDesc,
        viewed: Option<Element>,
    ) -> Result<Image> {
        let over = |geometry, element: Element, size, address, pitch| {
            let layout = Layout { geometry, format: element.format_for(texture), size };
            Ok(device.image_over(layout, address, pitch)?)
        };
        match self {
            Self::Array(array) => {
                let array = array::argument(array as _)?;
                let format = viewed.unwrap_or(array.element).format_for(texture);
                Ok(array.image.view(device, format)?)
            }
            Self::Mipmap(mipmap) => match crate::mipmap::levels(mipmap as _)?[..] {
                [only] => Self::Array(only as _).image(device, texture, viewed),
                [first, ..] if texture.maxMipmapLevelClamp <= 0.0 => {
                    Self::Array(first as _).image(device, texture, viewed)
                }
                _ => Err(Error::NotSupported
                    .because("a texture can show only the first level of a mipmap")),
            },
            Self::Linear { address, element, bytes } => {
                over(Geometry::Buffer, element, [bytes / element.bytes(), 1, 1], address, 0)
            }
            Self::Pitched { address, element, width, height, pitch } => {
                require(pitch.is_multiple_of(ALIGNMENT))?;
                over(Geometry::Plane, element, [width, height, 1], address, pitch)
            }
        }
    }
}
