//! Conversions between the bits of a texel and a colour.

use super::field;
use crate::float::Half;
use crate::instruction::FormatCode;

/// Four integers or four floats, as the format decides.
pub(super) type Colour = [u32; 4];

/// The selection that leaves every component where it is.
const IN_ORDER: u32 = 0o7654;

const SELECT_ONE: u32 = 1;
const SELECT_FIRST: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    Srgb,
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The bits of each stored component, from the lowest up.
    widths: &'static [u32],
    number: Number,
    /// Three bits for each channel: a constant, or the component that it shows.
    selection: u32,
}

impl Format {
    /// Of a descriptor that describes nothing: loads give 0, and stores are dropped.
    pub const UNBOUND: Self = Self { widths: &[], number: Number::Uint, selection: 0 };

    /// From the code in a descriptor. `None` for compressed, depth-stencil and video formats.
    pub fn new(code: FormatCode, selection: u32) -> Option<Self> {
        use Number::*;
        let (data, number) = split(code)?;
        let widths: &[u32] = match data {
            0 => return Some(Self::UNBOUND),
            1 => &[8],
            2 => &[16],
            3 => &[8, 8],
            4 => &[32],
            5 => &[16, 16],
            6 => &[11, 11, 10],
            7 => &[10, 11, 11],
            8 => &[2, 10, 10, 10],
            9 => &[10, 10, 10, 2],
            10 => &[8; 4],
            11 => &[32; 2],
            12 => &[16; 4],
            13 => &[32; 3],
            14 => &[32; 4],
            16 => &[5, 6, 5],
            17 => &[5, 5, 5, 1],
            18 => &[1, 5, 5, 5],
            19 => &[4; 4],
            _ => return None,
        };
        let number = match number {
            0..=5 => [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint][number as usize],
            7 if widths.iter().all(|&bits| bits >= 10) => Float,
            9 => Srgb,
            _ => return None,
        };
        let is_reserved = |channel: u32| matches!(field(selection, 3 * channel, 3), 2 | 3);
        (!(0..4).any(is_reserved)).then_some(Self { widths, number, selection })
    }

    /// From the code in an instruction. Channels for which it stores nothing are 0.
    pub fn in_order(code: FormatCode) -> Option<Self> {
        let format = Self::new(code, IN_ORDER)?;
        Some(Self { selection: IN_ORDER & ((1 << (3 * format.widths.len())) - 1), ..format })
    }

    /// Bytes in a texel.
    pub fn size(self) -> usize {
        self.widths.iter().sum::<u32>() as usize / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    pub fn decode(self, texel: [u32; 4]) -> Colour {
        let mut components = [0, 0, 0, self.one()];
        for (index, at, bits) in self.components() {
            let raw = field(texel[at / 32], at as u32 % 32, bits);
            components[index] = self.number_of(index).decode(raw, bits);
        }
        self.select(components)
    }

    /// What a load out of range gives: 0, except in a channel that is always 1.
    pub fn outside(self) -> Colour {
        self.select([0; 4])
    }

    /// Each component comes from the first channel that would show it.
    pub fn encode(self, colour: Colour) -> [u32; 4] {
        let mut texel = [0; 4];
        for (index, at, bits) in self.components() {
            let channel = (0..4).find(|&channel| self.shown(channel) == Some(index));
            let raw = self.number_of(index).encode(channel.map_or(0, |at| colour[at]), bits);
            texel[at / 32] |= field(raw, 0, bits) << (at % 32);
        }
        texel
    }

    /// A sampler's border: black or white, transparent or opaque.
    pub fn border(self, white: bool, opaque: bool) -> Colour {
        let lit = |index| if self.shown(3) == Some(index) { opaque } else { white };
        self.select([0, 1, 2, 3].map(|index| if lit(index) { self.one() } else { 0 }))
    }

    /// A channel from half a register.
    pub fn widen(self, half: u16) -> u32 {
        match self.number {
            Number::Uint | Number::Sint => self.number.decode(half.into(), 16),
            _ => Number::Float.decode(half.into(), 16),
        }
    }

    /// A channel for half a register.
    pub fn narrow(self, channel: u32) -> u16 {
        (if self.is_integer() { channel } else { Number::Float.encode(channel, 16) }) as u16
    }

    /// The index, first bit and width of each.
    fn components(self) -> impl Iterator<Item = (usize, usize, u32)> {
        self.widths.iter().enumerate().scan(0, |end, (index, &bits)| {
            *end += bits as usize;
            Some((index, *end - bits as usize, bits))
        })
    }

    /// Alpha is never on the sRGB curve.
    fn number_of(self, component: usize) -> Number {
        if self.number == Number::Srgb && component == 3 { Number::Unorm } else { self.number }
    }

    fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    fn selector(self, channel: usize) -> u32 {
        field(self.selection, 3 * channel as u32, 3)
    }

    fn shown(self, channel: usize) -> Option<usize> {
        self.selector(channel).checked_sub(SELECT_FIRST).map(|component| component as usize)
    }

    fn select(self, components: [u32; 4]) -> Colour {
        [0, 1, 2, 3].map(|channel| match self.shown(channel) {
            Some(component) => components[component],
            None if self.selector(channel) == SELECT_ONE => self.one(),
            None => 0,
        })
    }
}

/// gfx9's codes for the layout and the kind of number.
fn split(code: FormatCode) -> Option<(u32, u32)> {
    const FIXED: &[u32] = &[0, 1, 2, 3, 4, 5];
    const ANY: &[u32] = &[0, 1, 2, 3, 4, 5, 7];
    const WORDS: &[u32] = &[4, 5, 7];
    const SRGB: &[u32] = &[9];
    /// RDNA counts through the layouts, and for each through the kinds of number that it has.
    #[rustfmt::skip]
    const UNIFIED: &[(u32, &[u32])] = &[
        (0, &[0]), (1, FIXED), (2, ANY), (3, FIXED), (4, WORDS), (5, ANY), (6, &[7]), (7, &[7]),
        (8, &[0, 1, 4, 5]), (9, FIXED), (10, FIXED), (11, WORDS), (12, ANY), (13, WORDS), (14, WORDS),
        (1, SRGB), (3, SRGB), (10, SRGB), (34, &[7]), (16, &[0]), (17, &[0]), (18, &[0]), (19, &[0]),
    ];
    match code {
        FormatCode::Split { data, number } => Some((data, number)),
        FormatCode::Unified(code) => {
            let pairs = |&(data, numbers): &(u32, &'static [u32])| {
                numbers.iter().map(move |&it| (data, it))
            };
            UNIFIED.iter().flat_map(pairs).nth(code as usize)
        }
    }
}

/// The largest unsigned and signed values of so many bits.
fn largest(bits: u32) -> (u32, i32) {
    let unsigned = u32::MAX >> (32 - bits);
    (unsigned, (unsigned >> 1) as i32)
}

impl Number {
    fn decode(self, raw: u32, bits: u32) -> u32 {
        let signed = (raw << (32 - bits)) as i32 >> (32 - bits);
        let (most, most_signed) = largest(bits);
        let fraction = || f64::from(raw) / f64::from(most);
        let value = match self {
            Self::Uint => return raw,
            Self::Sint => return signed as u32,
            Self::Float if bits == 32 => return raw,
            // The shorter floats are halves without the sign and the last bits.
            Self::Float => Half::from_bits((raw << 15u32.saturating_sub(bits)) as u16).0,
            Self::Uscaled => raw.into(),
            Self::Sscaled => signed.into(),
            Self::Snorm => (f64::from(signed) / f64::from(most_signed)).max(-1.0),
            Self::Unorm => fraction(),
            Self::Srgb if fraction() <= 0.04045 => fraction() / 12.92,
            Self::Srgb => ((fraction() + 0.055) / 1.055).powf(2.4),
        };
        (value as f32).to_bits()
    }

    /// Rounds to nearest and saturates; a NaN becomes 0 where there are none.
    fn encode(self, channel: u32, bits: u32) -> u32 {
        let value = f64::from(f32::from_bits(channel));
        let (most, most_signed) = largest(bits);
        let unsigned = |value: f64| (value.round_ties_even() as u32).min(most);
        let signed = |value: i32| value.clamp(!most_signed, most_signed) as u32;
        match self {
            Self::Uint => channel.min(most),
            Self::Sint => signed(channel as i32),
            Self::Float if bits == 32 => channel,
            Self::Float if bits == 16 => Half(value).to_bits().into(),
            Self::Float if value < 0.0 => 0,
            Self::Float => u32::from(Half(value).to_bits_towards_zero()) >> (15 - bits),
            Self::Uscaled => unsigned(value),
            Self::Sscaled => signed(value.round_ties_even() as i32),
            Self::Snorm => {
                signed((value.clamp(-1.0, 1.0) * f64::from(most_signed)).round_ties_even() as i32)
            }
            Self::Unorm => unsigned(value * f64::from(most)),
            Self::Srgb if value <= 0.003_130_8 => unsigned(value * 12.92 * f64::from(most)),
            Self::Srgb => unsigned((1.055 * value.powf(1.0 / 2.4) - 0.055) * f64::from(most)),
        }
    }
}
