//! Floating-point operations, as functions of one lane.
//!
//! Where the hardware approximates (reciprocals, roots, exp, log, sin, cos), these give the nearest
//! value, which is within its stated error.

use super::kernel::{Kernel, convertible, lanewise, rare};
use super::{division, trigonometry};
use crate::execute::source::Type;
use crate::float::{Half, flush_f32, frexp, ldexp, ldexp_narrow, sum_to_odd};
use crate::wave::mode;

pub(super) fn kernel(name: &str) -> Option<Kernel> {
    let (operation, format) = name.rsplit_once('_')?;
    let kernel = match (operation, format) {
        (_, "f32") => single(operation)?,
        (_, "f64") => double(operation)?,
        (_, "f16") => half(operation)?,
        _ => return None,
    };
    Some(match operation.trim_end_matches("_legacy") {
        "div_fmas" => kernel.keeping(mode::F32_INPUT_DENORMALS | mode::F64_INPUT_DENORMALS),
        // The host's functions are reliable only when it rounds to nearest.
        "exp" | "log" | "sin" | "cos" => kernel.nearest(),
        _ => kernel,
    })
}

/// A product in which zero times anything, even infinity or NaN, is zero.
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

fn legacy_fused(a: f32, b: f32, c: f32) -> f32 {
    if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) }
}

/// The fractional part, which never rounds up past `below_one`.
#[inline(always)]
fn fraction(a: f64, below_one: f64) -> f64 {
    let fraction = a - a.floor();
    if fraction > below_one { below_one } else { fraction }
}

fn single(operation: &str) -> Option<Kernel> {
    let unfused = || lanewise(|a: f32, b: f32, c: f32| flush_f32(a * b) + c).flushing();
    Some(match operation {
        "add" => convertible(|a: f32, b: f32| a + b),
        "sub" => convertible(|a: f32, b: f32| a - b),
        "subrev" => lanewise(|a: f32, b: f32| b - a),
        "mul" => convertible(|a: f32, b: f32| a * b),
        "fma" | "fmamk" | "fmaak" => convertible(f32::mul_add),
        "fmac" => convertible(f32::mul_add).accumulating(),
        "mad" | "madmk" | "madak" => unfused(),
        "mac" => unfused().accumulating(),
        "mul_legacy" => rare(legacy_product),
        "fma_legacy" => rare(legacy_fused),
        "fmac_legacy" => rare(legacy_fused).accumulating(),
        "mad_legacy" => rare(|a, b, c: f32| flush_f32(legacy_product(a, b)) + c).flushing(),
        "floor" => lanewise(f32::floor),
        "ceil" => lanewise(f32::ceil),
        "trunc" => lanewise(f32::trunc),
        "rndne" => lanewise(f32::round_ties_even).nearest(),
        "fract" => lanewise(|a: f32| fraction(a.into(), 1.0_f32.next_down().into()) as f32),
        "ldexp" => lanewise(|a: f32, exponent: i32| ldexp_narrow(a.into(), exponent) as f32),
        "frexp_mant" => lanewise(|a: f32| frexp(a.into()).0 as f32),
        "frexp_exp_i32" => lanewise(|a: f32| frexp(a.into()).1),
        "rcp" | "rcp_iflag" => lanewise(f32::recip).flushing(),
        "sqrt" => lanewise(f32::sqrt).flushing(),
        "rsq" => lanewise(|a: f32| f64::from(a).sqrt().recip() as f32).flushing(),
        "exp" | "exp_legacy" => rare(f32::exp2).flushing(),
        "log" | "log_legacy" => rare(f32::log2).flushing(),
        "sin" => rare(|turns: f32| trigonometry::sine(turns.into()) as f32),
        "cos" => rare(|turns: f32| trigonometry::cosine(turns.into()) as f32),
        "div_scale" => lanewise(division::scale::<f32>),
        "div_fmas" => lanewise(division::fused::<f32>),
        "div_fixup" => lanewise(division::fix_up::<f32>),
        _ => {
            let name = operation.strip_prefix("cube")?;
            let index = ["id", "sc", "tc", "ma"].iter().position(|output| *output == name)?;
            rare(move |x, y, z| cube_map(x, y, z)[index])
        }
    })
}

/// The face, its two coordinates, and twice the major axis.
fn cube_map(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

fn double(operation: &str) -> Option<Kernel> {
    Some(match operation {
        "add" => lanewise(|a: f64, b: f64| a + b),
        "mul" => lanewise(|a: f64, b: f64| a * b),
        "fma" => lanewise(f64::mul_add),
        "fmac" => lanewise(f64::mul_add).accumulating(),
        "floor" => lanewise(f64::floor),
        "ceil" => lanewise(f64::ceil),
        "trunc" => lanewise(f64::trunc),
        "rndne" => lanewise(f64::round_ties_even).nearest(),
        "fract" => lanewise(|a: f64| fraction(a, 1.0_f64.next_down())),
        "ldexp" => lanewise(ldexp),
        "frexp_mant" => lanewise(|a: f64| frexp(a).0),
        "frexp_exp_i32" => lanewise(|a: f64| frexp(a).1),
        "rcp" => lanewise(f64::recip),
        "sqrt" => lanewise(f64::sqrt),
        "rsq" => lanewise(|a: f64| a.sqrt().recip()),
        "trig_preop" => rare(trigonometry::two_over_pi_segment),
        "div_scale" => lanewise(division::scale::<f64>),
        "div_fmas" => lanewise(division::fused::<f64>),
        "div_fixup" => lanewise(division::fix_up::<f64>),
        _ => return None,
    })
}

fn half(operation: &str) -> Option<Kernel> {
    let unary = |function: fn(f64) -> f64| rare(move |Half(a)| Half(function(a)));
    let ternary = |function: fn(f64, f64, f64) -> f64| {
        rare(move |Half(a), Half(b), Half(c)| Half(function(a, b, c)))
    };
    let exact = |a: f32, b: f32, c: f32| sum_to_odd(a * b, c);
    let fused = || convertible(exact).of_halves().giving_half();
    let unfused = || ternary(|a, b, c| Half(a * b).rounded_and_flushed().0 + c).flushing();
    Some(match operation {
        // An f32 has more than twice the digits, so rounding twice does no harm.
        "add" | "sub" | "subrev" | "mul" => single(operation)?.of_halves().giving_half(),
        "fma" | "fmamk" | "fmaak" => fused().merging(),
        "fmac" => fused().accumulating(),
        "fma_legacy" => fused(),
        "mad" | "madmk" | "madak" => unfused().merging(),
        "mac" => unfused().merging().accumulating(),
        "mad_legacy" => unfused(),
        "floor" => unary(f64::floor),
        "ceil" => unary(f64::ceil),
        "trunc" => unary(f64::trunc),
        "rndne" => unary(f64::round_ties_even).nearest(),
        "fract" => unary(|a| fraction(a, Half::from_bits(0x3bff).0)),
        "ldexp" => rare(|Half(a), exponent: i16| Half(ldexp_narrow(a, exponent.into()))),
        "frexp_mant" => unary(|a| frexp(a).0),
        "frexp_exp_i16" => rare(|Half(a)| frexp(a).1 as i16),
        "rcp" => unary(f64::recip),
        "sqrt" => unary(f64::sqrt),
        "rsq" => unary(|a| a.sqrt().recip()),
        "exp" => unary(f64::exp2),
        "log" => unary(f64::log2),
        "sin" => unary(trigonometry::sine),
        "cos" => unary(trigonometry::cosine),
        "div_fixup" => ternary(division::fix_up).merging(),
        "div_fixup_legacy" => ternary(division::fix_up),
        "pack_b32" => Kernel { inputs: &[Type::F16; 2], ..lanewise(pair) },
        _ => return None,
    })
}

#[inline(always)]
pub(super) fn pair(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}
