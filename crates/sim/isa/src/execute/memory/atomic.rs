//! What atomic instructions compute.

use half::bf16;

use super::Update;
use crate::Target;
use crate::execute::source::Value;
use crate::float::{Half, flush_f32};

/// An update written on typed values.
macro_rules! typed {
    ($t:ty, |$old:pat_param, $a:pat_param, $b:pat_param| $new:expr) => {
        |old, a, b| {
            let ($old, $a, $b) = (<$t>::from_raw(old), <$t>::from_raw(a), <$t>::from_raw(b));
            <$t>::to_raw($new)
        }
    };
}

/// The update and size of an LDS atomic, such as `min` of type `i32`.
pub(super) fn typed(operation: &str, kind: &str) -> Option<(Update, usize)> {
    macro_rules! unsigned {
        ($t:ty) => {
            match operation {
                "wrxchg" => typed!($t, |_, a, _| a),
                "cmpst" => typed!($t, |old, expected, new| if old == expected { new } else { old }),
                "cmpswap" => {
                    typed!($t, |old, new, expected| if old == expected { new } else { old })
                }
                "add" => typed!($t, |old, a, _| old.wrapping_add(a)),
                "sub" => typed!($t, |old, a, _| old.wrapping_sub(a)),
                "rsub" => typed!($t, |old, a, _| a.wrapping_sub(old)),
                "inc" => typed!($t, |old, a, _| if old >= a { 0 } else { old + 1 }),
                "dec" => typed!($t, |old, a, _| if old == 0 || old > a { a } else { old - 1 }),
                "and" => typed!($t, |old, a, _| old & a),
                "or" => typed!($t, |old, a, _| old | a),
                "xor" => typed!($t, |old, a, _| old ^ a),
                "mskor" => typed!($t, |old, mask, bits| old & !mask | bits),
                "wrap" => typed!($t, |old, a, b| old.checked_sub(a).unwrap_or(old.wrapping_add(b))),
                _ => ordered!($t),
            }
        };
    }
    macro_rules! float {
        ($t:ty) => {
            match operation {
                "add" => typed!($t, |old, a, _| old + a),
                "cmpst" => typed!($t, |old, expected, new| if old == expected { new } else { old }),
                _ => ordered!($t),
            }
        };
    }
    // For floats, these prefer a number to a NaN.
    macro_rules! ordered {
        ($t:ty) => {
            match operation {
                "min" => typed!($t, |old, a, _| old.min(a)),
                "max" => typed!($t, |old, a, _| old.max(a)),
                _ => return None,
            }
        };
    }
    let update: Update = match kind {
        "b64" if operation == "condxchg32" => exchange_marked_words,
        "f16" if operation == "pk_add" => add_half_pairs,
        "bf16" if operation == "pk_add" => add_bf16_pairs,
        "u32" | "b32" => unsigned!(u32),
        "u64" | "b64" => unsigned!(u64),
        "i32" => ordered!(i32),
        "i64" => ordered!(i64),
        "f32" => float!(f32),
        "f64" => float!(f64),
        _ => return None,
    };
    Some((update, if kind.ends_with("64") { 8 } else { 4 }))
}

/// Each word whose top bit is set replaces its half of the old value, less that bit.
fn exchange_marked_words(old: u64, new: u64, _: u64) -> u64 {
    let marks = new & 0x8000_0000_8000_0000;
    let replaced = (marks >> 31) * 0xffff_ffff;
    old & !replaced | new & replaced & !marks
}

/// The update and size of a global atomic, named as after `atomic_`.
pub(super) fn global(name: &str, target: Target) -> Option<(Update, usize)> {
    if name == "add_f32" && target.has_flushing_adders() {
        return Some((typed!(f32, |old, a, _| flush_f32(flush_f32(old) + flush_f32(a))), 4));
    }
    integer(name)
        .or_else(|| name.rsplit_once('_').and_then(|(operation, kind)| typed(operation, kind)))
}

/// The same for those on integers, whose names have no type.
pub(super) fn integer(name: &str) -> Option<(Update, usize)> {
    let (name, [unsigned, signed]) = match name.strip_suffix("_x2") {
        Some(name) => (name, ["u64", "i64"]),
        None => (name, ["u32", "i32"]),
    };
    match name {
        "swap" => typed("wrxchg", unsigned),
        "smin" | "smax" => typed(&name[1..], signed),
        "umin" | "umax" => typed(&name[1..], unsigned),
        _ => typed(name, unsigned),
    }
}

fn add_half_pairs(old: u64, addend: u64, _: u64) -> u64 {
    let sum = |shift: u32| Half(Half::from_raw(old >> shift).0 + Half::from_raw(addend >> shift).0);
    sum(0).to_raw() | sum(16).to_raw() << 16
}

fn add_bf16_pairs(old: u64, addend: u64, _: u64) -> u64 {
    let part = |pair: u64, shift: u32| bf16::from_bits((pair >> shift) as u16);
    let sum = |shift| u64::from((part(old, shift) + part(addend, shift)).to_bits());
    sum(0) | sum(16) << 16
}
