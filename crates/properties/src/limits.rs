//! Limits that differ between front ends on the same hardware.

use hsa::{Agent, Query};

use crate::Properties;

/// OpenCL programs keep this limit in 32-bit byte counts, which 2^27 texels of 16 bytes still fit.
const OPENCL_MAX_BUFFER_TEXELS: u32 = 1 << 27;

/// A programming interface that embeds the device layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrontEnd {
    /// HIP, whose view Rust programs share.
    Hip,
    /// OpenCL.
    OpenCl,
}

/// The largest images, in texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageLimits {
    /// The width of a 1D image.
    pub width_1d: u32,
    /// The length of a 1D image that views a buffer.
    pub buffer_texels: u32,
    /// The extent of a 2D image.
    pub extent_2d: [u32; 2],
    /// The extent of a 3D image.
    pub extent_3d: [u32; 3],
    /// The layers of an image array.
    pub layers: u32,
}

/// A GPU's limits as one front end reports them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The compute units to size a grid by. HIP counts those that a cooperative launch may use.
    pub compute_units: u32,
    /// The largest images, if there is image hardware.
    pub images: Option<ImageLimits>,
}

impl Properties {
    /// The most scratch memory that ROCr gives one wave, on any GPU.
    pub const MAX_WAVE_SCRATCH_BYTES: u32 = ((1 << 13) - 1) * 1024;

    /// The largest stack that a work-item can have, in a wave of the native size.
    pub fn max_stack_bytes(&self) -> u32 {
        Self::MAX_WAVE_SCRATCH_BYTES / self.wave_size.max(1)
    }

    /// This GPU's limits in the view of `front_end`. One process may use both views.
    pub fn limits(&self, front_end: FrontEnd) -> Limits {
        let compute_units = match (front_end, self.cooperative_compute_units) {
            (FrontEnd::OpenCl, _) | (_, 0) => self.compute_units,
            (FrontEnd::Hip, cooperative) => cooperative,
        };
        Limits { compute_units, images: self.images.map(|images| images.seen_by(front_end)) }
    }
}

impl ImageLimits {
    /// `None` if the GPU has no image hardware, or ROCr was built without images.
    pub(crate) fn query(gpu: Agent) -> Option<Self> {
        let width_1d = gpu.get(Query::IMAGE_1D).ok().filter(|extent| extent[0] != 0)?[0];
        let [width, height, _] = gpu.get(Query::IMAGE_2D).ok()?;
        Some(Self {
            width_1d,
            buffer_texels: gpu.get(Query::IMAGE_BUFFER).ok()?[0],
            extent_2d: [width, height],
            extent_3d: gpu.get(Query::IMAGE_3D).ok()?,
            layers: gpu.get(Query::IMAGE_LAYERS).ok()?[0],
        })
    }

    fn seen_by(self, front_end: FrontEnd) -> Self {
        let most = match front_end {
            FrontEnd::Hip => u32::MAX,
            FrontEnd::OpenCl => OPENCL_MAX_BUFFER_TEXELS,
        };
        Self { buffer_texels: self.buffer_texels.min(most), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opencl_caps_image_buffers_and_never_above_the_hardware() {
        let seen = |buffer_texels, front_end| {
            let (extent_2d, extent_3d) = ([1; 2], [1; 3]);
            let hardware =
                ImageLimits { width_1d: 1, buffer_texels, extent_2d, extent_3d, layers: 1 };
            hardware.seen_by(front_end).buffer_texels
        };
        assert_eq!(seen(u32::MAX, FrontEnd::Hip), u32::MAX);
        assert_eq!(seen(u32::MAX, FrontEnd::OpenCl), 134_217_728);
        assert_eq!(seen(65_536, FrontEnd::OpenCl), 65_536);
    }
}
