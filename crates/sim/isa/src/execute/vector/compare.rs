//! Vector comparisons.

use super::kernel::{Kernel, lanewise};
use crate::execute::source::Value;
use crate::float::{Half, class};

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
        // On raw bits, so that denormals are seen whatever the mode.
        ("class", "f16") => lanewise(|a: u16, set: u32| set >> class(a.into(), 10, 5) & 1 != 0),
        ("class", "f32") => lanewise(|a: u32, set: u32| set >> class(a.into(), 23, 8) & 1 != 0),
        ("class", "f64") => lanewise(|a: u64, set: u32| set >> class(a, 52, 11) & 1 != 0),
        (relation, "f16") => of::<Half>(relation)?,
        (relation, "f32") => of::<f32>(relation)?,
        (relation, "f64") => of::<f64>(relation)?,
        (relation, "i16") => of::<i16>(relation)?,
        (relation, "u16") => of::<u16>(relation)?,
        (relation, "i32") => of::<i32>(relation)?,
        (relation, "u32") => of::<u32>(relation)?,
        (relation, "i64") => of::<i64>(relation)?,
        (relation, "u64") => of::<u64>(relation)?,
        _ => return None,
    };
    kernel.quirks.writes_exec = family == "cmpx";
    Some(kernel)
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
