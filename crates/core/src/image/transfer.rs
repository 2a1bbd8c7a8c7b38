//! Reads, writes, copies and fills of images, in stream order.

use super::{Image, Region};
use crate::error::{ImageError, Result};
use crate::op::{Fill, Pitched, Transfer};
use crate::stream::Stream;

impl Stream {
    /// Copies from any memory into `region` of an image.
    ///
    /// # Safety
    /// As for [`Self::copy_raw`].
    pub unsafe fn write_image(&self, image: &Image, region: Region, from: Pitched) -> Result<()> {
        let (to, extent) = image.locate(region)?;
        // SAFETY: promised by the caller.
        unsafe { self.copy_raw(&Transfer { to, from, extent }) }
    }

    /// Copies `region` of an image to any memory.
    ///
    /// # Safety
    /// As for [`Self::copy_raw`].
    pub unsafe fn read_image(&self, to: Pitched, image: &Image, region: Region) -> Result<()> {
        let (from, extent) = image.locate(region)?;
        // SAFETY: promised by the caller.
        unsafe { self.copy_raw(&Transfer { to, from, extent }) }
    }

    /// Copies `region` of `from` to `origin` in `to`, without converting the texels.
    ///
    /// # Safety
    /// As for [`Self::copy_raw`].
    pub unsafe fn copy_image(
        &self,
        to: &Image,
        origin: [usize; 3],
        from: &Image,
        region: Region,
    ) -> Result<()> {
        if to.layout().format.texel_bytes() != from.layout().format.texel_bytes() {
            return Err(ImageError::TexelSize.into());
        }
        let (to, _) = to.locate(Region { origin, ..region })?;
        // SAFETY: promised by the caller.
        unsafe { self.read_image(to, from, region) }
    }

    /// Sets `region` to a colour, given as for [`Format::texel`](super::Format::texel).
    ///
    /// # Safety
    /// As for [`Self::fill_raw`].
    pub unsafe fn fill_image(&self, image: &Image, region: Region, colour: [u32; 4]) -> Result<()> {
        let ((to, extent), pattern) = (image.locate(region)?, image.layout().format.texel(colour)?);
        // SAFETY: promised by the caller.
        unsafe { self.fill_raw(&Fill { to, extent, pattern }) }
    }
}
