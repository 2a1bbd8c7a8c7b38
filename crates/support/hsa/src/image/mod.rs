//! ROCr's image extension: the descriptors through which kernels use images and samplers.

mod constants;

pub use constants::{Addressing, ChannelOrder, ChannelType, Filter, Geometry};
use hsa_sys as sys;

use crate::error::{ask, call};
use crate::{Agent, Result};

/// How a sampler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampling {
    /// Whether coordinates run from 0 to 1, instead of counting texels.
    pub normalized: bool,
    /// The same along every axis.
    pub addressing: Addressing,
    /// The same along every axis.
    pub filter: Filter,
}

/// What kernels may do with images of some format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Read them.
    pub read: bool,
    /// Write them.
    pub write: bool,
    /// Read and write one image in the same kernel.
    pub read_write: bool,
}

/// An image whose rows follow each other in memory.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    /// Its axes.
    pub geometry: Geometry,
    /// Its format.
    pub format: (ChannelOrder, ChannelType),
    /// Texels along each axis, none zero. The axis after the last counts an array's layers.
    pub size: [usize; 3],
    /// Where the GPU finds its first texel.
    pub address: usize,
    /// Bytes from one row to the next.
    pub row_pitch: usize,
    /// Whether ROCr would tile a volume although it is asked not to.
    pub tiles_volumes: bool,
}

const LINEAR: sys::hsa_ext_image_data_layout_t = sys::HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR;

fn raw_format((order, channel): (ChannelOrder, ChannelType)) -> sys::hsa_ext_image_format_t {
    sys::hsa_ext_image_format_t { channel_order: order as u32, channel_type: channel as u32 }
}

/// What kernels on `gpu` may do with such images.
pub fn access(gpu: Agent, geometry: Geometry, of: (ChannelOrder, ChannelType)) -> Result<Access> {
    let (geometry, format) = (geometry as u32, raw_format(of));
    // SAFETY: the answer is a `u32`.
    let mask: u32 = unsafe {
        ask!(hsa_ext_image_get_capability_with_layout(gpu.raw(), geometry, &format, LINEAR))?
    };
    let read_write = mask & sys::HSA_EXT_IMAGE_CAPABILITY_READ_WRITE != 0;
    Ok(Access {
        read: read_write || mask & sys::HSA_EXT_IMAGE_CAPABILITY_READ_ONLY != 0,
        write: read_write || mask & sys::HSA_EXT_IMAGE_CAPABILITY_WRITE_ONLY != 0,
        read_write,
    })
}

/// The descriptor of an image, in memory that one GPU can read. It does not own the texels.
#[derive(Debug)]
pub struct Image(Agent, sys::hsa_ext_image_t);

impl Image {
    /// Describes `image` to `gpu`.
    pub fn new(gpu: Agent, image: &Linear) -> Result<Self> {
        if image.geometry != Geometry::Volume || !image.tiles_volumes {
            return Self::create(gpu, image);
        }
        // In rows, an array has the same layout, and its descriptor differs only in the type.
        const TYPE_SHIFT: u32 = 28;
        const TYPE_3D: u32 = 10;
        let array = Self::create(gpu, &Linear { geometry: Geometry::PlaneArray, ..*image })?;
        // SAFETY: the handle is the address of the descriptor, in host memory, and nothing uses it yet.
        let word = unsafe { &mut *(array.address() as *mut u32).add(3) };
        *word = *word & ((1 << TYPE_SHIFT) - 1) | TYPE_3D << TYPE_SHIFT;
        Ok(array)
    }

    fn create(gpu: Agent, image: &Linear) -> Result<Self> {
        let (height, depth, array_size) = match (image.geometry, image.size) {
            (Geometry::LineArray, [_, layers, _]) => (1, 1, layers),
            (Geometry::PlaneArray, [_, height, layers]) => (height, 1, layers),
            (_, [_, height, depth]) => (height, depth, 1),
        };
        let description = sys::hsa_ext_image_descriptor_t {
            geometry: image.geometry as u32,
            width: image.size[0],
            height,
            depth,
            array_size,
            format: raw_format(image.format),
        };
        // SAFETY: ROCr only records the address of the texels, and the answer is a handle.
        let raw = unsafe {
            ask!(hsa_ext_image_create_with_layout(
                gpu.raw(),
                &description,
                image.address as _,
                sys::HSA_ACCESS_PERMISSION_RW,
                LINEAR,
                image.row_pitch,
                image.row_pitch * height,
            ))?
        };
        Ok(Self(gpu, raw))
    }

    /// Where the descriptor is.
    pub fn address(&self) -> u64 {
        self.1.handle
    }

    /// The hardware's eight words, and four that AMD's device libraries read.
    pub fn words(&self) -> [u32; 12] {
        // SAFETY: ROCr's handle is the address of these words, in host memory.
        unsafe { *(self.address() as *const _) }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the handle was made by `new` and is destroyed once.
        let _ = unsafe { call!(hsa_ext_image_destroy(self.0.raw(), self.1)) };
    }
}

/// The descriptor of a sampler, in memory that one GPU can read.
#[derive(Debug)]
pub struct Sampler(Agent, sys::hsa_ext_sampler_t);

impl Sampler {
    /// Describes `sampling` to `gpu`.
    pub fn new(gpu: Agent, sampling: Sampling) -> Result<Self> {
        let description = sys::hsa_ext_sampler_descriptor_t {
            coordinate_mode: match sampling.normalized {
                true => sys::HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED,
                false => sys::HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED,
            },
            filter_mode: sampling.filter as u32,
            address_mode: sampling.addressing as u32,
        };
        // SAFETY: the answer is a handle.
        Ok(Self(gpu, unsafe { ask!(hsa_ext_sampler_create(gpu.raw(), &description))? }))
    }

    /// Where the descriptor is.
    pub fn address(&self) -> u64 {
        self.1.handle
    }

    /// The hardware's four words, and four that are spare.
    pub fn words(&self) -> [u32; 8] {
        // SAFETY: ROCr's handle is the address of these words, in host memory.
        unsafe { *(self.address() as *const _) }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: the handle was made by `new` and is destroyed once.
        let _ = unsafe { call!(hsa_ext_sampler_destroy(self.0.raw(), self.1)) };
    }
}
