//! 8-bit floats: gfx942's, which have no infinity and whose only NaN has the bits of -0, and those
//! of the Open Compute Project, which gfx12 has.

use super::{Float, power_of_two};
use crate::Target;

const SIGN: u8 = 0x80;

/// One of the formats.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Float8 {
    mantissa_bits: i32,
    bias: i32,
    /// The bits of the greatest finite value.
    top: u8,
    /// Whether the bits after those are an infinity. Any others are NaNs.
    has_infinity: bool,
}

impl Float8 {
    /// `fp8`, which is E4M3, or `bf8`, which is E5M2.
    pub fn named(name: &str, target: Target) -> Option<Self> {
        let (mantissa_bits, bias, top) = match (name, target.is_rdna()) {
            ("fp8", false) => (3, 8, 0x7f),
            ("bf8", false) => (2, 16, 0x7f),
            ("fp8", true) => (3, 7, 0x7e),
            ("bf8", true) => (2, 15, 0x7b),
            _ => return None,
        };
        Some(Self { mantissa_bits, bias, top, has_infinity: name == "bf8" && target.is_rdna() })
    }

    #[inline(always)]
    fn has_negative_zero(self) -> bool {
        self.top < 0x7f
    }

    #[inline(always)]
    pub fn widen(self, bits: u8) -> f32 {
        // Aligned with a double's fields, the value is out only by the difference of the biases.
        let magnitude = bits & !SIGN;
        let aligned =
            u64::from(magnitude) << (52 - self.mantissa_bits) | u64::from(bits >> 7) << 63;
        let value = (f64::from_bits(aligned) * power_of_two(1023 - self.bias)) as f32;
        if self.has_infinity && magnitude == self.top + 1 {
            f32::INFINITY.copysign(value)
        } else if magnitude > self.top || (bits == SIGN && !self.has_negative_zero()) {
            f32::NAN
        } else {
            value
        }
    }

    pub fn largest(self) -> f32 {
        self.widen(self.top)
    }

    /// The nearest value, or beyond the largest an infinity if there is one, and otherwise NaN.
    pub fn nearest(self, value: f32) -> u8 {
        self.narrow(value, f64::round_ties_even)
    }

    /// Adds the top bits of `noise` to the bits that will be lost, and then drops them.
    pub fn stochastic(self, value: f32, noise: u32) -> u8 {
        let lost = 23 - self.mantissa_bits;
        let fraction = f64::from(noise >> (32 - lost)) * power_of_two(-lost);
        self.narrow(value, |units| (units + fraction).floor())
    }

    /// `round` gets the magnitude in units of the last place.
    fn narrow(self, value: f32, round: impl Fn(f64) -> f64) -> u8 {
        let exponent = (value.exponent() - 127 + self.bias).max(1);
        let scale = power_of_two(self.mantissa_bits + self.bias - exponent);
        let units = round(f64::from(value.abs()) * scale) as i32;
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        // The leading one, or a carry out of the mantissa, adds to the exponent.
        match units.saturating_add((exponent - 1) << self.mantissa_bits) {
            0 if !self.has_negative_zero() => 0,
            magnitude if magnitude <= self.top.into() => sign | magnitude as u8,
            _ if !self.has_negative_zero() => SIGN,
            _ if value.is_nan() => sign | 0x7f,
            _ => sign | (self.top + 1),
        }
    }
}
