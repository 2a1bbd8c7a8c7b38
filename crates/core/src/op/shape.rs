//! Descriptions of copies and fills in one, two or three dimensions.

use crate::error::{Error, Result};

/// The size of a box of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Bytes in a row.
    pub width: usize,
    /// Rows in a slice.
    pub height: usize,
    /// Slices.
    pub depth: usize,
}

/// Where a box of memory starts, and how its rows and slices are spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitched {
    /// The first byte.
    pub address: usize,
    /// Bytes from one row to the next. Ignored if there is one row in a slice.
    pub row_pitch: usize,
    /// Bytes from one slice to the next. Ignored if there is one slice.
    pub slice_pitch: usize,
}

/// A copy between any two kinds of memory. The boxes must not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The target.
    pub to: Pitched,
    /// The source.
    pub from: Pitched,
    /// The size of both.
    pub extent: Extent,
}

/// A value of 1, 2, 4, 8 or 16 bytes to fill memory with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub(crate) repeated: [u8; 16],
    pub(crate) size: usize,
}

/// Setting memory that GPUs can reach to a repeated value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fill {
    /// The target.
    pub to: Pitched,
    /// Its size. The width is a multiple of the pattern's size.
    pub extent: Extent,
    /// The value.
    pub pattern: Pattern,
}

/// Part of a box: its offset along each axis, and its size.
pub(crate) type Piece = ([usize; 3], Extent);

impl Extent {
    /// One row of `bytes`.
    #[inline]
    pub const fn linear(bytes: usize) -> Self {
        Self { width: bytes, height: 1, depth: 1 }
    }

    /// Whether it holds no byte.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }

    #[inline]
    pub(crate) fn is_linear(self) -> bool {
        self.height == 1 && self.depth == 1
    }

    /// Its volume, for a box that is known to fit in memory.
    #[inline]
    pub fn bytes(self) -> usize {
        self.width * self.height * self.depth
    }

    /// Cuts the box into boxes of at most `most` bytes, in order of address.
    pub(crate) fn pieces(self, most: usize) -> impl Iterator<Item = Piece> {
        let width = self.width.min(most);
        let height = if width == self.width { (most / width).min(self.height) } else { 1 };
        let whole_slices = width == self.width && height == self.height;
        let depth = if whole_slices { most / (width * height) } else { 1 };
        let steps = |total: usize, step: usize| {
            (0..total).step_by(step).map(move |at| (at, step.min(total - at)))
        };
        steps(self.depth, depth).flat_map(move |(z, depth)| {
            steps(self.height, height).flat_map(move |(y, height)| {
                steps(self.width, width)
                    .map(move |(x, width)| ([x, y, z], Self { width, height, depth }))
            })
        })
    }

    /// The offsets of its rows.
    pub(crate) fn rows(self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| [0, y, z]))
    }
}

impl Pitched {
    /// The start of a single row.
    #[inline]
    pub const fn linear(address: usize) -> Self {
        Self { address, row_pitch: 0, slice_pitch: 0 }
    }

    /// A box at `address` with no gaps.
    pub(crate) fn packed(address: usize, extent: Extent) -> Self {
        Self { address, row_pitch: extent.width, slice_pitch: extent.width * extent.height }
    }

    /// The box that starts `x` bytes, `y` rows and `z` slices further on, if there is such an address.
    pub fn checked_offset(self, [x, y, z]: [usize; 3]) -> Option<Self> {
        let distances = [x, y.checked_mul(self.row_pitch)?, z.checked_mul(self.slice_pitch)?];
        Some(Self {
            address: distances.into_iter().try_fold(self.address, usize::checked_add)?,
            ..self
        })
    }

    #[inline]
    pub(crate) fn offset(self, [x, y, z]: [usize; 3]) -> Self {
        Self { address: self.address + x + y * self.row_pitch + z * self.slice_pitch, ..self }
    }

    /// The bytes from the first of a box that is not empty to just past its last.
    #[inline]
    pub fn span(self, extent: Extent) -> Result<usize> {
        let stack = |unit: usize, pitch: usize, count: usize| {
            if count > 1 && pitch < unit {
                return Err(Error::InvalidValue("a pitch is smaller than what it spaces"));
            }
            let total = pitch.checked_mul(count - 1).and_then(|gaps| gaps.checked_add(unit));
            let total = total.filter(|total| self.address.checked_add(*total).is_some());
            total.ok_or(Error::InvalidValue("a range runs past the end of the address space"))
        };
        stack(stack(extent.width, self.row_pitch, extent.height)?, self.slice_pitch, extent.depth)
    }

    #[inline]
    pub(crate) fn is_packed(self, extent: Extent) -> bool {
        (extent.height == 1 || self.row_pitch == extent.width)
            && (extent.depth == 1 || self.slice_pitch == extent.width * extent.height)
    }
}

impl Transfer {
    /// A copy of `bytes` from one address to another.
    #[inline]
    pub const fn linear(to: usize, from: usize, bytes: usize) -> Self {
        Self { to: Pitched::linear(to), from: Pitched::linear(from), extent: Extent::linear(bytes) }
    }
}

impl Fill {
    pub(crate) fn check_width(&self) -> Result<()> {
        match self.extent.width.is_multiple_of(self.pattern.size) {
            true => Ok(()),
            false => Err(Error::InvalidValue("a row is not a whole number of fill patterns")),
        }
    }
}

impl Pattern {
    /// The pattern with these bytes.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let size = bytes.len();
        if !matches!(size, 1 | 2 | 4 | 8 | 16) {
            return Err(Error::InvalidValue("a fill pattern has 1, 2, 4, 8 or 16 bytes"));
        }
        Ok(Self { repeated: std::array::from_fn(|at| bytes[at % size]), size })
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.repeated[..self.size]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_every_byte_once_and_in_order() {
        let extent = Extent { width: 5, height: 3, depth: 4 };
        for most in 1..=70 {
            let mut next = 0;
            for (origin, piece) in extent.pieces(most) {
                assert!(piece.bytes() <= most);
                assert!(Pitched::packed(0, extent).is_packed(piece));
                assert_eq!(Pitched::packed(0, extent).offset(origin).address, next, "most {most}");
                next += piece.bytes();
            }
            assert_eq!(next, extent.bytes());
        }
    }

    #[test]
    fn a_span_ends_with_the_last_row_and_never_wraps() {
        let extent = Extent { width: 5, height: 3, depth: 2 };
        let span = |address, row_pitch, slice_pitch| {
            Pitched { address, row_pitch, slice_pitch }.span(extent).ok()
        };
        assert_eq!(span(1, 8, 32), Some(32 + 2 * 8 + 5));
        assert_eq!(span(1, 4, 32), None);
        assert_eq!(span(1, 8, 20), None);
        assert_eq!(span(1, usize::MAX / 2, usize::MAX), None);
        assert_eq!(span(usize::MAX - 50, 8, 32), None);
    }
}
