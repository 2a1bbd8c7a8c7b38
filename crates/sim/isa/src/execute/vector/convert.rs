//! Conversions to and from floating-point formats, as functions of one lane.

use std::convert::identity;

use super::kernel::{Kernel, convertible, lanewise, rare};
use super::real::pair;
use crate::Target;
use crate::execute::source::Mode;
use crate::float::{Float8, Half, clamp_to_unit, flush_f16};
use crate::lanes::join;
use crate::wave::mode;

/// Rust's casts to integers saturate and turn NaN into 0, as the hardware does.
pub(super) fn kernel(name: &str, clamp: bool, target: Target) -> Option<Kernel> {
    let conversion = name.strip_prefix("cvt_")?;
    let signed_unit = |a: f64| (a.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16;
    let unsigned_unit = |a: f64| (a.clamp(0.0, 1.0) * 65535.0).round_ties_even() as u16;
    let insert_byte = |a: f32, index: u32, old: u32, Mode(mode)| {
        let round = [f32::round_ties_even, f32::ceil, f32::floor, f32::trunc][mode as usize & 3];
        let shift = 8 * (index & 3);
        old & !(0xff << shift) | u32::from(round(a) as u8) << shift
    };
    let truncated = move |a: f32, mode: u32| {
        let keeps_nan = mode & mode::CLAMP_NAN_TO_ZERO == 0;
        let a = if clamp { clamp_to_unit(a.into(), keeps_nan) } else { a.into() };
        let bits = Half(a).to_bits_towards_zero();
        if mode & mode::F64_OUTPUT_DENORMALS == 0 { flush_f16(bits.into()) as u16 } else { bits }
    };
    Some(match conversion {
        "f32_i32" => lanewise(|a: i32| a as f32),
        "f32_u32" => lanewise(|a: u32| a as f32),
        "f64_i32" => lanewise(|a: i32| f64::from(a)),
        "f64_u32" => lanewise(|a: u32| f64::from(a)),
        "i32_f32" => lanewise(|a: f32| a as i32),
        "u32_f32" => lanewise(|a: f32| a as u32),
        "i32_f64" => lanewise(|a: f64| a as i32),
        "u32_f64" => lanewise(|a: f64| a as u32),
        "f32_f64" => lanewise(|a: f64| a as f32),
        "f64_f32" => lanewise(|a: f32| f64::from(a)),
        "f16_f32" => convertible(identity::<f32>).giving_half(),
        "f32_f16" => convertible(identity::<f32>).of_halves(),
        "f16_u16" => rare(|a: u16| Half(a.into())),
        "f16_i16" => rare(|a: i16| Half(a.into())),
        "u16_f16" => rare(|Half(a)| a as u16),
        "i16_f16" => rare(|Half(a)| a as i16),
        "rpi_i32_f32" => rare(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        "flr_i32_f32" => rare(|a: f32| a.floor() as i32),
        "off_f32_i4" => rare(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "norm_i16_f16" => rare(move |Half(a)| signed_unit(a)),
        "norm_u16_f16" => rare(move |Half(a)| unsigned_unit(a)),
        "pknorm_i16_f16" => rare(move |Half(a), Half(b)| pair(signed_unit(a), signed_unit(b))),
        "pknorm_u16_f16" => rare(move |Half(a), Half(b)| pair(unsigned_unit(a), unsigned_unit(b))),
        "pknorm_i16_f32" => {
            rare(move |a: f32, b: f32| pair(signed_unit(a.into()), signed_unit(b.into())))
        }
        "pknorm_u16_f32" => {
            rare(move |a: f32, b: f32| pair(unsigned_unit(a.into()), unsigned_unit(b.into())))
        }
        "pkrtz_f16_f32" => {
            rare(move |a, b, Mode(mode)| pair(truncated(a, mode), truncated(b, mode)))
        }
        "pk_i16_f32" => rare(|a: f32, b: f32| pair(a as i16 as u16, b as i16 as u16)),
        "pk_u16_f32" => rare(|a: f32, b: f32| pair(a as u16, b as u16)),
        "pk_u8_f32" => rare(insert_byte),
        "pkaccum_u8_f32" => rare(insert_byte).accumulating(),
        _ if conversion.contains("fp8") || conversion.contains("bf8") => {
            eight_bit(conversion, target)?
        }
        _ => {
            let shift = 8 * conversion.strip_prefix("f32_ubyte")?.parse::<u32>().ok()?;
            lanewise(move |a: u32| f32::from((a >> shift) as u8))
        }
    })
}

fn eight_bit(conversion: &str, target: Target) -> Option<Kernel> {
    let format = conversion.split('_').find_map(|name| Float8::named(name, target))?;
    let widen = move |bits: u32| format.widen(bits as u8);
    let in_range = move |a: f32, Mode(mode)| {
        if mode & mode::CLAMP_OVERFLOW == 0 {
            a
        } else {
            a.clamp(-format.largest(), format.largest())
        }
    };
    Some(match (conversion.split_once('_')?.0, conversion.ends_with("f32")) {
        ("f32", false) => rare(widen),
        ("pk", false) => {
            rare(move |a: u16| join(widen(a.into()).to_bits(), widen((a >> 8).into()).to_bits()))
        }
        ("pk", true) => {
            let narrow = move |a, mode| format.nearest(in_range(a, mode));
            rare(move |a, b, mode| u16::from_le_bytes([narrow(a, mode), narrow(b, mode)])).merging()
        }
        ("sr", true) => {
            rare(move |a, noise, mode| u16::from(format.stochastic(in_range(a, mode), noise)))
                .merging_byte()
        }
        _ => return None,
    })
}
