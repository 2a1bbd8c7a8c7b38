//! OpenCL's names for texel formats and geometries.

use opencl_sys::*;
use rocdev_core::image::{Access, ChannelOrder, ChannelType, Format, Geometry};

use crate::c::{Out, give_array};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::memory::flags::check_flags;
use crate::memory::texels::ImageFormat;

const ORDERS: [(cl_channel_order, ChannelOrder); 12] = [
    (CL_R, ChannelOrder::R),
    (CL_A, ChannelOrder::A),
    (CL_RG, ChannelOrder::Rg),
    (CL_RA, ChannelOrder::Ra),
    (CL_RGB, ChannelOrder::Rgb),
    (CL_RGBA, ChannelOrder::Rgba),
    (CL_BGRA, ChannelOrder::Bgra),
    (CL_ARGB, ChannelOrder::Argb),
    (CL_INTENSITY, ChannelOrder::Intensity),
    (CL_LUMINANCE, ChannelOrder::Luminance),
    (CL_sRGBA, ChannelOrder::Srgba),
    // Kernels read and write the first channel.
    (CL_DEPTH, ChannelOrder::R),
];

const TYPES: [(cl_channel_type, ChannelType); 15] = [
    (CL_SNORM_INT8, ChannelType::Snorm8),
    (CL_SNORM_INT16, ChannelType::Snorm16),
    (CL_UNORM_INT8, ChannelType::Unorm8),
    (CL_UNORM_INT16, ChannelType::Unorm16),
    (CL_UNORM_SHORT_565, ChannelType::Unorm565),
    (CL_UNORM_SHORT_555, ChannelType::Unorm555),
    (CL_UNORM_INT_101010, ChannelType::Unorm101010),
    (CL_SIGNED_INT8, ChannelType::I8),
    (CL_SIGNED_INT16, ChannelType::I16),
    (CL_SIGNED_INT32, ChannelType::I32),
    (CL_UNSIGNED_INT8, ChannelType::U8),
    (CL_UNSIGNED_INT16, ChannelType::U16),
    (CL_UNSIGNED_INT32, ChannelType::U32),
    (CL_HALF_FLOAT, ChannelType::F16),
    (CL_FLOAT, ChannelType::F32),
];

const GEOMETRIES: [(cl_mem_object_type, Geometry); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, Geometry::Line),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Geometry::Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Geometry::LineArray),
    (CL_MEM_OBJECT_IMAGE2D, Geometry::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Geometry::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, Geometry::Volume),
];

fn find<T: Copy>(table: &[(cl_uint, T)], name: cl_uint) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

pub fn geometry(kind: cl_mem_object_type) -> Option<Geometry> {
    find(&GEOMETRIES, kind)
}

/// The format, if a device of `context` has it for the uses that `flags` allow.
pub fn supported(
    context: &Context,
    [order, channel]: ImageFormat,
    geometry: Geometry,
    flags: cl_mem_flags,
) -> Result<Format> {
    let is_packed = (CL_UNORM_SHORT_565..=CL_UNORM_INT_101010).contains(&channel);
    let is_valid = (CL_R..=CL_ABGR).contains(&order)
        && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel)
        && is_packed == [CL_RGB, CL_RGBx].contains(&order);
    require(is_valid, Error::InvalidImageFormatDescriptor)?;
    let suits_depth = [CL_UNORM_INT16, CL_FLOAT].contains(&channel)
        && matches!(geometry, Geometry::Plane | Geometry::PlaneArray);
    require(order != CL_DEPTH || suits_depth, Error::ImageFormatNotSupported)?;
    let known = find(&ORDERS, order).zip(find(&TYPES, channel));
    let serves = |Access { read, write, .. }| {
        (read || flags & CL_MEM_WRITE_ONLY != 0) && (write || flags & CL_MEM_READ_ONLY != 0)
    };
    let format = known.map(|(order, channel)| Format { order, channel });
    format
        .filter(|format| context.gpus().any(|gpu| serves(gpu.image_access(geometry, *format))))
        .ok_or(Error::ImageFormatNotSupported)
}

pub fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    formats: Out<ImageFormat>,
    count: Out<cl_uint>,
) -> Result {
    let context = context.get()?;
    check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let geometry = geometry(kind).ok_or(Error::InvalidValue)?;
    let all = ORDERS.iter().flat_map(|(order, _)| TYPES.map(|(channel, _)| [*order, channel]));
    let found: Vec<_> =
        all.filter(|it| supported(&context, *it, geometry, flags).is_ok()).collect();
    give_array(&found, room, formats, count)
}
