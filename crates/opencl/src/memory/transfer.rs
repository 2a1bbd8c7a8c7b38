//! Reading, writing, copying and filling buffers.

use opencl_sys::*;
use rocdev::Stream;
use rocdev::raw::{Extent, Fill, Pattern, Pitched, Transfer};

use super::Memory;
use super::rectangle::{self, Triple};
use crate::c::{Address, In, Out, array};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::queue::{Command, Queue, Waits};

/// The widest pattern that the device layer fills with, and the widest of OpenCL's types.
const PIECE_BYTES: usize = 16;
const MAX_PATTERN_BYTES: usize = 128;

/// Copies between memory that has been checked, or that the program vouches for.
pub(super) fn copy(stream: &Stream, transfer: &Transfer) -> Result {
    // SAFETY: memory objects outlive the work submitted before their end, and OpenCL makes the
    // program keep its own memory valid, and avoid races, until the command is complete.
    Ok(unsafe { stream.copy_raw(transfer) }?)
}

impl Command {
    /// Enqueues a copy, and keeps `objects` alive until it has been submitted.
    pub(super) fn copy(self, transfer: Transfer, objects: impl Send + 'static) -> Result {
        self.enqueue(move |stream| copy(stream, &transfer).map(|()| drop(objects)))
    }

    pub(super) fn copy_apart(self, transfer: Transfer, objects: impl Send + 'static) -> Result {
        let Transfer { to, from, extent } = transfer;
        require(!rectangle::overlap(to, from, extent), Error::MemCopyOverlap)?;
        self.copy(transfer, objects)
    }

    pub(super) fn fill(
        self,
        address: Address,
        size: usize,
        pattern: In<u8>,
        pattern_size: usize,
        objects: impl Send + 'static,
    ) -> Result {
        let is_valid = pattern_size.is_power_of_two() && pattern_size <= MAX_PATTERN_BYTES;
        require(is_valid && (address | size).is_multiple_of(pattern_size), Error::InvalidValue)?;
        let extent = match pattern_size {
            ..=PIECE_BYTES => Extent::linear(size),
            _ => Extent { width: PIECE_BYTES, height: size / pattern_size, depth: 1 },
        };
        // Each piece of a wide pattern fills one column.
        let column = |(index, piece)| {
            let address = address + index * PIECE_BYTES;
            let to = Pitched { address, row_pitch: pattern_size, slice_pitch: 0 };
            Ok(Fill { to, extent, pattern: Pattern::new(piece)? })
        };
        let pieces = pattern.slice(pattern_size)?.chunks(PIECE_BYTES);
        let fills: Vec<_> = pieces.enumerate().map(column).collect::<Result<_>>()?;
        self.fill_boxes(fills, objects)
    }

    pub(super) fn fill_boxes(self, fills: Vec<Fill>, objects: impl Send + 'static) -> Result {
        self.enqueue(move |stream| {
            // SAFETY: as in `copy`.
            fills.iter().try_for_each(|fill| unsafe { stream.fill_raw(fill) })?;
            drop(objects);
            Ok(())
        })
    }

    fn exchange(
        self,
        access: cl_map_flags,
        buffer: Handle<Memory>,
        host: Address,
        origins: Result<[[usize; 3]; 2]>,
        pitches: [[usize; 2]; 2],
        extent: Result<Extent>,
    ) -> Result {
        let (buffer, origins, extent) = (self.buffer(buffer)?, origins?, extent?);
        require(host != 0 && !extent.is_empty(), Error::InvalidValue)?;
        let inside = buffer.locate(origins[0], pitches[0], extent)?;
        let (outside, _) = rectangle::locate(host, origins[1], pitches[1], extent)?;
        self.exchange_with_host(access, buffer, inside, outside, extent)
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
        let origins = [[offset, 0, 0], [0; 3]];
        self.exchange(access, buffer, host, Ok(origins), [[0; 2]; 2], Ok(Extent::linear(size)))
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

fn both(first: Triple, second: Triple) -> Result<[[usize; 3]; 2]> {
    Ok([first.get()?, second.get()?])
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
    let pitches = [[row_pitch, slice_pitch], [host_row_pitch, host_slice_pitch]];
    command.exchange(
        ACCESS,
        buffer,
        host,
        both(origin, host_origin),
        pitches,
        rectangle::extent(region),
    )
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
    let (from, to) = (source.range(source_offset, size)?, target.range(target_offset, size)?);
    command.copy_apart(Transfer::linear(to, from, size), [source, target])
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
    command.copy_apart(Transfer { to, from, extent }, [source, target])
}

pub fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: In<u8>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_FILL_BUFFER, wait_count, waits, event)?;
    let buffer = command.buffer(buffer)?;
    command.fill(buffer.range(offset, size.max(1))?, size, pattern, pattern_size, buffer)
}

/// Memory objects stay where they are, since every device can use them there.
pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, wait_count, waits, event)?;
    array(count, &objects.required()?)?.iter().try_for_each(|it| command.memory(*it).map(drop))?;
    check_migration(flags)?;
    command.enqueue(|_| Ok(()))
}

pub(super) fn check_migration(flags: cl_mem_migration_flags) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require(flags & !known == 0, Error::InvalidValue)
}
