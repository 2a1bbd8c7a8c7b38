//! The bytes of a memory object that a command names, and their address on its device.

use rocdev_core::{Extent, Pitched};

use super::{Memory, rectangle};
use crate::command::Command;
use crate::error::{Error, Result, require};
use crate::handle::Ref;
use crate::storage::Access;

/// A box of bytes that lies inside its object.
pub(super) struct Part {
    pub memory: Ref<Memory>,
    /// Its address counts from the object's first byte.
    pub start: Pitched,
    pub extent: Extent,
}

impl Ref<Memory> {
    /// `size` bytes at `offset`, which must be some.
    pub(super) fn row(self, offset: usize, size: usize) -> Result<Part> {
        self.check_range(offset, size)?;
        Ok(Part { memory: self, start: Pitched::linear(offset), extent: Extent::linear(size) })
    }

    pub(super) fn rectangle(
        self,
        origin: [usize; 3],
        pitches: [usize; 2],
        extent: Extent,
    ) -> Result<Part> {
        let (start, end) = rectangle::locate(0, origin, pitches, extent)?;
        let is_regular = start.slice_pitch.is_multiple_of(start.row_pitch);
        require(end <= self.size && is_regular, Error::InvalidValue)?;
        Ok(Part { memory: self, start, extent })
    }
}

impl Command {
    /// Where this command will find `part`.
    pub(super) fn reach(&mut self, part: &Part, access: Access) -> Result<Pitched> {
        let Part { memory, start, extent } = part;
        let length = start.span(*extent)?;
        // The gaps of a box are claimed too, and must keep their values.
        let has_gaps = length > extent.bytes();
        let access = if has_gaps && access == Access::Overwrite { Access::Modify } else { access };
        let address = memory.claim_range(self, start.address..start.address + length, access)?;
        Ok(Pitched { address, ..*start })
    }
}
