//! HIP's three ways to name the type of a texel.

use std::ffi::{c_int, c_uint};

use hip_sys::*;
use rocdev_core::image::{ChannelOrder, ChannelType, Format};

use crate::error::{Error, Result, require};

/// Each type of channel, in the order of `hipResourceViewFormat`, with its kind and its bits.
const TYPES: [(hipArray_Format, ChannelType, hipChannelFormatKind, i32); 8] = [
    (HIP_AD_FORMAT_UNSIGNED_INT8, ChannelType::U8, hipChannelFormatKindUnsigned, 8),
    (HIP_AD_FORMAT_SIGNED_INT8, ChannelType::I8, hipChannelFormatKindSigned, 8),
    (HIP_AD_FORMAT_UNSIGNED_INT16, ChannelType::U16, hipChannelFormatKindUnsigned, 16),
    (HIP_AD_FORMAT_SIGNED_INT16, ChannelType::I16, hipChannelFormatKindSigned, 16),
    (HIP_AD_FORMAT_UNSIGNED_INT32, ChannelType::U32, hipChannelFormatKindUnsigned, 32),
    (HIP_AD_FORMAT_SIGNED_INT32, ChannelType::I32, hipChannelFormatKindSigned, 32),
    (HIP_AD_FORMAT_HALF, ChannelType::F16, hipChannelFormatKindFloat, 16),
    (HIP_AD_FORMAT_FLOAT, ChannelType::F32, hipChannelFormatKindFloat, 32),
];

/// One, two or four channels of one type.
#[derive(Clone, Copy)]
pub struct Element {
    /// An index into `TYPES`.
    kind: usize,
    pub channels: c_uint,
}

impl Element {
    pub fn new(format: hipArray_Format, channels: c_uint) -> Result<Self> {
        let kind = TYPES.iter().position(|known| known.0 == format).ok_or(Error::InvalidValue)?;
        require(matches!(channels, 1 | 2 | 4)).map(|()| Self { kind, channels })
    }

    pub fn from_channels(given: hipChannelFormatDesc) -> Result<Self> {
        Self::all().find(|element| element.to_channels() == given).ok_or(Error::InvalidValue)
    }

    /// `None` if the view keeps its array's format.
    pub fn from_view(format: hipResourceViewFormat) -> Result<Option<Self>> {
        // The formats after these are block-compressed.
        let nth = |index| Self::all().nth(index as usize).ok_or(Error::NotSupported);
        format.checked_sub(hipResViewFormatUnsignedChar1).map(nth).transpose()
    }

    fn all() -> impl Iterator<Item = Self> {
        (0..TYPES.len()).flat_map(|kind| [1, 2, 4].map(|channels| Self { kind, channels }))
    }

    pub fn array_format(self) -> hipArray_Format {
        TYPES[self.kind].0
    }

    pub fn to_channels(self) -> hipChannelFormatDesc {
        let (.., f, bits) = TYPES[self.kind];
        let [x, y, z, w] = [0, 1, 2, 3].map(|at| if at < self.channels { bits } else { 0 });
        hipChannelFormatDesc { x, y, z, w, f }
    }

    pub fn bytes(self) -> usize {
        self.format().texel_bytes()
    }

    /// The format in which kernels see the values as they are stored.
    pub fn format(self) -> Format {
        let order = match self.channels {
            1 => ChannelOrder::R,
            2 => ChannelOrder::Rg,
            _ => ChannelOrder::Rgba,
        };
        Format { order, channel: TYPES[self.kind].1 }
    }

    /// The format in which a texture reads them. Only short integers can be normalised.
    pub fn format_for(self, texture: &hipTextureDesc) -> Format {
        let Format { order, channel } = self.format();
        let channel = match channel {
            _ if texture.readMode != hipReadModeNormalizedFloat => channel,
            ChannelType::U8 => ChannelType::Unorm8,
            ChannelType::I8 => ChannelType::Snorm8,
            ChannelType::U16 => ChannelType::Unorm16,
            ChannelType::I16 => ChannelType::Snorm16,
            _ => channel,
        };
        let srgb = texture.sRGB != 0 && order == ChannelOrder::Rgba;
        Format { order: if srgb { ChannelOrder::Srgba } else { order }, channel }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipCreateChannelDesc(
    x: c_int,
    y: c_int,
    z: c_int,
    w: c_int,
    f: hipChannelFormatKind,
) -> hipChannelFormatDesc {
    hipChannelFormatDesc { x, y, z, w, f }
}
