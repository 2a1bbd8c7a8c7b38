//! The geometries, formats and sampler modes that ROCr knows.

use hsa_sys as sys;

/// Declares an enumeration whose values are ROCr's.
macro_rules! constants {
    ($(#[$doc:meta])* $name:ident { $($(#[$item_doc:meta])* $item:ident = $value:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum $name {
            $($(#[$item_doc])* $item = sys::$value,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$item),*];
        }
    };
}

constants! {
    /// The axes of an image.
    Geometry {
        /// One axis.
        Line = HSA_EXT_IMAGE_GEOMETRY_1D,
        /// One axis, which may be far longer, and is indexed but never sampled.
        Buffer = HSA_EXT_IMAGE_GEOMETRY_1DB,
        /// Layers of one axis.
        LineArray = HSA_EXT_IMAGE_GEOMETRY_1DA,
        /// Two axes.
        Plane = HSA_EXT_IMAGE_GEOMETRY_2D,
        /// Layers of two axes.
        PlaneArray = HSA_EXT_IMAGE_GEOMETRY_2DA,
        /// Three axes.
        Volume = HSA_EXT_IMAGE_GEOMETRY_3D,
    }
}

constants! {
    /// The channels of a texel, in order of address.
    ChannelOrder {
        /// Alpha.
        A = HSA_EXT_IMAGE_CHANNEL_ORDER_A,
        /// Red.
        R = HSA_EXT_IMAGE_CHANNEL_ORDER_R,
        /// Red and green.
        Rg = HSA_EXT_IMAGE_CHANNEL_ORDER_RG,
        /// Red and alpha.
        Ra = HSA_EXT_IMAGE_CHANNEL_ORDER_RA,
        /// Red, green and blue, packed into one word with red highest.
        Rgb = HSA_EXT_IMAGE_CHANNEL_ORDER_RGB,
        /// Red, green, blue and alpha.
        Rgba = HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA,
        /// Blue, green, red and alpha.
        Bgra = HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA,
        /// Alpha, red, green and blue.
        Argb = HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB,
        /// Red, green and blue on the sRGB curve, and a linear alpha.
        Srgba = HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA,
        /// One value for all four channels.
        Intensity = HSA_EXT_IMAGE_CHANNEL_ORDER_INTENSITY,
        /// One value for red, green and blue.
        Luminance = HSA_EXT_IMAGE_CHANNEL_ORDER_LUMINANCE,
        /// A depth.
        Depth = HSA_EXT_IMAGE_CHANNEL_ORDER_DEPTH,
    }
}

constants! {
    /// How a channel is stored. Kernels see the normalised types as floats.
    ChannelType {
        /// -1 to 1 in 8 bits.
        Snorm8 = HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8,
        /// -1 to 1 in 16 bits.
        Snorm16 = HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16,
        /// 0 to 1 in 8 bits.
        Unorm8 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8,
        /// 0 to 1 in 16 bits.
        Unorm16 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16,
        /// 0 to 1, three channels of 5 bits.
        Unorm555 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_555,
        /// 0 to 1, three channels of 5, 6 and 5 bits.
        Unorm565 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565,
        /// 0 to 1, three channels of 10 bits.
        Unorm101010 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_101010,
        /// `i8`.
        I8 = HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8,
        /// `i16`.
        I16 = HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16,
        /// `i32`.
        I32 = HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
        /// `u8`.
        U8 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8,
        /// `u16`.
        U16 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16,
        /// `u32`.
        U32 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32,
        /// A half-precision float.
        F16 = HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT,
        /// `f32`.
        F32 = HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT,
    }
}

constants! {
    /// What a sampler finds outside the image.
    Addressing {
        /// The nearest texel.
        ClampToEdge = HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
        /// Transparent black.
        ClampToBorder = HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER,
        /// The image again.
        Repeat = HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT,
        /// The image again, flipped every other time.
        Mirror = HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT,
    }
}

constants! {
    /// What a sampler finds between the centres of texels.
    Filter {
        /// The nearest texel.
        Nearest = HSA_EXT_SAMPLER_FILTER_MODE_NEAREST,
        /// A blend of the texels around.
        Linear = HSA_EXT_SAMPLER_FILTER_MODE_LINEAR,
    }
}
