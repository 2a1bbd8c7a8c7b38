//! Floating-point formats, and the GPU's rules where they are not the host's.

mod float8;
mod half;

use std::ops::{Add, Div, Mul, Neg, Sub};

pub(crate) use self::float8::Float8;
pub(crate) use self::half::{Half, flush_f16, round_to_odd, sum_to_odd, widen_f16};

const F64_EXPONENT: u64 = 0x7ff << 52;

/// Two to the `exponent`, which must be in the normal range.
#[inline(always)]
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[inline(always)]
pub(crate) fn flush_f32(value: f32) -> f32 {
    let bits = value.to_bits();
    // Not written as a choice, which in place would become a slow masked store.
    let magnitude = bits & !(1 << 31);
    let cleared = (magnitude.wrapping_sub(1 << 23) as i32 >> 31) as u32 >> 1;
    f32::from_bits(bits & !cleared)
}

/// What f32 and f64 share.
pub(crate) trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const MANTISSA_BITS: u32;
    const EXPONENT_BITS: u32;
    const ZERO: Self;
    const SIGN: u64 = 1 << (Self::MANTISSA_BITS + Self::EXPONENT_BITS);
    const INFINITY_BITS: u64 = Self::SIGN - (1 << Self::MANTISSA_BITS);
    const QUIET: u64 = 1 << (Self::MANTISSA_BITS - 1);

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
    fn fused(self, factor: Self, addend: Self) -> Self;
    fn not_a_number(self) -> bool;

    /// The biased exponent field.
    #[inline(always)]
    fn exponent(self) -> i32 {
        ((self.bits() & !Self::SIGN) >> Self::MANTISSA_BITS) as i32
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::with_bits(self.bits() | Self::QUIET)
    }

    #[inline(always)]
    fn signals(self) -> bool {
        self.not_a_number() & (self.bits() & Self::QUIET == 0)
    }
}

macro_rules! floats {
    ($($float:ty: $mantissa:literal, $exponent:literal;)*) => {$(
        impl Float for $float {
            const MANTISSA_BITS: u32 = $mantissa;
            const EXPONENT_BITS: u32 = $exponent;
            const ZERO: Self = 0.0;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits() as _
            }

            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as _
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self as _
            }

            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            #[inline(always)]
            fn not_a_number(self) -> bool {
                self.is_nan()
            }
        }
    )*};
}

floats! {
    f32: 23, 8;
    f64: 52, 11;
}

/// `ordered` unless a NaN decides: a quiet one loses to a number, and a signalling one wins.
#[inline(always)]
fn unless_nan<F: Float>(a: F, b: F, ordered: F) -> F {
    let number = if b.not_a_number() { a } else { ordered };
    let number = if a.not_a_number() { b } else { number };
    let second = if b.signals() { b.quieted() } else { number };
    if a.signals() { a.quieted() } else { second }
}

/// The minimum, in which -0 is less than +0.
#[inline(always)]
pub(crate) fn min<F: Float>(a: F, b: F) -> F {
    let least = if a < b { a } else { b };
    unless_nan(a, b, if a == b { F::with_bits(a.bits() | b.bits()) } else { least })
}

/// The maximum, in which -0 is less than +0.
#[inline(always)]
pub(crate) fn max<F: Float>(a: F, b: F) -> F {
    let greatest = if a > b { a } else { b };
    unless_nan(a, b, if a == b { F::with_bits(a.bits() & b.bits()) } else { greatest })
}

/// [`min`], but any NaN wins.
pub(crate) fn minimum<F: Float>(a: F, b: F) -> F {
    any_nan(a, b).unwrap_or_else(|| min(a, b))
}

/// [`max`], but any NaN wins.
pub(crate) fn maximum<F: Float>(a: F, b: F) -> F {
    any_nan(a, b).unwrap_or_else(|| max(a, b))
}

/// A signalling one comes first.
fn any_nan<F: Float>(a: F, b: F) -> Option<F> {
    let first = |test: fn(F) -> bool| [a, b].into_iter().find(|&value| test(value));
    first(F::signals).or_else(|| first(F::not_a_number)).map(F::quieted)
}

#[inline(always)]
pub(crate) fn median<F: Float>(a: F, b: F, c: F) -> F {
    let least = min(a, b);
    let any_nan = a.not_a_number() | b.not_a_number() | c.not_a_number();
    if any_nan { min(least, c) } else { max(least, min(max(a, b), c)) }
}

/// What the `clamp` modifier does to a float.
#[inline(always)]
pub(crate) fn clamp_to_unit(value: f64, keeps_nan: bool) -> f64 {
    let above = if value > 0.0 { value } else { 0.0 };
    let clamped = if above < 1.0 { above } else { 1.0 };
    if keeps_nan && value.is_nan() { value } else { clamped }
}

/// The bit that stands for a value's class in `v_cmp_class`.
#[inline(always)]
pub(crate) fn class(bits: u64, mantissa_bits: u32, exponent_bits: u32) -> u32 {
    let sign = 1 << (mantissa_bits + exponent_bits);
    let (magnitude, normal) = (bits & (sign - 1), 1 << mantissa_bits);
    let infinity = sign - normal;
    let rank = u32::from(magnitude > 0)
        + u32::from(magnitude >= normal)
        + u32::from(magnitude == infinity);
    let number = if bits & sign == 0 { 6 + rank } else { 5 - rank };
    if magnitude > infinity { u32::from(magnitude & normal >> 1 != 0) } else { number }
}

/// Splits into a mantissa in [0.5, 1) and an exponent; zero, infinity and NaN keep exponent 0.
#[inline(always)]
pub(crate) fn frexp(value: f64) -> (f64, i32) {
    let denormal = value.exponent() == 0;
    let normal = if denormal { value * power_of_two(64) } else { value };
    let mantissa = f64::from_bits(normal.to_bits() & !F64_EXPONENT | 0.5_f64.to_bits());
    let exponent = normal.exponent() - if denormal { 1022 + 64 } else { 1022 };
    if value == 0.0 || !value.is_finite() { (value, 0) } else { (mantissa, exponent) }
}

/// `value` times two to the `exponent`, rounded once.
#[inline(always)]
pub(crate) fn ldexp(value: f64, exponent: i32) -> f64 {
    let (mantissa, own) = frexp(value);
    let total = own + exponent.clamp(-4000, 4000);
    let total = total.clamp(-2000, 2000);
    // The first product is exact.
    mantissa * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// [`ldexp`] for a value from a narrower format, to which the result will be rounded.
#[inline(always)]
pub(crate) fn ldexp_narrow(value: f64, exponent: i32) -> f64 {
    value * power_of_two(exponent.clamp(-400, 400))
}
