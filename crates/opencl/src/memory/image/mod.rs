//! Images: memory objects with a descriptor for each device that has image hardware.

pub mod create;
pub mod format;
mod levels;
pub mod transfer;

use opencl_sys::*;
use rocdev_core::image::{Geometry, Layout, Region};
use rocdev_core::{Extent, Pitched};

use super::{Memory, rectangle};
use crate::c::{Address, Out};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::info::{Answer, answer};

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

fn locate(layout: Layout, start: Pitched, region: Region) -> Result<(Pitched, Extent)> {
    layout.locate(start, region).map_err(|cause| Error::InvalidValue.because(cause))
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
    let Layout { geometry, format, size: [x, y, z] } = image.layout();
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
        CL_IMAGE_BUFFER => memory.parent().map_or(0, Ref::handle),
        CL_IMAGE_NUM_MIP_LEVELS => image.stated_levels,
        CL_IMAGE_NUM_SAMPLES => 0u32,
    }
    .give(room, value, size)
}
