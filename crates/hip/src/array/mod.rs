//! Creating, describing and freeing arrays.
//!
//! An array is an image of the device layer. Its texels are pitched device memory, so a copy to or
//! from one is an ordinary copy, in streams and in graphs alike.

mod element;

use std::ffi::c_uint;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Device;
use rocdev_core::image::{Geometry, Image, Layout};
use rocdev_core::{Extent, Pitched};

pub use self::element::Element;
use crate::c::{In, Out};
use crate::error::{Error, Recode, Result, require};
use crate::handle::{Ref, Table, Tag};
use crate::{capture_mode, device};

const FLAGS: c_uint = hipArrayLayered | hipArraySurfaceLoadStore | hipArrayTextureGather;

pub struct Array {
    pub image: Image,
    pub element: Element,
    /// As the program gave it: an axis that the array lacks is 0, and layers count as depth.
    pub shape: HIP_ARRAY3D_DESCRIPTOR,
}

pub static ARRAYS: Table<hipArray, Array> = Table::new(Tag::Array);

pub fn resolve(handle: hipArray_t) -> Result<Ref<hipArray, Array>> {
    ARRAYS.get(handle).ok_or(Error::InvalidHandle)
}

/// For the calls to which a bad array is a bad value.
pub fn argument(handle: hipArray_t) -> Result<Ref<hipArray, Array>> {
    resolve(handle).recode(Error::InvalidHandle, Error::InvalidValue)
}

pub fn reset(device: Device) {
    for array in ARRAYS.all().filter(|array| array.image.device() == device) {
        ARRAYS.remove(array.handle());
    }
}

impl Array {
    pub fn element_bytes(&self) -> usize {
        self.element.bytes()
    }

    pub fn row_bytes(&self) -> usize {
        self.shape.Width * self.element_bytes()
    }

    /// The box at `origin`, which like `extent` counts bytes along a row.
    pub fn locate(&self, origin: [usize; 3], extent: Extent) -> Result<Pitched> {
        let ([x, y, z], [_, rows, slices]) = (origin, self.image.layout().size);
        // The layers of a 1D array are its rows to the hardware and to AMD's driver-style calls,
        // and its slices to every other call.
        let has_layers = self.shape.Height == 0 && y == 0 && extent.height <= 1;
        let (rows, slices) = if has_layers { (1, rows) } else { (rows, slices) };
        let fits = |at: usize, length: usize, size| at.saturating_add(length) <= size;
        require(fits(x, extent.width, self.row_bytes()))?;
        require(fits(y, extent.height, rows) && fits(z, extent.depth, slices))?;
        let Pitched { address, row_pitch, slice_pitch } = self.image.memory();
        let slice_pitch = if has_layers { row_pitch } else { slice_pitch };
        let address = address + z * slice_pitch + y * row_pitch + x;
        Ok(Pitched { address, row_pitch, slice_pitch })
    }
}

pub fn create(shape: HIP_ARRAY3D_DESCRIPTOR) -> Result<hipArray_t> {
    let HIP_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Flags: flags, .. } =
        shape;
    let element = Element::new(shape.Format, shape.NumChannels)?;
    capture_mode::check_unsafe_call()?;
    let (geometry, size) = match (flags & hipArrayLayered != 0, height, depth) {
        (true, 0, _) => (Geometry::LineArray, [width, depth, 1]),
        (true, ..) => (Geometry::PlaneArray, [width, height, depth]),
        (false, 0, 0) => (Geometry::Line, [width, 1, 1]),
        (false, _, 0) => (Geometry::Plane, [width, height, 1]),
        (false, ..) => (Geometry::Volume, [width, height, depth]),
    };
    require(flags & !FLAGS == 0)?;
    require(flags & hipArrayTextureGather == 0 || geometry == Geometry::Plane)?;
    let image =
        device::activate()?.new_image(Layout { geometry, format: element.format(), size })?;
    ARRAYS.insert(Array { image, element, shape })
}

#[api]
fn hipArray3DCreate(array: Out<hipArray_t>, shape: In<HIP_ARRAY3D_DESCRIPTOR>) -> Result {
    array.required()?.set(create(shape.get()?)?)
}

#[api]
fn hipArrayCreate(array: Out<hipArray_t>, shape: In<HIP_ARRAY_DESCRIPTOR>) -> Result {
    let HIP_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = shape.get()?;
    let shape = HIP_ARRAY3D_DESCRIPTOR { Width, Height, Depth: 0, Format, NumChannels, Flags: 0 };
    array.required()?.set(create(shape)?)
}

#[api]
fn hipMalloc3DArray(
    array: Out<hipArray_t>,
    channels: In<hipChannelFormatDesc>,
    extent: hipExtent,
    flags: c_uint,
) -> Result {
    array.required()?.set(create(shape_of(channels, extent, flags)?)?)
}

pub fn shape_of(
    channels: In<hipChannelFormatDesc>,
    extent: hipExtent,
    flags: c_uint,
) -> Result<HIP_ARRAY3D_DESCRIPTOR> {
    let element = Element::from_channels(channels.get()?)?;
    Ok(HIP_ARRAY3D_DESCRIPTOR {
        Width: extent.width,
        Height: extent.height,
        Depth: extent.depth,
        Format: element.array_format(),
        NumChannels: element.channels,
        Flags: flags,
    })
}

#[api]
fn hipMallocArray(
    array: Out<hipArray_t>,
    channels: In<hipChannelFormatDesc>,
    width: usize,
    height: usize,
    flags: c_uint,
) -> Result {
    hipMalloc3DArray(array, channels, hipExtent { width, height, depth: 0 }, flags)
}

/// The memory stays until the array's textures and surfaces are destroyed too.
#[api]
pub fn hipFreeArray(array: hipArray_t) -> Result {
    capture_mode::check_unsafe_call()?;
    require(!array.is_null())?;
    let array = ARRAYS.remove(array).ok_or(Error::ContextIsDestroyed)?;
    Ok(array.image.device().synchronize()?)
}

#[api]
fn hipArrayDestroy(array: hipArray_t) -> Result {
    hipFreeArray(array)
}

#[api]
fn hipArray3DGetDescriptor(shape: Out<HIP_ARRAY3D_DESCRIPTOR>, array: hipArray_t) -> Result {
    shape.set(resolve(array)?.shape)
}

#[api]
fn hipArrayGetDescriptor(shape: Out<HIP_ARRAY_DESCRIPTOR>, array: hipArray_t) -> Result {
    let HIP_ARRAY3D_DESCRIPTOR { Width, Height, Format, NumChannels, .. } = resolve(array)?.shape;
    shape.set(HIP_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
}

#[api]
fn hipArrayGetInfo(
    channels: Out<hipChannelFormatDesc>,
    extent: Out<hipExtent>,
    flags: Out<c_uint>,
    array: hipArray_t,
) -> Result {
    let Array { element, shape, .. } = &*resolve(array)?;
    channels.set_if_wanted(element.to_channels());
    extent.set_if_wanted(hipExtent {
        width: shape.Width,
        height: shape.Height,
        depth: shape.Depth,
    });
    flags.set_if_wanted(shape.Flags);
    Ok(())
}

#[api]
fn hipGetChannelDesc(channels: Out<hipChannelFormatDesc>, array: hipArray_t) -> Result {
    channels.required()?.set(resolve(array)?.element.to_channels())
}
