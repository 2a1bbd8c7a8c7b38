//! Reading, writing and copying buffers.

use opencl_sys::*;
use rocdev_core::{Pitched, Transfer};

use super::Memory;
use super::part::Part;
use super::rectangle::{self, Triple};
use crate::c::{Address, Out};
use crate::command::{Command, Host, Waits};
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::queue::Queue;
use crate::storage::Access;
use crate::tracked::Used;

/// Up to here, a copy takes less time than handing it to another thread does.
const BRIEF_COPY_BYTES: usize = 64 << 10;

impl Command {
    /// Enqueues a copy that uses `objects`. The host takes part in one of ordinary memory.
    pub(super) fn copy(self, transfer: Transfer, objects: impl Used) -> Result {
        let Transfer { to, from, extent } = transfer;
        let memory = self.queue.gpu().runtime().memory();
        let host = match extent.width.saturating_mul(extent.height).saturating_mul(extent.depth) {
            _ if [to, from].iter().all(|end| memory.summary(end.address).is_some()) => Host::Not,
            ..=BRIEF_COPY_BYTES => Host::Briefly,
            _ => Host::Throughout,
        };
        self.involving(host).enqueue_using(objects, move |lane| {
            // SAFETY: memory objects outlive the commands that use them, and OpenCL makes the
            // program keep its own memory valid, and avoid races, until the command is complete.
            Ok(unsafe { lane.stream.copy_raw(&transfer) }?)
        })
    }

    /// Copies between two parts of one extent, which must share no byte.
    pub(super) fn copy_apart(mut self, source: Part, target: Part) -> Result {
        let from = self.reach(&source, Access::Read)?;
        let (to, extent) = (self.reach(&target, Access::Overwrite)?, target.extent);
        require(!rectangle::overlap(to, from, extent), Error::MemCopyOverlap)?;
        self.copy(Transfer { to, from, extent }, (source.memory, target.memory))
    }

    /// Reads `part` if `access` is `CL_MAP_READ`, and else writes it.
    pub(super) fn exchange_with_host(
        mut self,
        access: cl_map_flags,
        part: Part,
        outside: Pitched,
    ) -> Result {
        require(outside.address != 0, Error::InvalidValue)?;
        part.memory.allow_host(access)?;
        let (to, from) = match access {
            CL_MAP_READ => (outside, self.reach(&part, Access::Read)?),
            _ => (self.reach(&part, Access::Overwrite)?, outside),
        };
        self.copy(Transfer { to, from, extent: part.extent }, part.memory)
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
    let part = command.buffer(buffer)?.row(offset, size)?;
    command.blocking(blocking).exchange_with_host(CL_MAP_READ, part, Pitched::linear(host))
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
    let part = command.buffer(buffer)?.row(offset, size)?;
    command.blocking(blocking).exchange_with_host(CL_MAP_WRITE, part, Pitched::linear(host))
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
    let part = buffer.rectangle(origin.get()?, [row_pitch, slice_pitch], extent)?;
    let (outside, _) =
        rectangle::locate(host, host_origin.get()?, [host_row_pitch, host_slice_pitch], extent)?;
    command.exchange_with_host(ACCESS, part, outside)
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
    command.copy_apart(source.row(source_offset, size)?, target.row(target_offset, size)?)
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
    command.copy_apart(source.row(source_offset, size)?, target.row(target_offset, size)?)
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
        source.rectangle(source_origin.get()?, [source_row_pitch, source_slice_pitch], extent)?;
    let to =
        target.rectangle(target_origin.get()?, [target_row_pitch, target_slice_pitch], extent)?;
    let shares_a_pitch = from.start.row_pitch == to.start.row_pitch
        || from.start.slice_pitch == to.start.slice_pitch;
    require(from.memory != to.memory || shares_a_pitch, Error::InvalidValue)?;
    command.copy_apart(from, to)
}
