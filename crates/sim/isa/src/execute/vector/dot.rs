//! Dot products of the fields of two words, as functions of one lane.

use half::bf16;

use super::kernel::{Kernel, lanewise, rare};
use crate::Target;
use crate::float::{Float8, Half, flush_f16, round_to_odd, widen_f16};
use crate::wave::mode;

pub(super) fn kernel(name: &str, clamp: bool, target: Target) -> Option<Kernel> {
    let (family, types) = name.strip_prefix("dot")?.split_once('_')?;
    let flushes = target.has_flushing_adders();
    let half = move |bits: u32| f64::from(widen_f16(if flushes { flush_f16(bits) } else { bits }));
    let brain = |bits: u32| f64::from(f32::from_bits(bits << 16));
    let kernel = match types.split_once('_')? {
        ("f32", "f16") => {
            lanewise(move |a, b, c: f32| (sum(a, b, 16, half, half) + f64::from(c)) as f32)
        }
        ("f32", "bf16") => {
            rare(move |a, b, c: f32| (sum(a, b, 16, brain, brain) + f64::from(c)) as f32)
        }
        ("f16", "f16") => rare(move |a, b, Half(c)| Half(sum(a, b, 16, half, half) + c)),
        ("bf16", "bf16") => rare(move |a, b, c: u16| {
            bf16::from_f32(round_to_odd(sum(a, b, 16, brain, brain) + brain(c.into()))).to_bits()
        }),
        ("f32", formats) => {
            let (a, b) = formats.split_once('_')?;
            let [left, right] = [Float8::named(a, target)?, Float8::named(b, target)?]
                .map(|format| move |bits: u32| f64::from(format.widen(bits as u8)));
            rare(move |a, b, c: f32| (sum(a, b, 8, left, right) + f64::from(c)) as f32)
        }
        (result, format) => {
            let signed = result == "i32";
            of_integers(format[1..].parse().ok()?, [signed; 3], clamp)?
        }
    };
    let kernel =
        if flushes { kernel.flushing() } else { kernel.keeping(mode::DENORMALS) }.nearest();
    Some(if family.ends_with('c') { kernel.accumulating() } else { kernel })
}

#[inline(always)]
fn sum(a: u32, b: u32, bits: u32, left: impl Fn(u32) -> f64, right: impl Fn(u32) -> f64) -> f64 {
    let mut sum = -0.0;
    for index in 0..32 / bits {
        sum += left(a >> (index * bits)) * right(b >> (index * bits));
    }
    sum
}

/// Over fields of so many `bits`. The two factors and the sum can each be `signed`.
pub(super) fn of_integers(bits: u32, signed: [bool; 3], clamp: bool) -> Option<Kernel> {
    /// Products of fields this short fit 32 bits, in which the host is faster.
    fn narrow<const BITS: u32>(signed: [bool; 3], clamp: bool) -> Kernel {
        let [a_kept, b_kept, _] = signed.map(|it| if it { -1 } else { (1 << BITS) - 1 });
        lanewise(move |a: i32, b: i32, c: u32| {
            let mut sum = 0;
            for index in 0..32 / BITS {
                let field = |word: i32| word << (index * BITS) >> (32 - BITS);
                sum += (field(a) & a_kept) * (field(b) & b_kept);
            }
            match (clamp, signed[2]) {
                (false, _) => c.wrapping_add_signed(sum),
                (true, false) => c.saturating_add(sum as u32),
                (true, true) => (c as i32).saturating_add(sum) as u32,
            }
        })
    }
    let extend = |word: u32, bits: u32, signed: bool| {
        let top = word << (32 - bits);
        (if signed { i64::from(top as i32) } else { top.into() }) >> (32 - bits)
    };
    let (least, most) =
        if signed[2] { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
    match bits {
        4 => Some(narrow::<4>(signed, clamp)),
        8 => Some(narrow::<8>(signed, clamp)),
        16 => Some(rare(move |a: u32, b: u32, c: u32| {
            let product = |at: u32| extend(a >> at, 16, signed[0]) * extend(b >> at, 16, signed[1]);
            let sum = product(0) + product(16) + extend(c, 32, signed[2]);
            (if clamp { sum.clamp(least, most) } else { sum }) as u32
        })),
        _ => None,
    }
}
