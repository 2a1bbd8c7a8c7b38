//! Reading, writing and copying buffers.

use opencl_sys::*;
use rocdev_core::Stream;
use rocdev_core::{Extent, Pitched, Transfer};

use super::Memory;
use super::rectangle::{self, Triple};
use crate::c::{Address, Out};
use crate::command::{Command, Host, Waits};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::queue::Queue;
use crate::tracked::Used;

/// Up to here, a copy takes less time than handing it to another thread does.
const BRIEF_COPY_BYTES: usize = 64 << 10;

/// Copies between memory that has been checked, or that the program vouches for.
pub(super) fn copy(stream: &Stream, transfer: &Transfer) -> Result {
    // SAFETY: memory objects outlive the commands that use them, and OpenCL makes the
    // program keep its own memory valid, and avoid races, until the command is complete.
    Ok(unsafe { stream.copy_raw(transfer) }?)
}

/// Gives a new object its contents. No lock is held, and nobody else knows of the object yet.
pub(super) fn initialise(context: &Context, transfer: &Transfer) -> Result {
    let stream = context.home().new_stream()?;
    copy(&stream, transfer)?;
    Ok(stream.synchronize()?)
}

impl Command {
    /// Notes that it makes this copy. The host takes part in one of ordinary memory.
    pub(super) fn moving(self, transfer: &Transfer) -> Self {
        let Transfer { to, from, extent } = transfer;
        let memory = self.queue.gpu().runtime().memory();
        match to.address == from.address
            || [to, from].iter().all(|end| memory.summary(end.address).is_some())
        {
            true => self,
            false
                if extent.width.saturating_mul(extent.height).saturating_mul(extent.depth)
                    <= BRIEF_COPY_BYTES =>
            {
                self.involving(Host::Briefly)
            }
            false => self.involving(Host::Throughout),
        }
    }

    /// Enqueues a copy that uses `objects`.
    pub(super) fn copy(self, transfer: Transfer, objects: impl Used) -> Result {
        self.moving(&transfer).enqueue_using(objects, move |stream| copy(stream, &transfer))
    }

    pub(super) fn copy_apart(self, transfer: Transfer, objects: impl Used) -> Result {
        let Transfer { to, from, extent } = transfer;
        require(!rectangle::overlap(to, from, extent), Error::MemCopyOverlap)?;
        self.copy(transfer, objects)
    }

    fn copy_row(
        self,
        (source, source_offset): (Ref<Memory>, usize),
        (target, target_offset): (Ref<Memory>, usize),
        size: usize,
    ) -> Result {
        let (from, to) = (source.range(source_offset, size)?, target.range(target_offset, size)?);
        self.copy_apart(Transfer::linear(to, from, size), (source, target))
    }

    /// Reads `inside` if `access` is `CL_MAP_READ`, and else writes it.
    pub(super) fn exchange_with_host(
        self,
        access: cl_map_flags,
        memory: Ref<Memory>,
        inside: Pitched,
        outside: Pitched,
        extent: Extent,
    ) -> Result {
        require(outside.address != 0, Error::InvalidValue)?;
        memory.allow_host(access)?;
        let (to, from) = if access == CL_MAP_READ { (outside, inside) } else { (inside, outside) };
        self.copy(Transfer { to, from, extent }, memory)
    }

    fn exchange_row(
        self,
        access: cl_map_flags,
        buffer: Handle<Memory>,
        host: Address,
        offset: usize,
        size: usize,
    ) -> Result {
        let buffer = self.buffer(buffer)?;
        let inside = Pitched::linear(buffer.range(offset, size)?);
        self.exchange_with_host(access, buffer, inside, Pitched::linear(host), Extent::linear(size))
    }
}

impl Memory {
    pub(super) fn locate(
        &self,
        origin: [usize; 3],
        pitches: [usize; 2],
        extent: Extent,
    ) -> Result<Pitched> {
        let (located, end) = rectangle::locate(self.address, origin, pitches, extent)?;
        let is_regular = located.slice_pitch.is_multiple_of(located.row_pitch);
        require(end <= self.size && is_regular, Error::InvalidValue).map(|()| located)
    }
}

pub fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_READ_BUFFER, wait_count, waits, event)?;
    command.blocking(blocking).exchange_row(CL_MAP_READ, buffer, host, offset, size)
}

pub fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_WRITE_BUFFER, wait_count, waits, event)?;
    command.blocking(blocking).exchange_row(CL_MAP_WRITE, buffer, host, offset, size)
}

/// `clEnqueueReadBufferRect` if `ACCESS` is `CL_MAP_READ`, and else `clEnqueueWriteBufferRect`.
pub fn clEnqueueBufferRect<const ACCESS: cl_map_flags>(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let kind = if ACCESS == CL_MAP_READ {
        CL_COMMAND_READ_BUFFER_RECT
    } else {
        CL_COMMAND_WRITE_BUFFER_RECT
    };
    let command = Command::new(queue, kind, wait_count, waits, event)?.blocking(blocking);
    let (buffer, extent) = (command.buffer(buffer)?, rectangle::extent(region)?);
    require(host != 0, Error::InvalidValue)?;
    let inside = buffer.locate(origin.get()?, [row_pitch, slice_pitch], extent)?;
    let (outside, _) =
        rectangle::locate(host, host_origin.get()?, [host_row_pitch, host_slice_pitch], extent)?;
    command.exchange_with_host(ACCESS, buffer, inside, outside, extent)
}

pub fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_COPY_BUFFER, wait_count, waits, event)?;
    let (source, target) = (command.buffer(source)?, command.buffer(target)?);
    command.copy_row((source, source_offset), (target, target_offset), size)
}

/// As [`clEnqueueCopyBuffer`], but one of the buffers may be of another context.
pub fn clEnqueueCopyBufferP2PAMD(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_COPY_BUFFER, wait_count, waits, event)?;
    let (source, target) = (source.get()?, target.get()?);
    require(source.image.is_none() && target.image.is_none(), Error::InvalidMemObject)?;
    command.expect_context(&source.context).or(command.expect_context(&target.context))?;
    command.copy_row((source, source_offset), (target, target_offset), size)
}

pub fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_COPY_BUFFER_RECT, wait_count, waits, event)?;
    let (source, target) = (command.buffer(source)?, command.buffer(target)?);
    let extent = rectangle::extent(region)?;
    let from =
        source.locate(source_origin.get()?, [source_row_pitch, source_slice_pitch], extent)?;
    let to = target.locate(target_origin.get()?, [target_row_pitch, target_slice_pitch], extent)?;
    let shares_a_pitch = from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch;
    require(source != target || shares_a_pitch, Error::InvalidValue)?;
    command.copy_apart(Transfer { to, from, extent }, (source, target))
}
