//! From an operand to the lanes that a kernel reads.

use crate::Width;
use crate::execute::source::{Type, Uniform};
use crate::float::{Float, flush_f16, flush_f32};
use crate::host::Simd;
use crate::instruction::{Operand, Part};
use crate::lanes::{LANE_INDEX, Lanes, join};
use crate::wave::{Wave, mode};

use super::direct;
use super::dpp::Shuffle;

#[derive(Clone, Copy)]
enum Source {
    Register(u16),
    Uniform(Uniform),
    Mask(Uniform),
    LaneIndex,
    Mode,
}

/// The bits of a register that make the operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selection {
    Part(Part),
    /// An f16 in the low or high half, converted to f32.
    Widened {
        high: bool,
    },
    /// A pair of halves, each taken from the low or high half.
    Pair {
        high: [bool; 2],
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Modifiers {
    pub selection: Selection,
    /// Sign bits to clear, and then to flip, in the top word.
    pub clear: u32,
    pub flip: u32,
}

impl Modifiers {
    pub const NONE: Self = Self { selection: Selection::Part(Part::WHOLE), clear: 0, flip: 0 };

    pub fn new(kind: Type, selection: Selection, abs: bool, neg: bool) -> Self {
        let sign = if kind.is_narrow() { 1 << 15 } else { 1 << 31 };
        // A 16-bit operation ignores the high half anyway.
        let whole = kind.is_narrow() && selection == Selection::Part(Part::half(false));
        Self {
            selection: if whole { Self::NONE.selection } else { selection },
            clear: if abs { sign } else { 0 },
            flip: if neg { sign } else { 0 },
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Input {
    source: Source,
    /// The register, if a kernel can read it where it is.
    direct: Option<u16>,
    kind: Type,
    modifiers: Modifiers,
    modified: bool,
    /// The mode bit without which denormals are flushed; 0 for integers.
    denormals: u32,
    /// The mode bit without which signalling NaNs are quieted; 0 if they never are.
    signals: u32,
}

impl Input {
    pub fn new(operand: Operand, kind: Type, modifiers: Modifiers) -> Option<Self> {
        let widens = matches!(modifiers.selection, Selection::Widened { .. });
        let (source, modifiers) = match (kind, operand) {
            (Type::LaneIndex, _) => (Source::LaneIndex, Modifiers::NONE),
            (Type::Mode, _) => (Source::Mode, Modifiers::NONE),
            (Type::Mask, _) => (Source::Mask(Uniform::new(operand, Type::B64)?), Modifiers::NONE),
            (_, Operand::Vector(register)) => (Source::Register(register), modifiers),
            _ if widens => (Source::Uniform(Uniform::new(operand, Type::F16)?), modifiers),
            _ => (Source::Uniform(Uniform::new(operand, kind)?), modifiers),
        };
        let denormals = match kind {
            Type::F32 => mode::F32_INPUT_DENORMALS,
            Type::F16 | Type::F64 => mode::F64_INPUT_DENORMALS,
            _ => 0,
        };
        let modified = modifiers != Modifiers::NONE;
        let direct = match source {
            Source::Register(register) if !modified => Some(register),
            _ => None,
        };
        Some(Self { source, direct, kind, modifiers, modified, denormals, signals: 0 })
    }

    /// The same input, for a minimum or maximum.
    pub fn ordered(self) -> Self {
        Self { signals: mode::IEEE, ..self }
    }

    /// The same input, `offset` vector registers further on.
    pub fn indexed(mut self, offset: u16) -> Self {
        if let Source::Register(register) = &mut self.source {
            *register += offset;
        }
        Self { direct: self.direct.map(|register| register + offset), ..self }
    }

    /// Whether it is an f16 for a function that takes an f32.
    pub fn is_widened(&self) -> bool {
        matches!(self.modifiers.selection, Selection::Widened { .. })
    }

    /// Its low and high words as the direct way reads them, if it can.
    pub fn as_direct(&self) -> Option<[direct::Word; 2]> {
        let Modifiers { selection, clear, flip } = self.modifiers;
        let (shift, kept, flip) = match selection {
            Selection::Part(Part { shift, bits, signed: false }) => {
                (shift, u32::MAX >> (32 - bits) & !clear, flip)
            }
            Selection::Widened { high } => (16 * u8::from(high), !clear >> 16, flip >> 16),
            Selection::Pair { high: [false, true] } => (0, !clear, flip),
            _ => return None,
        };
        let is_wide = self.kind.is_wide();
        let word = |index: u8| {
            let (kept, flip) = if index == u8::from(is_wide) { (kept, flip) } else { (!0, 0) };
            let signed = direct::Word { shift, constant: flip, ..Default::default() };
            Some(match self.source {
                Source::Register(first) => direct::Word {
                    vector: first + u16::from(index * u8::from(is_wide)),
                    vector_bits: kept,
                    ..signed
                },
                Source::Uniform(uniform) | Source::Mask(uniform) => match uniform {
                    Uniform::Register(first) => {
                        direct::Word { scalar: first + index, scalar_bits: kept, ..signed }
                    }
                    Uniform::Constant(value) => direct::Word {
                        constant: (value >> (32 * index)) as u32 >> shift & kept ^ flip,
                        ..signed
                    },
                    Uniform::Status(_) => return None,
                },
                Source::LaneIndex => signed,
                Source::Mode => return None,
            })
        };
        Some([word(0)?, word(1)?])
    }

    /// The bits of MODE that must be set for [`fetch`](Self::fetch) to keep every value.
    pub fn needed_mode(&self) -> u32 {
        self.denormals | self.signals
    }

    /// The low and high words: the registers themselves if they need no change, else `staged`.
    #[inline(always)]
    pub fn fetch<'a>(
        &self,
        wave: &'a Wave,
        mode: u32,
        shuffle: Option<&Shuffle>,
        simd: Simd,
        staged: &'a mut [Lanes; 2],
    ) -> [&'a Lanes; 2] {
        let lacking = self.needed_mode() & !mode;
        let changes = self.modified || lacking != 0 || shuffle.is_some();
        let (wide, width) = (self.kind.is_wide(), simd.width);
        if let (Some(register), false) = (self.direct, lacking != 0 || shuffle.is_some()) {
            return [wave.vector(register), wave.vector(register + u16::from(wide))];
        }
        match self.source {
            Source::Register(register) => {
                staged[0].copy(width, wave.vector(register));
                if wide {
                    staged[1].copy(width, wave.vector(register + 1));
                }
            }
            Source::Uniform(uniform) if wide => {
                let value = uniform.pair(wave);
                staged[0].set_each(width, |_| value as u32);
                staged[1].set_each(width, |_| (value >> 32) as u32);
            }
            Source::Uniform(uniform) => {
                let value = uniform.word(wave);
                staged[0].set_each(width, |_| value);
            }
            Source::Mask(uniform) => staged[0].spread(width, uniform.pair(wave)),
            Source::LaneIndex => return [&LANE_INDEX; 2],
            Source::Mode => staged[0].set_each(width, |_| wave.mode),
        }
        if let Some(shuffle) = shuffle {
            shuffle.apply(&mut staged[..1 + usize::from(wide)], simd, wave.exec());
        }
        if changes {
            self.modify(staged, lacking, simd);
        }
        [&staged[0], &staged[1]]
    }

    #[inline(never)]
    fn modify(&self, words: &mut [Lanes; 2], lacking: u32, simd: Simd) {
        simd.run(
            words,
            #[inline(always)]
            |words| self.modify_lanes(words, lacking, simd),
        );
    }

    #[inline(always)]
    fn modify_lanes(&self, words: &mut [Lanes; 2], lacking: u32, simd: Simd) {
        let Modifiers { selection, clear, flip } = self.modifiers;
        let width = simd.width;
        let half = |value: u32, high: bool| value >> (16 * u32::from(high)) & 0xffff;
        match selection {
            Selection::Part(Part::WHOLE) => {}
            Selection::Part(Part { shift, bits, signed }) => {
                let (up, down) = (32 - bits - shift, 32 - bits);
                let kept = if signed { u32::MAX } else { u32::MAX >> down };
                words[0].update(width, |value| ((value << up) as i32 >> down) as u32 & kept);
            }
            Selection::Widened { high } => {
                words[0].update(width, |value| half(value, high));
                width.halves().for_each(
                    #[inline(always)]
                    |half| simd.widen_halves(words[0].half_mut(half)),
                );
            }
            Selection::Pair { high } => {
                words[0].update(width, |value| half(value, high[0]) | half(value, high[1]) << 16)
            }
        }
        if clear | flip != 0 {
            words[usize::from(self.kind.is_wide())].update(width, |value| value & !clear ^ flip);
        }
        if lacking & self.denormals != 0 {
            flush_denormals(self.kind, width, words);
        }
        if lacking & self.signals != 0 {
            quiet_nans(self.kind, words);
        }
    }
}

#[cold]
fn quiet_nans(kind: Type, [low, high]: &mut [Lanes; 2]) {
    for (low, high) in low.iter_mut().zip(high.iter_mut()) {
        match kind {
            Type::F16 if *low & 0x7fff > 0x7c00 => *low |= 1 << 9,
            Type::F32 if f32::from_bits(*low).is_nan() => *low |= f32::QUIET as u32,
            Type::F64 if f64::from_bits(join(*low, *high)).is_nan() => {
                *high |= (f64::QUIET >> 32) as u32
            }
            _ => {}
        }
    }
}

#[inline(always)]
pub(super) fn flush_denormals(kind: Type, width: Width, [low, high]: &mut [Lanes; 2]) {
    match kind {
        Type::F16 => low.update(width, flush_f16),
        Type::F32 => low.update(width, |bits| flush_f32(f32::from_bits(bits)).to_bits()),
        _ => {
            for (low, high) in low.iter_mut().zip(high.iter_mut()) {
                let kept = if *high & 0x7ff0_0000 == 0 { 0 } else { u32::MAX };
                (*low, *high) = (*low & kept, *high & (kept | 1 << 31));
            }
        }
    }
}
