//! Filling memory with a pattern.

use opencl_sys::*;
use rocdev_core::{Extent, Fill, Pattern, Pitched};

use super::Memory;
use crate::c::{Address, In, Out};
use crate::command::{Command, Waits};
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::queue::Queue;
use crate::storage::Access;
use crate::tracked::Used;

/// The widest pattern that the device layer fills with, and the widest of OpenCL's types.
const PIECE_BYTES: usize = 16;
const MAX_PATTERN_BYTES: usize = 128;

impl Command {
    pub(super) fn fill(
        self,
        address: Address,
        size: usize,
        pattern: In<u8>,
        pattern_size: usize,
        objects: impl Used,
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

    pub(super) fn fill_boxes(self, fills: Vec<Fill>, objects: impl Used) -> Result {
        self.enqueue_using(objects, move |lane| {
            // SAFETY: as in `Command::copy`.
            Ok(fills.iter().try_for_each(|fill| unsafe { lane.stream.fill_raw(fill) })?)
        })
    }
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
    let mut command = Command::new(queue, CL_COMMAND_FILL_BUFFER, wait_count, waits, event)?;
    let buffer = command.buffer(buffer)?;
    let part = buffer.row(offset, size.max(1))?;
    let to = command.reach(&part, if size == 0 { Access::Read } else { Access::Overwrite })?;
    command.fill(to.address, size, pattern, pattern_size, part.memory)
}
