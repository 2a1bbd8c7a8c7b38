//! The three helpers with which compilers build a correctly rounded division.
//!
//! `scale` moves numerator and denominator to where Newton's method neither overflows nor meets
//! denormals, and flags a quotient that this has scaled. The fused step undoes that, rounding once.
//! `fix_up` supplies the results for zeros, infinities and NaNs.

use crate::float::{Float, power_of_two};

/// How far operands are scaled, as a power of two: 64 for f32, 128 for f64.
const fn shift<F: Float>() -> i32 {
    if F::EXPONENT_BITS == 8 { 64 } else { 128 }
}

/// Scales `value`, which is the numerator or the denominator.
#[inline(always)]
pub(super) fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let [up, one, down] = [shift::<F>(), 0, -shift::<F>()].map(|e| F::narrow(power_of_two(e)));
    let huge_quotient =
        numerator.exponent() - denominator.exponent() >= 3 << (F::EXPONENT_BITS - 3);
    let tiny_quotient = (numerator / denominator).exponent() == 0;
    let huge_denominator = (one / denominator).exponent() == 0;
    let (of_denominator, of_numerator) = if huge_quotient {
        (up, one)
    } else if denominator.exponent() == 0 {
        (up, up)
    } else if huge_denominator {
        (down, if tiny_quotient { one } else { down })
    } else if tiny_quotient {
        (one, up)
    } else if numerator.exponent() <= F::MANTISSA_BITS as i32 + 1 {
        (up, up)
    } else {
        (one, one)
    };
    if (numerator == F::ZERO) | (denominator == F::ZERO) {
        return (F::narrow(f64::NAN), false);
    }
    let factor = if value == denominator { of_denominator } else { of_numerator };
    (value * factor, of_denominator != of_numerator)
}

/// `a * b + quotient`; if `scaled`, a large one is scaled up and a small one down.
#[inline(always)]
pub(super) fn fused<F: Float>(a: F, b: F, quotient: F, scaled: bool) -> F {
    let [up, down] = [shift::<F>(), -shift::<F>()].map(|e| F::narrow(power_of_two(e)));
    let sum = a.fused(b, quotient);
    // Keeps the usual case away from denormals, which are slow on some hosts.
    let small = if scaled { sum } else { F::ZERO };
    // A sum that falls exactly between two denormals must be rounded by what it lost.
    let lost = a.widen().mul_add(b.widen(), (quotient - sum).widen());
    let half_step = power_of_two(shift::<F>() - underflow::<F>());
    let tie = ((small - small * down * up).widen().abs() == half_step) & (lost != 0.0);
    let decided = if tie { small + F::narrow(half_step.copysign(lost)) } else { small };
    let rescaled = if quotient.widen().abs() >= 1.0 { sum * up } else { decided * down };
    if scaled { rescaled } else { sum }
}

/// Half of the least denormal is two to the minus this.
const fn underflow<F: Float>() -> i32 {
    (1 << (F::EXPONENT_BITS - 1)) - 1 + F::MANTISSA_BITS as i32
}

#[inline(always)]
pub(super) fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let magnitude = |value: F| value.bits() & !F::SIGN;
    let (n, d, infinity) = (magnitude(numerator), magnitude(denominator), F::INFINITY_BITS);
    let underflows = numerator.exponent() - denominator.exponent() < -underflow::<F>();
    let result = if (d == 0) | (n == infinity) {
        infinity
    } else if (d == infinity) | (n == 0) | underflows {
        0
    } else {
        // Finite operands give a NaN only when the iteration overflowed.
        magnitude(quotient).min(infinity)
    };
    if n > infinity {
        numerator.quieted()
    } else if d > infinity {
        denominator.quieted()
    } else if (n == d) & ((n == 0) | (n == infinity)) {
        F::with_bits(F::SIGN | infinity | F::QUIET)
    } else {
        F::with_bits(result | (numerator.bits() ^ denominator.bits()) & F::SIGN)
    }
}
