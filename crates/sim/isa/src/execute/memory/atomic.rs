//! What atomic instructions compute.

use super::{FloatUpdate, Update};
use crate::Target;
use crate::execute::source::Value;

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
pub(super) fn typed(operation: &str, kind: &str, target: Target) -> Option<(Update, usize)> {
    match FloatUpdate::parse(operation, kind, target) {
        Some(update) => Some((Update::Float(update), size(kind))),
        None => typed_integer(operation, kind),
    }
}

fn size(kind: &str) -> usize {
    if kind.ends_with("64") { 8 } else { 4 }
}

fn typed_integer(operation: &str, kind: &str) -> Option<(Update, usize)> {
    macro_rules! unsigned {
        ($t:ty) => {
            match operation {
                "wrxchg" | "swap" => typed!($t, |_, a, _| a),
                "cmpst" => typed!($t, |old, expected, new| if old == expected { new } else { old }),
                "cmpswap" => {
                    typed!($t, |old, new, expected| if old == expected { new } else { old })
                }
                "add" => typed!($t, |old, a, _| old.wrapping_add(a)),
                "sub" => typed!($t, |old, a, _| old.wrapping_sub(a)),
                "csub" => typed!($t, |old, a, _| old.saturating_sub(a)),
                "condsub" => typed!($t, |old, a, _| old.checked_sub(a).unwrap_or(old)),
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
    macro_rules! ordered {
        ($t:ty) => {
            match operation {
                "min" => typed!($t, |old, a, _| old.min(a)),
                "max" => typed!($t, |old, a, _| old.max(a)),
                _ => return None,
            }
        };
    }
    let update: fn(u64, u64, u64) -> u64 = match kind {
        "b64" if operation == "condxchg32" => exchange_marked_words,
        "u32" | "b32" => unsigned!(u32),
        "u64" | "b64" => unsigned!(u64),
        "i32" => ordered!(i32),
        "i64" => ordered!(i64),
        _ => return None,
    };
    Some((Update::Integer(update), size(kind)))
}

/// Each word whose top bit is set replaces its half of the old value, less that bit.
fn exchange_marked_words(old: u64, new: u64, _: u64) -> u64 {
    let marks = new & 0x8000_0000_8000_0000;
    let replaced = (marks >> 31) * 0xffff_ffff;
    old & !replaced | new & replaced & !marks
}

/// The update and size of a global atomic, named as after `atomic_`.
pub(super) fn global(name: &str, target: Target) -> Option<(Update, usize)> {
    integer(name).or_else(|| {
        name.rsplit_once('_').and_then(|(operation, kind)| typed(operation, kind, target))
    })
}

/// The same for those on integers, whose names have no type.
pub(super) fn integer(name: &str) -> Option<(Update, usize)> {
    let (name, [unsigned, signed]) = match name.strip_suffix("_x2") {
        Some(name) => (name, ["u64", "i64"]),
        None => (name, ["u32", "i32"]),
    };
    match name {
        "smin" | "smax" => typed_integer(&name[1..], signed),
        "umin" | "umax" => typed_integer(&name[1..], unsigned),
        _ => typed_integer(name, unsigned),
    }
}
