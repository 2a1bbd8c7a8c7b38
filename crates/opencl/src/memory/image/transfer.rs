//! Reading, writing, copying, filling and mapping images, all as boxes of bytes.

use opencl_sys::*;
use rocdev_core::image::Region;
use rocdev_core::{Fill, Pitched};

use super::levels::level_axis;
use super::{locate, on_host, slice_pitch};
use crate::c::{Address, In, Out};
use crate::command::{Command, Waits};
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::memory::Memory;
use crate::memory::part::Part;
use crate::memory::rectangle::{self, Triple};
use crate::queue::Queue;
use crate::storage::{Access, staging};

impl Command {
    /// A region of an image or, if that is a mipmap, of the level that `origin` names.
    fn part(&self, image: Handle<Memory>, origin: Triple, size: Triple) -> Result<Part> {
        let memory = self.memory(image)?;
        let image = memory.as_image()?;
        let (mut region, mut level) = (Region { origin: origin.get()?, size: size.get()? }, 0);
        require(!region.size.contains(&0), Error::InvalidValue)?;
        if image.levels.len() > 1 {
            let axis = level_axis(image.layout().geometry);
            level = origin.cast::<usize>().at(axis)?;
            region.origin.iter_mut().skip(axis).take(1).for_each(|it| *it = 0);
        }
        let level = image.levels.get(level).ok_or(Error::InvalidMipLevel)?;
        let (start, extent) = locate(level.layout, level.start, region)?;
        Ok(Part { memory, start, extent })
    }

    /// Copies between `part` and a buffer, where its texels have no gaps.
    fn copy_with_buffer(
        self,
        part: Part,
        buffer: Handle<Memory>,
        offset: usize,
        to_buffer: bool,
    ) -> Result {
        let (buffer, extent) = (self.buffer(buffer)?, part.extent);
        require(part.memory.parent() != Some(&buffer), Error::InvalidMemObject)?;
        let packed = buffer.rectangle([offset, 0, 0], [0; 2], extent)?;
        if to_buffer { self.copy_apart(part, packed) } else { self.copy_apart(packed, part) }
    }
}

/// `clEnqueueReadImage` if `ACCESS` is `CL_MAP_READ`, and else `clEnqueueWriteImage`.
pub fn clEnqueueImage<const ACCESS: cl_map_flags>(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let kind = if ACCESS == CL_MAP_READ { CL_COMMAND_READ_IMAGE } else { CL_COMMAND_WRITE_IMAGE };
    let command = Command::new(queue, kind, wait_count, waits, event)?.blocking(blocking);
    let part = command.part(image, origin, region)?;
    let geometry = part.memory.as_image()?.layout().geometry;
    let outside = on_host(geometry, host, [row_pitch, slice_pitch], part.extent)?;
    command.exchange_with_host(ACCESS, part, outside)
}

pub fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_COPY_IMAGE, wait_count, waits, event)?;
    let (from, to) = (
        command.part(source, source_origin, region)?,
        command.part(target, target_origin, region)?,
    );
    require(
        from.memory.as_image()?.format == to.memory.as_image()?.format,
        Error::ImageFormatMismatch,
    )?;
    command.copy_apart(from, to)
}

pub fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    region: Triple,
    offset: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, wait_count, waits, event)?;
    let part = command.part(image, origin, region)?;
    command.copy_with_buffer(part, buffer, offset, true)
}

pub fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    region: Triple,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, wait_count, waits, event)?;
    let part = command.part(image, origin, region)?;
    command.copy_with_buffer(part, buffer, offset, false)
}

pub fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    colour: In<u32>,
    origin: Triple,
    region: Triple,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let mut command = Command::new(queue, CL_COMMAND_FILL_IMAGE, wait_count, waits, event)?;
    let part = command.part(image, origin, region)?;
    let image = part.memory.as_image()?;
    // A depth is a single number, with nothing behind it to read.
    let channels = if image.format[0] == CL_DEPTH { 1 } else { 4 };
    let mut values = [0; 4];
    values[..channels].copy_from_slice(colour.slice(channels)?);
    let pattern = image.layout().format.texel(values)?;
    let to = command.reach(&part, Access::Overwrite)?;
    command.fill_boxes(vec![Fill { to, extent: part.extent, pattern }], part.memory)
}

pub fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    access: cl_map_flags,
    origin: Triple,
    region: Triple,
    row_pitch: Out<usize>,
    layer_pitch: Out<usize>,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result<Address> {
    let command = Command::new(queue, CL_COMMAND_MAP_IMAGE, wait_count, waits, event)?;
    let part = command.part(image, origin, region)?;
    let (memory, extent) = (&part.memory, part.extent);
    let (image, access) = (memory.as_image()?, memory.allow_mapping(access)?);
    let (to, staging) = match memory.host_pointer {
        Some(address) => {
            let [row_pitch, slice_pitch] = image.host_pitches;
            let region = Region { origin: origin.get()?, size: region.get()? };
            (locate(image.layout(), Pitched { address, row_pitch, slice_pitch }, region)?.0, None)
        }
        None => {
            let (packed, bytes) = rectangle::locate(0, [0; 3], [0; 2], extent)?;
            let staging = staging(&memory.context, bytes)?;
            (Pitched { address: staging.address(), ..packed }, Some(staging))
        }
    };
    row_pitch.set(to.row_pitch)?;
    match slice_pitch(image.layout().geometry, [to.row_pitch, to.slice_pitch]) {
        0 => layer_pitch.set_if_wanted(0),
        pitch => layer_pitch.set(pitch)?,
    }
    command.blocking(blocking).map(part, access, to, staging)
}
