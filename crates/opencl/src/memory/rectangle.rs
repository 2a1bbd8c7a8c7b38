//! Boxes of bytes within buffers and host memory.

use rocdev_core::{Extent, Pitched};

use crate::c::{Address, In};
use crate::error::{Error, Result, require};

/// An origin or a region: bytes or texels, rows, and slices.
pub type Triple = In<[usize; 3]>;

pub fn extent(region: Triple) -> Result<Extent> {
    let [width, height, depth] = region.get()?;
    let extent = Extent { width, height, depth };
    require(!extent.is_empty(), Error::InvalidValue).map(|()| extent)
}

/// A box of `extent`, whose pitches are those given or, for zero, the least possible. It starts
/// `origin` from `base`. Also returns the bytes from `base` to its end.
pub fn locate(
    base: Address,
    origin: [usize; 3],
    [row_pitch, slice_pitch]: [usize; 2],
    extent: Extent,
) -> Result<(Pitched, usize)> {
    let located = || {
        let at_least =
            |pitch, least| if pitch == 0 { Some(least) } else { (pitch >= least).then_some(pitch) };
        let row_pitch = at_least(row_pitch, extent.width)?;
        let slice_pitch = at_least(slice_pitch, row_pitch.checked_mul(extent.height)?)?;
        let start = Pitched { address: base, row_pitch, slice_pitch }.checked_offset(origin)?;
        let end = start.checked_offset([extent.width, extent.height - 1, extent.depth - 1])?;
        Some((start, end.address - base))
    };
    located().ok_or(Error::InvalidValue)
}

/// Whether two boxes of one extent share a byte.
pub fn overlap(a: Pitched, b: Pitched, extent: Extent) -> bool {
    let row = |of: Pitched, index: usize| {
        of.address + index % extent.height * of.row_pitch + index / extent.height * of.slice_pitch
    };
    let rows = extent.height * extent.depth;
    let end = |of| row(of, rows - 1) + extent.width;
    if end(a) <= b.address || end(b) <= a.address {
        return false;
    }
    // The rows of each are in order of address, so the two lists can be merged.
    let (mut in_a, mut in_b) = (0, 0);
    while in_a < rows && in_b < rows {
        match (row(a, in_a), row(b, in_b)) {
            (a, b) if a.abs_diff(b) < extent.width => return true,
            (a, b) if a < b => in_a += 1,
            _ => in_b += 1,
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXTENT: Extent = Extent { width: 4, height: 2, depth: 2 };

    #[test]
    fn boxes_overlap_exactly_when_they_share_a_byte() {
        let bytes = |start: usize| {
            [0, 10, 30, 40].into_iter().flat_map(move |row| start + row..start + row + 4)
        };
        let at = |address| Pitched { address, row_pitch: 10, slice_pitch: 30 };
        for other in 0..120 {
            let expected = bytes(60).any(|byte| bytes(other).any(|it| it == byte));
            assert_eq!(overlap(at(60), at(other), EXTENT), expected, "{other}");
        }
    }

    #[test]
    fn pitches_default_to_the_least_and_may_not_be_less() {
        let expected = Pitched { address: 113, row_pitch: 4, slice_pitch: 8 };
        assert_eq!(locate(100, [1, 1, 1], [0, 0], EXTENT), Ok((expected, 29)));
        for (origin, pitches) in [([0; 3], [3, 0]), ([0; 3], [4, 7]), ([0, 0, usize::MAX], [0, 0])]
        {
            assert_eq!(locate(100, origin, pitches, EXTENT), Err(Error::InvalidValue));
        }
    }
}
