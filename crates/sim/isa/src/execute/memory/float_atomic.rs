//! Atomics on floats. They round to nearest even, whatever the wave's mode.

use half::bf16;

use crate::Target;
use crate::execute::source::Value;
use crate::float::{self, Float, Half};
use crate::wave::mode;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Add,
    Min,
    Max,
    CompareStore,
    /// The same, with the new value before the expected one.
    CompareSwap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    F32,
    F64,
    /// Two in a word.
    F16,
    /// Two in a word.
    Bf16,
}

#[derive(Clone, Copy)]
pub(super) struct FloatUpdate {
    operation: Operation,
    format: Format,
    flushes_input: bool,
    flushes_output: bool,
    /// A number beats a signalling NaN too.
    quiets_nans: bool,
    /// On fine-grained memory it changes nothing, and gives 0.
    pub needs_coarse_memory: bool,
}

impl FloatUpdate {
    /// The operation, such as `min` of kind `f64`, as `target` does it in global memory.
    pub fn parse(operation: &str, kind: &str, target: Target) -> Option<Self> {
        let (operation, format) = match (operation, kind) {
            ("pk_add", "f16") => (Operation::Add, Format::F16),
            ("pk_add", "bf16") => (Operation::Add, Format::Bf16),
            (_, "f32" | "f64") => {
                let operation = match operation {
                    "add" => Operation::Add,
                    "min" => Operation::Min,
                    "max" => Operation::Max,
                    "cmpst" => Operation::CompareStore,
                    "cmpswap" => Operation::CompareSwap,
                    _ => return None,
                };
                (operation, if kind == "f32" { Format::F32 } else { Format::F64 })
            }
            _ => return None,
        };
        let flushes = format == Format::F32 && target.has_flushing_adders();
        Some(Self {
            operation,
            format,
            flushes_input: flushes,
            flushes_output: flushes,
            quiets_nans: !target.has_nan_modes(),
            needs_coarse_memory: target.has_float_atomics_only_in_l2(),
        })
    }

    /// LDS follows the wave's denormal mode, except in sums of doubles.
    pub fn in_lds(self, wave_mode: u32) -> Self {
        let [flushes_input, flushes_output] =
            match (self.operation, self.format) {
                (Operation::Add, Format::F64) => [false; 2],
                (_, Format::F32) => [mode::F32_INPUT_DENORMALS, mode::F32_OUTPUT_DENORMALS]
                    .map(|m| wave_mode & m == 0),
                _ => [mode::F64_INPUT_DENORMALS, mode::F64_OUTPUT_DENORMALS]
                    .map(|m| wave_mode & m == 0),
            };
        Self { flushes_input, flushes_output, ..self }
    }

    pub fn apply(self, old: u64, first: u64, second: u64) -> u64 {
        let pairs = |add: fn(u64, u64) -> u64| {
            let sum = |shift: u32| self.sum(old >> shift & 0xffff, first >> shift & 0xffff, add);
            sum(0) | sum(16) << 16
        };
        match self.format {
            Format::F32 => self.on::<f32>(old, first, second),
            Format::F64 => self.on::<f64>(old, first, second),
            Format::F16 => pairs(|a, b| Half(Half::from_raw(a).0 + Half::from_raw(b).0).to_raw()),
            Format::Bf16 => pairs(|a, b| {
                (bf16::from_bits(a as u16) + bf16::from_bits(b as u16)).to_bits().into()
            }),
        }
    }

    fn on<F: Float>(self, old: u64, first: u64, second: u64) -> u64 {
        let input = |bits| F::with_bits(self.flushed(bits, self.flushes_input));
        let quiet =
            |value: F| if self.quiets_nans && value.signals() { value.quieted() } else { value };
        let exchange =
            |expected, new| input(if input(old) == input(expected) { new } else { old }).bits();
        // Flushing is only for the comparison: the winner is stored as it came.
        let choose = |choice: fn(F, F) -> F| match choice(quiet(input(old)), quiet(input(first))) {
            chosen if chosen.not_a_number() => chosen.bits(),
            chosen if chosen.bits() == input(old).bits() => old,
            _ => first,
        };
        match self.operation {
            Operation::Add => {
                self.sum(old, first, |a, b| (F::with_bits(a) + F::with_bits(b)).bits())
            }
            Operation::Min => choose(float::min),
            Operation::Max => choose(float::max),
            Operation::CompareStore => exchange(first, second),
            Operation::CompareSwap => exchange(second, first),
        }
    }

    fn sum(self, old: u64, addend: u64, add: fn(u64, u64) -> u64) -> u64 {
        let (sign, exponent) = self.format.masks();
        if let Some(nan) = [old, addend].into_iter().find(|bits| bits & !sign > exponent) {
            return nan | exponent >> 1;
        }
        let [a, b] = [old, addend].map(|bits| self.flushed(bits, self.flushes_input));
        self.flushed(add(a, b), self.flushes_output)
    }

    fn flushed(self, bits: u64, flushes: bool) -> u64 {
        let (sign, exponent) = self.format.masks();
        if flushes && bits & exponent == 0 { bits & sign } else { bits }
    }
}

impl Format {
    /// Those of one number's sign and exponent.
    fn masks(self) -> (u64, u64) {
        match self {
            Self::F32 => (f32::SIGN, f32::INFINITY_BITS),
            Self::F64 => (f64::SIGN, f64::INFINITY_BITS),
            Self::F16 => (0x8000, 0x7c00),
            Self::Bf16 => (0x8000, 0x7f80),
        }
    }
}
