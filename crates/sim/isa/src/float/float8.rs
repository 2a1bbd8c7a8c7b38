//! gfx942's 8-bit floats. They have no infinity, and the bits of -0 are their only NaN.

use super::{Float, power_of_two};

const NAN: u8 = 0x80;

/// One of the two formats.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Float8 {
    mantissa_bits: i32,
    bias: i32,
}

impl Float8 {
    /// `fp8`, which is E4M3, or `bf8`, which is E5M2.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "fp8" => Some(Self { mantissa_bits: 3, bias: 8 }),
            "bf8" => Some(Self { mantissa_bits: 2, bias: 16 }),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn widen(self, bits: u8) -> f32 {
        // Aligned with a double's fields, the value is out only by the difference of the biases.
        let aligned =
            u64::from(bits & 0x7f) << (52 - self.mantissa_bits) | u64::from(bits >> 7) << 63;
        let value = f64::from_bits(aligned) * power_of_two(1023 - self.bias);
        if bits == NAN { f32::NAN } else { value as f32 }
    }

    pub fn largest(self) -> f32 {
        self.widen(0x7f)
    }

    /// The nearest value, or NaN beyond the largest.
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
        // The leading one, or a carry out of the mantissa, adds to the exponent.
        match units.saturating_add((exponent - 1) << self.mantissa_bits) {
            0 => 0,
            magnitude @ ..=0x7f => magnitude as u8 | u8::from(value < 0.0) << 7,
            _ => NAN,
        }
    }
}
