//! Vector comparisons.

use super::kernel::{Kernel, lanewise};
use crate::execute::source::{Type, Value};
use crate::float::{Half, class};
use crate::wave::mode;

/// A relation's position has a bit for each outcome it accepts: less, equal, greater, unordered.
const RELATIONS: [&str; 16] = [
    "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
    "tru",
];

pub(super) fn kernel(name: &str) -> Option<Kernel> {
    let (family, rest) = name.split_once('_')?;
    if !matches!(family, "cmp" | "cmpx") {
        return None;
    }
    let mut kernel = match rest.split_once('_')? {
        ("class", "f16") => in_classes::<u16, 10, 5>(&[Type::F16, Type::B16]),
        ("class", "f32") => in_classes::<u32, 23, 8>(&[Type::F32, Type::B32]),
        ("class", "f64") => in_classes::<u64, 52, 11>(&[Type::F64, Type::B32]),
        (relation, "f16") => of::<Half>(relation)?,
        (relation, "f32") => of::<f32>(relation)?,
        (relation, "f64") => of::<f64>(relation)?,
        (relation, "i16") => of::<i16>(relation)?,
        (relation, "u16") => of::<u16>(relation)?,
        (relation, "i32") => of_words::<i32>(relation)?,
        (relation, "u32") => of_words::<u32>(relation)?,
        (relation, "i64") => of::<i64>(relation)?,
        (relation, "u64") => of::<u64>(relation)?,
        _ => return None,
    };
    kernel.quirks.writes_exec = family == "cmpx";
    Some(kernel)
}

/// Works on a float's bits, and sees denormals whatever the mode.
fn in_classes<Bits: Value, const MANTISSA: u32, const EXPONENT: u32>(
    inputs: &'static [Type],
) -> Kernel {
    let test = |a: Bits, set: u32| set >> class(a.to_raw(), MANTISSA, EXPONENT) & 1 != 0;
    Kernel { inputs, ..lanewise(test) }.keeping(mode::DENORMALS)
}

/// The commonest comparisons have loops of their own.
fn of_words<T: Value + Ord>(relation: &str) -> Option<Kernel> {
    Some(match relation {
        "lt" => lanewise(|a: T, b: T| a < b),
        "eq" => lanewise(|a: T, b: T| a == b),
        "le" => lanewise(|a: T, b: T| a <= b),
        "gt" => lanewise(|a: T, b: T| a > b),
        "ne" => lanewise(|a: T, b: T| a != b),
        "ge" => lanewise(|a: T, b: T| a >= b),
        _ => of::<T>(relation)?,
    })
}

fn of<T: Value + PartialOrd>(relation: &str) -> Option<Kernel> {
    let relation = match relation {
        "ne" => "lg",
        "t" => "tru",
        other => other,
    };
    let accepted = RELATIONS.iter().position(|name| *name == relation)? as u32;
    Some(lanewise(move |a: T, b: T| {
        let outcome = if a < b { 1 } else { 8 };
        let outcome = if a == b { 2 } else { outcome };
        let outcome = if a > b { 4 } else { outcome };
        accepted & outcome != 0
    }))
}
