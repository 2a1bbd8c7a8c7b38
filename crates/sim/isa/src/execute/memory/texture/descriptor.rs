//! Image descriptors, in each family's layout.

use super::field;
use super::format::Format;
use crate::Family;
use crate::instruction::{Axes, FormatCode};
use crate::lanes::join;
use crate::wave::Wave;

/// An image, as eight scalar registers describe it.
#[derive(Clone, Copy)]
pub(super) struct Image {
    pub format: Format,
    /// Texels along each axis. The axis after the last counts an array's layers.
    pub size: [u32; 3],
    /// The axes that can be filtered.
    pub axes: usize,
    is_array: bool,
    base: u64,
    /// Its texels are then stored backwards in each row. Only image instructions may know where a
    /// tiled image has them, and so whoever takes it for a linear one is found out.
    is_tiled: bool,
    /// Texels from one to the next along each axis.
    strides: [u64; 3],
}

/// What the layouts have in different places.
struct Described {
    code: FormatCode,
    width: u32,
    height: u32,
    /// The depth, or the number of layers with the hidden ones.
    depth: u32,
    first_layer: u32,
    /// Texels from one row to the next. RDNA has room for it only in an image of one slice.
    pitch: Option<u32>,
    /// It has mipmap levels, in the view or in the resource, or is compressed.
    is_elaborate: bool,
}

fn describe(family: Family, word: [u32; 7], is_sliced: bool) -> Described {
    let at = |index: usize, first, bits| field(word[index], first, bits);
    let width = |high_bits| (at(1, 30, 2) | at(2, 0, high_bits) << 2) + 1;
    let pitch = |bits| Some(at(4, 0, bits) + 1).filter(|&pitch| pitch > 1 && !is_sliced);
    match family {
        Family::Gfx9 => Described {
            code: FormatCode::Split { data: at(1, 20, 6), number: at(1, 26, 4) },
            width: at(2, 0, 14) + 1,
            height: at(2, 14, 14) + 1,
            depth: at(4, 0, 13) + 1,
            first_layer: at(5, 0, 13),
            pitch: Some(at(4, 13, 16) + 1),
            is_elaborate: at(3, 12, 8) | at(5, 28, 4) | at(6, 21, 1) != 0,
        },
        Family::Gfx11 => Described {
            code: FormatCode::Unified(at(1, 20, 8)),
            width: width(12),
            height: at(2, 14, 14) + 1,
            depth: at(4, 0, 13) + 1,
            first_layer: at(4, 16, 13),
            pitch: pitch(14),
            is_elaborate: at(3, 12, 8) | at(1, 16, 4) | at(6, 21, 1) != 0,
        },
        Family::Gfx12 => Described {
            code: FormatCode::Unified(at(1, 17, 8)),
            width: width(14),
            height: at(2, 14, 16) + 1,
            depth: at(4, 0, 14) + 1,
            first_layer: at(4, 16, 14),
            pitch: pitch(16),
            is_elaborate: at(3, 15, 5) | at(1, 12, 5) | at(1, 25, 5) | at(6, 21, 1) != 0,
        },
    }
}

impl Image {
    /// `None` if it is of a kind that is not simulated.
    pub fn read(wave: &Wave, register: u8) -> Option<Self> {
        let word = [0, 1, 2, 3, 4, 5, 6].map(|word| wave.scalar(register + word));
        let (family, kind) = (wave.target.family(), field(word[3], 28, 4));
        let Described { code, width, height, depth, first_layer, pitch, is_elaborate } =
            describe(family, word, kind >= 10);
        let format = Format::new(code, word[3])?;
        let layers = depth.saturating_sub(first_layer);
        let (axes, is_array, size) = match kind {
            _ if format.size() == 0 => (1, false, [0; 3]),
            _ if is_elaborate => return None,
            8 => (1, false, [width, 1, 1]),
            9 => (2, false, [width, height, 1]),
            10 => (3, false, [width, height, depth]),
            12 => (1, true, [width, layers, 1]),
            13 => (2, true, [width, height, layers]),
            _ => return None,
        };
        // Without a pitch, rows are rounded up. gfx12 then packs them closer than it sizes slices.
        let is_tiled = field(word[3], 20, 5) != 0;
        let rounded = |bytes: usize| match pitch {
            Some(pitch) => pitch,
            None if is_tiled => width,
            None => width.next_multiple_of((bytes / format.size().max(1)) as u32),
        };
        let row = u64::from(rounded(if family == Family::Gfx12 { 128 } else { 256 }));
        let slice = u64::from(rounded(256)) * u64::from(if axes == 1 { 1 } else { height });
        let hidden =
            if is_array { u64::from(first_layer) * slice * format.size() as u64 } else { 0 };
        let base = (join(word[0], field(word[1], 0, 8)) << 8) + hidden;
        Some(Self {
            format,
            size,
            axes,
            is_array,
            is_tiled,
            base,
            strides: [1, if axes == 1 { slice } else { row }, slice],
        })
    }

    /// The address of a texel, if it is in the image.
    pub fn address(&self, mut texel: [u32; 3]) -> Option<u64> {
        if (0..3).any(|axis| texel[axis] >= self.size[axis]) {
            return None;
        }
        if self.is_tiled {
            texel[0] = self.size[0] - 1 - texel[0];
        }
        let index: u64 =
            texel.iter().zip(self.strides).map(|(&at, stride)| u64::from(at) * stride).sum();
        Some(self.base + index * self.format.size() as u64)
    }

    /// Which of an instruction's coordinates goes with each axis, and how many it has.
    ///
    /// The image decides what they mean: AMD's copy kernels address images of every kind as 2D
    /// arrays. On RDNA, the third coordinate and a layer are the same thing.
    pub fn coordinates(&self, axes: Axes) -> ([Option<usize>; 3], usize) {
        let (plain, layered) = match axes {
            Axes::OfImage { layered } => (self.axes, layered && self.is_array),
            Axes::Given { count, layered } => (count.into(), layered),
            Axes::CubeOrSamples => (0, false),
        };
        let slice = if layered { Some(plain) } else { (plain == 3).then_some(2) };
        let coordinate = |axis: usize| match axis {
            0..2 if axis < self.axes => (axis < plain).then_some(axis),
            _ => slice.filter(|_| axis < self.axes + usize::from(self.is_array)),
        };
        ([0, 1, 2].map(coordinate), plain + usize::from(layered))
    }
}
