//! 16-bit floats, computed as doubles.

use super::{F64_EXPONENT, power_of_two};

/// An f16 value, or the result of an operation that is still to be rounded to one. A double holds
/// sums and products of halves exactly, so they are rounded once.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Half(pub f64);

/// Mantissa bits that a double has beyond a half's.
const EXTRA_BITS: u32 = 42;
/// The difference of the two exponent biases.
const REBIAS: i32 = 1023 - 15;
const F64_SIGN: u64 = 1 << 63;

impl Half {
    #[inline(always)]
    pub fn from_bits(bits: u16) -> Self {
        let bits = u64::from(bits);
        let aligned = (bits & 0x7fff) << EXTRA_BITS;
        let finite = (f64::from_bits(aligned) * power_of_two(REBIAS)).to_bits();
        let magnitude = if bits & 0x7c00 == 0x7c00 { aligned | F64_EXPONENT } else { finite };
        Self(f64::from_bits(magnitude | (bits & 0x8000) << 48))
    }

    /// Rounds in the host's current direction.
    #[inline(always)]
    pub fn to_bits(self) -> u16 {
        let bits = self.0.to_bits();
        // Adding a number whose last place is the half's last place makes the host do the rounding.
        let binade = f64::from_bits(bits & F64_EXPONENT);
        let binade = if binade > power_of_two(-14) { binade } else { power_of_two(-14) };
        let binade = if binade < power_of_two(16) { binade } else { power_of_two(16) };
        let shifter = (binade * power_of_two(EXTRA_BITS as i32)).copysign(self.0);
        let rounded = (self.0 + shifter) - shifter;
        // Scaled to overflow exactly where a half does: to infinity or the largest finite value.
        let top = (rounded * power_of_two(REBIAS)).to_bits();
        let in_range = (rounded * power_of_two(-REBIAS)).to_bits();
        let aligned = if rounded.abs() < 65536.0 { in_range } else { top };
        (aligned >> EXTRA_BITS & 0x7fff | (bits & F64_SIGN) >> 48) as u16
    }

    pub fn to_bits_towards_zero(self) -> u16 {
        let bits = self.to_bits();
        bits - u16::from(Self::from_bits(bits).0.abs() > self.0.abs())
    }

    /// The nearest half, or zero in place of a denormal.
    #[inline(always)]
    pub fn rounded_and_flushed(self) -> Self {
        Self::from_bits(flush_f16(self.to_bits().into()) as u16)
    }
}

/// As [`Half::from_bits`], but to an f32, of which the host converts twice as many at once.
#[inline(always)]
pub(crate) fn widen_f16(bits: u32) -> f32 {
    let aligned = (bits & 0x7fff) << 13;
    let finite = (f32::from_bits(aligned) * power_of_two(127 - 15) as f32).to_bits();
    let magnitude = if bits & 0x7c00 == 0x7c00 { aligned | 0xff << 23 } else { finite };
    f32::from_bits(magnitude | (bits & 0x8000) << 16)
}

#[inline(always)]
pub(crate) fn flush_f16(bits: u32) -> u32 {
    if bits & 0x7c00 == 0 { bits & 0x8000 } else { bits }
}

/// Keeps in the last bit whether anything was lost, so that rounding the result again, to a half,
/// is like rounding once. The value must be in the normal range of f32.
#[inline(always)]
pub(crate) fn round_to_odd(value: f64) -> f32 {
    const LOST: u64 = (1 << 29) - 1;
    let bits = value.to_bits();
    f64::from_bits((bits | ((bits & LOST) + LOST)) & !LOST) as f32
}

/// The same for a sum, without the doubles, of which the host's vectors hold half as many.
#[inline(always)]
pub(crate) fn sum_to_odd(a: f32, b: f32) -> f32 {
    let sum = a + b;
    let of_b = sum - a;
    let lost = (a - (sum - of_b)) + (b - of_b);
    let (bits, is_too_far) = (sum.to_bits(), (sum.to_bits() ^ lost.to_bits()) >> 31);
    // Nothing is lost in a sum that is not finite, although `lost` is then NaN.
    f32::from_bits(if lost.abs() > 0.0 { (bits - is_too_far) | 1 } else { bits })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fused_product_of_halves_is_rounded_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let [a, b, c] = [(); 3].map(|()| widen_f16(random.u32(..)));
            let exact = f64::from(a * b) + f64::from(c);
            let [expected, found] =
                [round_to_odd(exact), sum_to_odd(a * b, c)].map(|it| Half(it.into()).to_bits());
            assert!(exact.is_nan() || found == expected, "{a} * {b} + {c}");
        }
    }
}
