//! What an image has beyond other memory objects.

use opencl_sys::*;
use rocdev_core::image::Layout;

use crate::c::Address;
use crate::error::{Error, Result};

/// A `cl_image_format`: the channel order and the channel type.
pub type ImageFormat = [cl_uint; 2];

pub struct Image {
    pub kind: cl_mem_object_type,
    pub format: ImageFormat,
    pub layout: Layout,
    /// The spacing of the texels on the devices.
    pub pitches: [usize; 2],
    /// Their spacing as the program knows it.
    pub host_pitches: [usize; 2],
    /// For each device of the context, if it can have this image.
    pub on_device: Vec<Option<rocdev_core::image::Image>>,
}

impl Image {
    /// What a kernel on the device at this place in the context takes for it.
    pub fn descriptor(&self, device: usize) -> Result<Address> {
        Ok(self.on_device[device].as_ref().ok_or(Error::InvalidImageSize)?.handle() as Address)
    }
}
