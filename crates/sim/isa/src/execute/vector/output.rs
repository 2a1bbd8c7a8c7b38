//! From a kernel's results to the bits that a register gets.

use super::input::flush_denormals;
use super::kernel::Inputs;
use crate::Width;
use crate::execute::source::{Type, Value};
use crate::float::{Half, clamp_to_unit};
use crate::host::Simd;
use crate::instruction::Part;
use crate::lanes::{Lanes, join};
use crate::wave::mode;

/// What happens to a floating-point result after it is rounded.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    kind: Type,
    omod: u8,
    clamp: bool,
    /// The mode bit without which denormals are flushed.
    denormals: u32,
}

impl Finish {
    pub fn new(kind: Type, omod: u8, clamp: bool) -> Option<Self> {
        let denormals = match kind {
            Type::F32 => mode::F32_OUTPUT_DENORMALS,
            Type::F16 | Type::F64 => mode::F64_OUTPUT_DENORMALS,
            _ => return None,
        };
        Some(Self { kind, omod, clamp, denormals })
    }

    /// The bits of MODE that must be set for this to do nothing, if it ever does.
    pub fn idle_under(self) -> Option<u32> {
        (!self.clamp).then_some(self.denormals)
    }

    /// The rounding direction that `mode` gives this type.
    pub fn rounding(self, mode: u32) -> u32 {
        (if self.kind == Type::F32 { mode } else { mode >> 2 }) & 3
    }

    #[inline(always)]
    pub fn apply(&self, words: &mut [Lanes; 2], mode: u32, simd: Simd) {
        if self.clamp || mode & self.denormals == 0 {
            simd.run(
                words,
                #[inline(always)]
                |words| self.change(words, simd.width, mode),
            );
        }
    }

    #[inline(always)]
    fn change(&self, words: &mut [Lanes; 2], width: Width, mode: u32) {
        let flushes = mode & self.denormals == 0;
        // The hardware ignores omod in IEEE mode and where denormals are kept.
        let omod = if flushes && mode & mode::IEEE == 0 { self.omod } else { 0 };
        if self.clamp || omod != 0 {
            let factor = [1.0, 2.0, 4.0, 0.5][usize::from(omod & 3)];
            let keeps_nan = mode & mode::CLAMP_NAN_TO_ZERO == 0;
            let adjust = |value: f64| {
                if self.clamp { clamp_to_unit(value * factor, keeps_nan) } else { value * factor }
            };
            match self.kind {
                Type::F16 => map(words, width, |value: Half| Half(adjust(value.0))),
                Type::F32 => map(words, width, |value: f32| adjust(value.into()) as f32),
                _ => map(words, width, adjust),
            }
        }
        if flushes {
            flush_denormals(self.kind, width, words);
        }
        if omod != 0 {
            clear_negative_zeros(self.kind, width, words);
        }
    }
}

#[cold]
fn clear_negative_zeros(kind: Type, width: Width, [low, high]: &mut [Lanes; 2]) {
    // Denormals are flushed, so a zero shows in the top word.
    let (top, sign) =
        (if kind.is_wide() { high } else { low }, if kind.is_narrow() { 1 << 15 } else { 1 << 31 });
    top.update(width, |bits| if bits == sign { 0 } else { bits });
}

/// Turns an infinite f16 into the largest finite one, unless an input was infinite too.
#[cold]
pub(super) fn clamp_overflow(halves: &mut Lanes, kinds: &[Type], inputs: &Inputs) {
    let is_infinite = |kind: Type, bits: u32| match kind {
        Type::F16 => bits & 0x7fff == 0x7c00,
        Type::F32 => f32::from_bits(bits).is_infinite(),
        _ => false,
    };
    for (lane, half) in halves.iter_mut().enumerate() {
        let mut inputs = kinds.iter().zip(inputs);
        let inherited = inputs.any(|(&kind, [low, _])| is_infinite(kind, low[lane]));
        *half -= u32::from(is_infinite(Type::F16, *half) && !inherited);
    }
}

#[inline(always)]
fn map<T: Value>([low, high]: &mut [Lanes; 2], width: Width, change: impl Fn(T) -> T) {
    for lane in 0..width.lanes() {
        let raw = change(T::from_raw(join(low[lane], high[lane]))).to_raw();
        low[lane] = raw as u32;
        if T::TYPE.is_wide() {
            high[lane] = (raw >> 32) as u32;
        }
    }
}

/// A result that fills only part of its register.
#[derive(Clone, Copy)]
pub(super) struct Insertion {
    pub part: Part,
    /// Keep the register's other bits. Otherwise they are zero, or above a signed part its sign.
    pub preserve: bool,
}

impl Insertion {
    #[inline(always)]
    pub fn apply(self, width: Width, result: &mut Lanes, old: &Lanes) {
        let Part { shift, bits, signed } = self.part;
        let spare = 32 - bits;
        let field = u32::MAX >> spare << shift;
        let taken = if signed { u32::MAX } else { field };
        let kept = if self.preserve { !field } else { 0 };
        width.each(
            #[inline(always)]
            |lane| {
                let extended = ((result[lane] << spare) as i32 >> spare) as u32;
                result[lane] = extended << shift & taken | old[lane] & kept;
            },
        );
    }
}
