//! Sine and cosine of an angle in turns, and the digits of 2/pi for reducing large angles.

use std::f64::consts::TAU;

use crate::float::{Float, ldexp};

/// The fraction of 2/pi, most significant bits first. The hardware holds 1201 of them.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// The 53 bits of 2/pi, `segment` such lengths past the first that matters to `angle`.
pub(super) fn two_over_pi_segment(angle: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (angle.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64);
    // The largest angles are scaled down by the caller, so that these digits stay normal.
    let boost = if angle.exponent() >= 1968 { 128 } else { 0 };
    ldexp((window >> (128 - 53)) as u64 as f64, boost - 53 - skipped)
}

pub(super) fn sine(turns: f64) -> f64 {
    if turns == 0.0 {
        return turns;
    }
    // Folded into a quarter turn first, so that the zeros are exact.
    let near = turns - turns.round();
    let folded = if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near };
    (folded * TAU).sin()
}

pub(super) fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}
