//! Images and samplers.
//!
//! An image is linear memory, with [padded rows](Layout::pitches), and a descriptor through which kernels
//! read, write and sample it. It is never tiled, so moving its texels is an ordinary pitched copy,
//! and any suitably aligned memory can be seen as an image.
//!
//! ```
//! use rocdev_core::image::{ChannelOrder, ChannelType, Format, Geometry, Layout, Region};
//! use rocdev_core::Pitched;
//!
//! let gpu = rocdev_core::Runtime::get()?.device(0)?;
//! let format = Format { order: ChannelOrder::R, channel: ChannelType::U8 };
//! let image = gpu.new_image(Layout { geometry: Geometry::Plane, format, size: [3, 2, 1] })?;
//! let (stream, whole, mut texels) = (gpu.new_stream()?, image.layout().whole(), [0u8; 6]);
//! let to = Pitched { address: texels.as_mut_ptr() as usize, row_pitch: 3, slice_pitch: 6 };
//! // SAFETY: nothing else uses the image, and `texels` has room for all of it.
//! unsafe {
//!     stream.fill_image(&image, whole, [1; 4])?;
//!     stream.fill_image(&image, Region { origin: [1, 1, 0], size: [2, 1, 1] }, [300; 4])?;
//!     stream.read_image(to, &image, whole)?;
//! }
//! assert_eq!(texels, [1, 1, 1, 1, 255, 255]);
//! # Ok::<(), rocdev_core::Error>(())
//! ```

mod descriptor;
mod format;
mod layout;
mod transfer;

pub use descriptor::{Image, Sampler, Table};
pub use format::Format;
pub use hsa::image::{Access, Addressing, ChannelOrder, ChannelType, Filter, Geometry, Sampling};
pub use layout::{ALIGNMENT, Layout, Region};

pub use crate::error::ImageError;
