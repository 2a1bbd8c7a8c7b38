//! Images: memory objects with a descriptor for each device that has image hardware.

pub mod format;
pub mod transfer;

use opencl_sys::*;
use rocdev::image::{Geometry, Layout, Region};
use rocdev::raw::{Extent, Pitched, Transfer};

use super::storage::{self, Storage};
use super::{Memory, check_creation, rectangle};
use crate::c::{Address, In, Out};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::info::{Answer, answer};

pub struct Image {
    pub kind: cl_mem_object_type,
    format: format::Named,
    layout: Layout,
    /// The spacing of the texels on the devices.
    pitches: [usize; 2],
    /// Their spacing as the program knows it.
    host_pitches: [usize; 2],
    /// For each device of the context, if it can have this image.
    on_device: Vec<Option<rocdev::image::Image>>,
}

impl Image {
    /// What a kernel on the device at this place in the context takes for it.
    pub fn descriptor(&self, device: usize) -> Result<Address> {
        Ok(self.on_device[device].as_ref().ok_or(Error::InvalidImageSize)?.handle() as Address)
    }
}

/// The box of `extent` at `host`, given OpenCL's row and slice pitch. To OpenCL the layers of a 1D
/// array are slices, and to the device layer they are rows.
fn on_host(
    geometry: Geometry,
    host: Address,
    [row, slice]: [usize; 2],
    extent: Extent,
) -> Result<Pitched> {
    let pitches = match geometry {
        Geometry::LineArray => [if slice == 0 { row } else { slice }, 0],
        Geometry::PlaneArray | Geometry::Volume => [row, slice],
        _ => [row, 0],
    };
    require(row == 0 || (extent.width..=pitches[0]).contains(&row), Error::InvalidValue)?;
    Ok(rectangle::locate(host, [0; 3], pitches, extent)?.0)
}

/// The slice pitch that OpenCL reports of a box.
fn slice_pitch(geometry: Geometry, [row, slice]: [usize; 2]) -> usize {
    match geometry {
        Geometry::LineArray => row,
        Geometry::PlaneArray | Geometry::Volume => slice,
        _ => 0,
    }
}

fn locate(
    layout: &Layout,
    address: Address,
    [row_pitch, slice_pitch]: [usize; 2],
    region: Region,
) -> Result<(Pitched, Extent)> {
    let located = layout.locate(Pitched { address, row_pitch, slice_pitch }, region);
    located.map_err(|cause| Error::InvalidValue.because(cause))
}

fn size_of_image(geometry: Geometry, description: &cl_image_desc) -> [usize; 3] {
    let &cl_image_desc {
        image_width: width, image_height: height, image_array_size: layers, ..
    } = description;
    match geometry {
        Geometry::Line | Geometry::Buffer => [width, 1, 1],
        Geometry::LineArray => [width, layers, 1],
        Geometry::Plane => [width, height, 1],
        Geometry::PlaneArray => [width, height, layers],
        Geometry::Volume => [width, height, description.image_depth],
    }
}

fn create(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<format::Named>,
    description: Option<cl_image_desc>,
    host: Address,
) -> Result<Address> {
    let context = context.get()?;
    require(context.has_images(), Error::InvalidOperation)?;
    let properties = check_creation(properties, flags, host)?;
    let format = format.get().or(Err(Error::InvalidImageFormatDescriptor))?;
    let description = description.filter(|it| it.num_mip_levels == 0 && it.num_samples == 0);
    let description = description.ok_or(Error::InvalidImageDescriptor)?;
    let geometry = format::geometry(description.image_type).ok_or(Error::InvalidImageDescriptor)?;
    let buffer = Handle::<Memory>::new(description.buffer.addr()).get().ok();
    let buffer = buffer.filter(|it| it.image.is_none() && it.context == context);
    let is_view = geometry == Geometry::Buffer;
    require(
        if is_view { buffer.is_some() } else { description.buffer.is_null() },
        Error::InvalidImageDescriptor,
    )?;
    let flags = buffer.as_ref().map_or(Ok(flags), |buffer| buffer.flags_of_view(flags))?;

    let size = size_of_image(geometry, &description);
    let layout =
        Layout { geometry, format: format::supported(&context, format, geometry, flags)?, size };
    let fits = |gpu: &rocdev::Device| gpu.check_image(layout).is_ok();
    let most_texels =
        context.devices.iter().flat_map(|it| it.images()).map(|it| it.buffer_texels).max();
    require(!size.contains(&0), Error::InvalidImageDescriptor)?;
    require(
        context.gpus().any(|gpu| fits(&gpu)) && size[0] <= most_texels.unwrap_or(0) as usize,
        Error::InvalidImageSize,
    )?;

    let pitches = [layout.row_pitch(), layout.row_pitch() * size[1]];
    let (_, extent) = locate(&layout, 0, pitches, layout.whole())?;
    let given = [description.image_row_pitch, description.image_slice_pitch];
    let are_valid =
        (host != 0 || given == [0; 2]) && given[0].is_multiple_of(layout.format.texel_bytes());
    let from = on_host(geometry, host, given, extent)
        .ok()
        .filter(|_| are_valid)
        .ok_or(Error::InvalidImageDescriptor)?;
    let bytes = from.slice_pitch.checked_mul(size[2]).ok_or(Error::InvalidImageDescriptor)?;

    let mut memory = match buffer {
        Some(buffer) => {
            require(bytes <= buffer.size, Error::InvalidImageDescriptor)?;
            buffer.view(flags, 0, bytes)
        }
        None => {
            let storage = Storage::new(&context, storage::nearest(&context), layout.bytes())?;
            let (to, _) = locate(&layout, storage.address(), pitches, layout.whole())?;
            if host != 0 {
                super::initialise(&context, &Transfer { to, from, extent })?;
            }
            Memory::new(context.clone(), flags, to.address, bytes, host, Some(storage))
        }
    };
    let describe =
        |gpu| fits(&gpu).then(|| gpu.image_over(layout, memory.address, pitches[0])).transpose();
    let on_device = context.gpus().map(describe).collect::<rocdev::Result<_>>()?;
    let (kind, host_pitches) = (description.image_type, [from.row_pitch, from.slice_pitch]);
    memory.image = Some(Box::new(Image { kind, format, layout, pitches, host_pitches, on_device }));
    memory.properties = properties;
    Ok(Ref::new(memory)?.give())
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<format::Named>,
    description: In<cl_image_desc>,
    host: Address,
) -> Result<Address> {
    create(context, properties, flags, format, description.get().ok(), host)
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<format::Named>,
    description: In<cl_image_desc>,
    host: Address,
) -> Result<Address> {
    clCreateImageWithProperties(context, In::absent(), flags, format, description, host)
}

/// OpenCL 1.1's calls, which have no description to call invalid.
fn create_plain(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<format::Named>,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host: Address,
) -> Result<Address> {
    let description = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    create(context, In::absent(), flags, format, Some(description), host).map_err(|error| {
        if error == Error::InvalidImageDescriptor { Error::InvalidImageSize } else { error }
    })
}

pub fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<format::Named>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Address,
) -> Result<Address> {
    create_plain(
        context,
        flags,
        format,
        CL_MEM_OBJECT_IMAGE2D,
        [width, height, 1],
        [row_pitch, 0],
        host,
    )
}

pub fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<format::Named>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Address,
) -> Result<Address> {
    create_plain(
        context,
        flags,
        format,
        CL_MEM_OBJECT_IMAGE3D,
        [width, height, depth],
        [row_pitch, slice_pitch],
        host,
    )
}

pub fn clGetImageInfo(
    memory: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let memory = memory.get()?;
    let image = memory.as_image()?;
    let Layout { geometry, format, size: [x, y, z] } = image.layout;
    let (height, depth, layers) = match geometry {
        Geometry::Line | Geometry::Buffer => (0, 0, 0),
        Geometry::LineArray => (0, 0, y),
        Geometry::Plane => (y, 0, 0),
        Geometry::PlaneArray => (y, 0, z),
        Geometry::Volume => (y, z, 0),
    };
    answer! { name;
        CL_IMAGE_FORMAT => Answer::list(image.format),
        CL_IMAGE_ELEMENT_SIZE => format.texel_bytes(),
        CL_IMAGE_ROW_PITCH => image.host_pitches[0],
        CL_IMAGE_SLICE_PITCH => slice_pitch(geometry, image.host_pitches),
        CL_IMAGE_WIDTH => x,
        CL_IMAGE_HEIGHT => height,
        CL_IMAGE_DEPTH => depth,
        CL_IMAGE_ARRAY_SIZE => layers,
        CL_IMAGE_BUFFER => memory.parent.as_ref().map_or(0, Ref::handle),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32,
    }
    .give(room, value, size)
}
