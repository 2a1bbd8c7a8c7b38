//! Minima, maxima and medians, as functions of one lane.

use super::kernel::{Kernel, lanewise, rare};
use crate::execute::source::Value;
use crate::float::{Float, Half, max, maximum, median, min, minimum};

pub(super) fn kernel(name: &str) -> Option<Kernel> {
    match name.split_once('_')? {
        (operation, "u16") => integer::<u16>(operation),
        (operation, "i16") => integer::<i16>(operation),
        (operation, "u32") => integer::<u32>(operation),
        (operation, "i32") => integer::<i32>(operation),
        (operation, "f16") => half(operation).map(|kernel| ordering(operation, kernel)),
        (operation, "f32") => real::<f32>(operation).map(|kernel| ordering(operation, kernel)),
        (operation, "f64") => real::<f64>(operation).map(|kernel| ordering(operation, kernel)),
        _ => None,
    }
}

fn integer<T: Value + Ord>(operation: &str) -> Option<Kernel> {
    let kernel = match operation {
        "min" => return Some(lanewise(|a: T, b: T| a.min(b))),
        "max" => return Some(lanewise(|a: T, b: T| a.max(b))),
        "min3" => lanewise(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => lanewise(|a: T, b: T, c: T| a.max(b).max(c)),
        "med3" => lanewise(|a: T, b: T, c: T| a.min(b).max(a.max(b).min(c))),
        "minmax" if !T::TYPE.is_narrow() => lanewise(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" if !T::TYPE.is_narrow() => lanewise(|a: T, b: T, c: T| a.max(b).min(c)),
        _ => return None,
    };
    Some(if T::TYPE.is_narrow() { kernel.merging() } else { kernel })
}

/// In `minimum` and its relatives a NaN always wins, whatever the mode.
fn ordering(operation: &str, kernel: Kernel) -> Kernel {
    if operation.contains("imum") { kernel } else { kernel.ordering() }
}

type Choice<F> = fn(F, F) -> F;

/// The choice between the first two operands, and that between its winner and the third.
fn choices<F: Float>(operation: &str) -> Option<(Choice<F>, Option<Choice<F>>)> {
    let named: [(_, Choice<F>); 4] =
        [("minimum", minimum), ("maximum", maximum), ("min", min), ("max", max)];
    let (rest, first) =
        named.iter().find_map(|&(name, it)| Some((operation.strip_prefix(name)?, it)))?;
    Some(match rest {
        "" => (first, None),
        "3" => (first, Some(first)),
        _ => (first, Some(named.iter().find(|(name, _)| *name == rest)?.1)),
    })
}

fn real<F: Float + Value>(operation: &str) -> Option<Kernel> {
    Some(match operation {
        "min" => lanewise(min::<F>),
        "max" => lanewise(max::<F>),
        // Only single precision has forms of three operands.
        "min3" => lanewise(|a: f32, b, c| min(min(a, b), c)),
        "max3" => lanewise(|a: f32, b, c| max(max(a, b), c)),
        "med3" => lanewise(median::<f32>),
        _ => match choices::<F>(operation)? {
            (first, None) => rare(first),
            (first, Some(second)) => rare(move |a, b, c| second(first(a, b), c)),
        },
    })
}

fn half(operation: &str) -> Option<Kernel> {
    Some(match operation {
        "min" => lanewise(|Half(a), Half(b)| Half(min(a, b))),
        "max" => lanewise(|Half(a), Half(b)| Half(max(a, b))),
        "med3" => rare(|Half(a), Half(b), Half(c)| Half(median(a, b, c))).merging(),
        _ => match choices::<f64>(operation)? {
            (first, None) => rare(move |Half(a), Half(b)| Half(first(a, b))),
            (first, Some(second)) => {
                rare(move |Half(a), Half(b), Half(c)| Half(second(first(a, b), c))).merging()
            }
        },
    })
}
