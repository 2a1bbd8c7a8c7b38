//! `image_sample` and `image_gather4`: addressing modes and filters.

use super::super::Direction;
use super::descriptor::Image;
use super::format::Colour;
use super::image::{coordinate, registers};
use super::{Registers, field, staged};
use crate::execute::{Context, Flow, Stop};
use crate::float::Half;
use crate::instruction::{Axes, ImageFields};
use crate::lanes::{LANES, active};
use crate::wave::Wave;

/// Positions are rounded to this many steps in a texel. The device libraries rely on the rounding:
/// they ask for texel `n` at `n * (1 / width)`, which may fall just short of it.
const STEPS: i64 = 256;

/// What the suffixes of a name ask for. A level of detail, however given, does nothing to an image
/// of one level.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// The address registers before the coordinates.
    skipped: usize,
    /// It gives one channel of the four texels that a linear filter would blend.
    gathers: bool,
}

impl Form {
    /// `None` for comparisons and offsets.
    pub fn parse(name: &str, fields: &ImageFields) -> Option<Self> {
        let axes = if let Axes::Given { count, .. } = fields.axes { count.into() } else { 0_usize };
        let gradient_words = if name.ends_with("g16") { axes.div_ceil(2) } else { axes };
        let words = name.split('_').skip(1).map(|suffix| match suffix {
            "l" | "lz" | "cl" | "g16" => Some(0),
            "b" => Some(1),
            "d" => Some(2 * gradient_words),
            _ => None,
        });
        Some(Self { skipped: words.sum::<Option<_>>()?, gathers: name.starts_with("gather4") })
    }
}

/// What lies outside the image along one axis.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outside {
    Repeat,
    Edge,
    /// The position stops at the edge, where a linear filter sees half the border.
    HalfBorder,
    Border,
}

#[derive(Clone, Copy)]
struct Axis {
    outside: Outside,
    /// The image is flipped below 0; if it repeats, every other time.
    mirrored: bool,
    linear: bool,
}

/// A sampler descriptor, from four scalar registers.
struct Sampler {
    axes: [Axis; 3],
    normalized: bool,
    /// The nearest texel is found without rounding the position first.
    truncates: bool,
    border: Colour,
    form: Form,
}

/// Two neighbours along an axis, `None` in the border, and the weight of the second in steps.
#[derive(Clone, Copy)]
struct Span([Option<u32>; 2], i64);

impl Span {
    const fn at(texel: Option<u32>) -> Self {
        Self([texel, None], 0)
    }

    fn weight(self, side: usize) -> f64 {
        [STEPS - self.1, self.1][side] as f64 / STEPS as f64
    }
}

impl Axis {
    fn texel(self, index: i64, size: i64) -> Option<u32> {
        let once = if self.mirrored && index < 0 { !index } else { index };
        let texel = match self.outside {
            Outside::Repeat if self.mirrored => {
                (once % (2 * size)).min(2 * size - 1 - once % (2 * size))
            }
            Outside::Repeat => index.rem_euclid(size),
            Outside::Edge => once.clamp(0, size - 1),
            Outside::HalfBorder if !self.linear => once.clamp(0, size - 1),
            Outside::HalfBorder | Outside::Border => once,
        };
        (0..size).contains(&texel).then_some(texel as u32)
    }
}

/// The settings for levels of detail do nothing to an image of one level, and the comparison is
/// only for instructions that are not executed.
fn unmodelled_setting(word: [u32; 4]) -> Option<&'static str> {
    let (magnifying, minifying) = (field(word[2], 20, 2), field(word[2], 22, 2));
    [
        (magnifying > 1 || minifying > 1, "a sampler with an anisotropic filter"),
        (magnifying != minifying, "a sampler that magnifies and minifies with different filters"),
        (field(word[0], 29, 2) != 0, "a sampler with a minimum or maximum filter"),
        (field(word[0], 19, 1) != 0, "a sampler with mc_coord_trunc"),
        (field(word[0], 20, 1) != 0, "a sampler with force_degamma"),
        (field(word[3], 30, 2) == 3, "a sampler with a border colour from a table"),
    ]
    .into_iter()
    .find_map(|(is_set, what)| is_set.then_some(what))
}

impl Sampler {
    fn read(wave: &Wave, fields: &ImageFields, image: &Image, form: Form) -> Result<Self, Stop> {
        use Outside::*;
        let word = [0, 1, 2, 3].map(|word| wave.scalar(fields.sampler + word));
        if let Some(what) = unmodelled_setting(word) {
            return Err(Stop::not_modelled(what));
        }
        let axis = |axis: u32| {
            let mode = field(word[0], 3 * axis, 3) as usize;
            // The depth is filtered like the other axes unless it has a filter of its own.
            let linear = match field(word[2], 24, 2) {
                own @ 1.. if axis == 2 => own == 2,
                _ => field(word[2], 20, 1) != 0,
            };
            Axis {
                outside: [Repeat, Edge, HalfBorder, Border][mode / 2],
                mirrored: mode % 2 == 1,
                linear: (axis as usize) < image.axes
                    && if form.gathers { axis < 2 } else { linear && !image.format.is_integer() },
            }
        };
        let border = field(word[3], 30, 2);
        Ok(Self {
            axes: [0, 1, 2].map(axis),
            normalized: !fields.unnormalized && field(word[0], 15, 1) == 0,
            truncates: field(word[0], 27, 1) != 0,
            border: image.format.border(border == 2, matches!(border, 1 | 2)),
            form,
        })
    }

    fn span(&self, axis: Axis, position: f64, size: u32) -> Span {
        /// Far outside any image, and far from overflow. Every float beyond it is a whole number.
        const FARTHEST: f64 = (1u64 << 40) as f64;
        let (texels, size) = (f64::from(size), i64::from(size));
        let position = if self.normalized { position * texels } else { position };
        let position = match axis.outside {
            Outside::HalfBorder => {
                position.clamp(if axis.mirrored { -texels } else { 0.0 }, texels)
            }
            _ => position.clamp(-FARTHEST, FARTHEST),
        };
        let steps = position * STEPS as f64;
        if !axis.linear {
            let steps = if self.truncates { steps.floor() } else { steps.round() };
            return Span::at(axis.texel((steps as i64).div_euclid(STEPS), size));
        }
        let from_centre = steps.round() as i64 - STEPS / 2;
        let first = from_centre.div_euclid(STEPS);
        Span([first, first + 1].map(|at| axis.texel(at, size)), from_centre.rem_euclid(STEPS))
    }

    fn spans(&self, wave: &Wave, fields: &ImageFields, image: &Image, lane: usize) -> [Span; 3] {
        let (coordinates, _) = image.coordinates(fields.axes);
        [0, 1, 2].map(|axis| {
            let size = image.size[axis];
            let Some(index) = coordinates[axis].filter(|_| size != 0) else {
                return Span::at(Some(0));
            };
            let position = match coordinate(wave, fields, self.form.skipped, lane, index) {
                bits if fields.short_addresses => Half::from_bits(bits as u16).0,
                bits => f32::from_bits(bits).into(),
            };
            if axis < image.axes {
                self.span(self.axes[axis], position, size)
            } else {
                Span::at(Some((position.round_ties_even() as u32).min(size - 1)))
            }
        })
    }
}

pub(super) fn run(context: &mut Context, fields: &ImageFields, image: &Image, form: Form) -> Flow {
    let (sampler, lanes) = (Sampler::read(context.wave, fields, image, form)?, context.wave.exec());
    let mut spans = [[Span::at(None); 3]; LANES];
    active(lanes).for_each(|lane| spans[lane] = sampler.spans(context.wave, fields, image, lane));

    let blends = !form.gathers && sampler.axes.iter().any(|axis| axis.linear);
    let (mut colours, mut sums) = ([[0; 4]; LANES], [[0.0; 4]; LANES]);
    for corner in 0..8 {
        let sides = [0, 1, 2].map(|axis| corner >> axis & 1);
        if (0..3).any(|axis| sides[axis] == 1 && !sampler.axes[axis].linear) {
            continue;
        }
        let inside = image.locate(context, |_, lane| {
            let [x, y, z] = [0, 1, 2].map(|axis| spans[lane][axis].0[sides[axis]]);
            Some([x?, y?, z?])
        });
        image.transfer(context, fields, Direction::Load, inside)?;
        for lane in active(lanes) {
            let colour = match inside >> lane & 1 {
                0 => sampler.border,
                _ => image.format.decode(staged(&context.staging.memory.data, lane)),
            };
            if form.gathers {
                // Anticlockwise, from the lower left.
                colours[lane][[3, 2, 0, 1][corner]] =
                    colour[fields.channels.trailing_zeros() as usize % 4];
                continue;
            }
            colours[lane] = colour;
            let weight: f64 = (0..3).map(|axis| spans[lane][axis].weight(sides[axis])).product();
            // An infinity that has no weight must not make a NaN.
            if blends && weight != 0.0 {
                for (sum, value) in sums[lane].iter_mut().zip(colours[lane]) {
                    *sum += weight * f64::from(f32::from_bits(value));
                }
            }
        }
    }
    let registers = if form.gathers {
        Registers { channels: 0xf, ..registers(fields) }
    } else {
        registers(fields)
    };
    for lane in active(lanes) {
        let colour =
            if blends { sums[lane].map(|sum| (sum as f32).to_bits()) } else { colours[lane] };
        registers.write(context.wave, lane, image.format, colour);
    }
    Ok(())
}
