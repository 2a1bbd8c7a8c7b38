//! Making images.

use opencl_sys::*;
use rocdev_core::Pitched;
use rocdev_core::image::{Geometry, Layout};

use super::{format, levels, on_host};
use crate::c::{Address, In};
use crate::context::Context;
use crate::device::BUFFER_ALIGNMENT;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::memory::Memory;
use crate::memory::flags::check_creation;
use crate::memory::storage::{Contents, Storage};
use crate::memory::texels::{Descriptors, Image, ImageFormat};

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

/// The buffer that holds the texels, which a 2D image may have, and a buffer image must.
fn viewed_buffer(
    context: &Ref<Context>,
    geometry: Geometry,
    description: &cl_image_desc,
) -> Result<Option<Ref<Memory>>> {
    let handle = Handle::<Memory>::new(description.buffer.addr());
    let buffer = handle.get().ok().filter(|it| it.image.is_none() && it.context == *context);
    let is_valid = match geometry {
        Geometry::Buffer => buffer.is_some(),
        Geometry::Plane => buffer.is_some() || handle.is_null(),
        _ => handle.is_null(),
    };
    require(is_valid, Error::InvalidImageDescriptor).map(|()| buffer)
}

/// Fails unless some device of `context` can have such an image.
fn check_size(context: &Context, layout: Layout) -> Result {
    require(!layout.size.contains(&0), Error::InvalidImageDescriptor)?;
    let fits = context.devices.iter().any(|device| {
        device.gpu.check_image(layout).is_ok()
            && device.images().is_some_and(|it| layout.size[0] <= it.buffer_texels as usize)
    });
    require(fits, Error::InvalidImageSize)
}

/// How the texels lie at `host`, if the description's pitches are valid.
fn contents(layout: Layout, description: &cl_image_desc, host: Address) -> Option<Pitched> {
    let given = [description.image_row_pitch, description.image_slice_pitch];
    let has_contents = host != 0 || !description.buffer.is_null();
    let are_valid =
        (has_contents || given == [0; 2]) && given[0].is_multiple_of(layout.format.texel_bytes());
    on_host(layout.geometry, host, given, layout.extent(layout.size)).ok().filter(|_| are_valid)
}

fn create(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<ImageFormat>,
    description: Option<cl_image_desc>,
    host: Address,
) -> Result<Address> {
    let context = context.get()?;
    require(context.has_images(), Error::InvalidOperation)?;
    let properties = check_creation(properties, flags, host)?;
    let format = format.get().or(Err(Error::InvalidImageFormatDescriptor))?;
    let description = description.filter(|it| it.num_samples == 0);
    let description = description.ok_or(Error::InvalidImageDescriptor)?;
    let geometry = format::geometry(description.image_type).ok_or(Error::InvalidImageDescriptor)?;
    let buffer = viewed_buffer(&context, geometry, &description)?;
    let stated_levels = description.num_mip_levels;
    require(stated_levels <= 1 || buffer.is_none(), Error::InvalidImageDescriptor)?;
    require(stated_levels <= 1 || host == 0, Error::InvalidValue)?;
    let flags = buffer.as_ref().map_or(Ok(flags), |buffer| buffer.flags_of_view(flags))?;

    let size = size_of_image(geometry, &description);
    let layout =
        Layout { geometry, format: format::supported(&context, format, geometry, flags)?, size };
    check_size(&context, layout)?;

    // A device that would lay the texels out in another way refuses to describe them.
    let first = context.gpus().find(|gpu| gpu.check_image(layout).is_ok());
    let (mut levels, mut stored_bytes) =
        levels::lay_out(first.ok_or(Error::InvalidImageSize)?, layout, stated_levels.max(1))?;
    let from = contents(layout, &description, host).ok_or(Error::InvalidImageDescriptor)?;
    let further = levels[1..].iter().map(|it| it.layout.extent(it.layout.size).bytes()).sum();
    let bytes = from.slice_pitch.checked_mul(size[2]).and_then(|it| it.checked_add(further));
    let bytes = bytes.ok_or(Error::InvalidImageDescriptor)?;

    let mut memory = match buffer {
        Some(buffer) => {
            require(bytes <= buffer.size, Error::InvalidImageDescriptor)?;
            if geometry == Geometry::Plane {
                let start = buffer.fixed_address().unwrap_or(buffer.origin);
                let is_aligned = (start | from.row_pitch).is_multiple_of(BUFFER_ALIGNMENT);
                require(is_aligned, Error::InvalidImageFormatDescriptor)?;
                levels[0].start = Pitched { address: 0, ..from };
            }
            stored_bytes = bytes;
            buffer.view(flags, 0, bytes)
        }
        None => {
            let contents = Contents { to: levels[0].start, from, extent: layout.extent(size) };
            let storage =
                Storage::on_devices(&context, stored_bytes, (host != 0).then_some(contents))?;
            Memory::new(context.clone(), flags, bytes, host, Some(storage), None)
        }
    };
    let image = Image {
        kind: description.image_type,
        format,
        levels,
        stated_levels,
        host_pitches: [from.row_pitch, from.slice_pitch],
        stored_bytes,
        descriptors: Descriptors::new(&context),
    };
    // With one device, what it cannot describe is refused now and not at a launch.
    if let ([_], Some(address)) = (&context.devices[..], memory.fixed_address()) {
        image.descriptor(0, address)?;
    }
    memory.image = Some(Box::new(image));
    memory.properties = properties;
    Ok(Ref::new(memory)?.give())
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<ImageFormat>,
    description: In<cl_image_desc>,
    host: Address,
) -> Result<Address> {
    create(context, properties, flags, format, description.get().ok(), host)
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<ImageFormat>,
    description: In<cl_image_desc>,
    host: Address,
) -> Result<Address> {
    clCreateImageWithProperties(context, In::absent(), flags, format, description, host)
}

/// OpenCL 1.1's calls, which have no description to call invalid.
fn create_plain(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<ImageFormat>,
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
    format: In<ImageFormat>,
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
    format: In<ImageFormat>,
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
