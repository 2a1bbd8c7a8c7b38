//! Why an image is refused.

use hsa::image::{ChannelOrder, ChannelType, Geometry};

/// Why an image cannot be made or used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// The device has no such format, or not for this geometry.
    #[error("the device has no {2:?} images of {0:?} in {1:?}")]
    Format(ChannelOrder, ChannelType, Geometry),
    /// An axis is empty, or longer than the device allows.
    #[error("an image of {size:?} texels is empty or exceeds the limit of {limit:?}")]
    Size {
        /// The size asked for.
        size: [usize; 3],
        /// The largest of this geometry.
        limit: [usize; 3],
    },
    /// The memory for an image starts, or has its rows, where the hardware cannot address them.
    #[error("an image's address must be aligned, and its pitch one that the GPU allows")]
    Placement,
    /// A region is not inside its image.
    #[error("texels from {0:?} up to {1:?} are not all inside the image")]
    Outside([usize; 3], [usize; 3]),
    /// The two images of a copy have texels of different sizes.
    #[error("the images have texels of different sizes")]
    TexelSize,
}
