//! VOP3P: an ordinary operation on each half of its operands, and the mixed-precision forms.

use super::dot;
use super::input::{Input, Modifiers, Selection};
use super::modifiers::{first_of, has_clamp};
use super::output::Insertion;
use super::pipeline::Pipeline;
use crate::Target;
use crate::instruction::{Form, Operand, Part, VectorFields};

/// For the low and the high result: one bit per source.
#[derive(Clone, Copy)]
struct Controls {
    high: [u8; 2],
    negate: [u8; 2],
}

fn bit(bits: u8, index: usize) -> bool {
    bits >> index & 1 != 0
}

pub(super) fn pipeline(
    name: &str,
    fields: &VectorFields,
    target: Target,
) -> Result<Option<Pipeline>, &'static str> {
    let mut controls = match fields.form {
        Form::Packed { op_sel_hi, neg_hi } => {
            Controls { high: [fields.op_sel, op_sel_hi], negate: [fields.neg, neg_hi] }
        }
        Form::Plain if fields.dpp.is_none() || target.is_rdna() => {
            Controls { high: [0, 0b111], negate: [0; 2] }
        }
        _ => return Err("SDWA or DPP"),
    };
    let operation =
        if name.starts_with("fma_mix") { "fma_f32" } else { name.trim_start_matches("pk_") };
    let kernel = match name.split_once("_iu") {
        // Here `neg` says which factors are signed.
        Some((_, bits)) => {
            let signed = [bit(fields.neg, 0), bit(fields.neg, 1), true];
            controls.negate[0] &= !0b11;
            bits.parse().ok().and_then(|bits| dot::of_integers(bits, signed, fields.clamp))
        }
        None => super::kernel(operation, fields.clamp, target),
    };
    let Some(kernel) = kernel else { return Ok(None) };
    check(name, fields, controls)?;
    first_of([(fields.clamp && !has_clamp(operation, &kernel), "clamp")])?;
    let kernel = if name.starts_with("fma_mix") && name.ends_with("f16") {
        kernel.giving_half()
    } else {
        kernel
    };
    Ok(Pipeline::without_inputs(kernel, fields, target).and_then(|pipeline| match name {
        "fma_mix_f32" => mixed(pipeline, fields, controls, None),
        "fma_mixlo_f16" => mixed(pipeline, fields, controls, Some(Part::half(false))),
        "fma_mixhi_f16" => mixed(pipeline, fields, controls, Some(Part::half(true))),
        "pk_mov_b32" => move_pair(pipeline, fields),
        _ if name.starts_with("pk_") => halves(pipeline, fields, controls),
        _ => dot(pipeline, name, fields, controls),
    }))
}

fn check(name: &str, fields: &VectorFields, controls: Controls) -> Result<(), &'static str> {
    let Controls { high: [low, high], negate: [neg_lo, neg_hi] } = controls;
    let has_integers = name == "pk_mov_b32" || (name.starts_with("dot") && !name.contains("_f32_"));
    let signed_sources = if name.starts_with("dot4_f32") { 0b100 } else { 0b111 };
    let has_bytes = name.starts_with("dot4") || name.starts_with("dot8");
    let high_words = match name {
        "pk_mov_b32" => low & 0b11,
        "pk_add_f32" | "pk_mul_f32" => (low | high) & 0b11,
        "pk_fma_f32" => low | high,
        _ => 0,
    };
    // AMD does not say whether a constant is extended or repeated. For 0 and -1 that is the same.
    let in_doubt = |index: usize| match fields.sources[index] {
        Operand::Integer(-1 | 0) | Operand::Vector(_) | Operand::Scalar(_) => false,
        _ => bit(high_words, index),
    };
    first_of([
        ((neg_lo | neg_hi) & if has_integers { 0b111 } else { !signed_sources } != 0, "neg"),
        (has_bytes && (low | !high) & 0b11 != 0, "op_sel"),
        ((0..3).any(in_doubt), "the high word of a constant"),
    ])
}

/// The low or high word of a 64-bit operand.
fn word_of(operand: Operand, high: bool) -> Operand {
    match operand {
        Operand::Vector(register) if high => Operand::Vector(register + 1),
        Operand::Scalar(register) if high => Operand::Scalar(register + 1),
        _ => operand,
    }
}

fn halves(mut pipeline: Pipeline, fields: &VectorFields, controls: Controls) -> Option<Pipeline> {
    for (high, negate) in controls.high.into_iter().zip(controls.negate) {
        pipeline.add_pass(fields, |index, kind, operand| {
            let (operand, part) = if kind.is_narrow() {
                (operand, Part::half(bit(high, index)))
            } else {
                (word_of(operand, bit(high, index)), Part::WHOLE)
            };
            let modifiers = Modifiers::new(kind, Selection::Part(part), false, bit(negate, index));
            Input::new(operand, kind, modifiers)
        })?;
    }
    Some(pipeline)
}

/// The low result is a word of the first source, the high result one of the second.
fn move_pair(mut pipeline: Pipeline, fields: &VectorFields) -> Option<Pipeline> {
    for index in 0..2 {
        let operand = word_of(fields.sources[index], bit(fields.op_sel, index));
        pipeline.add_pass(fields, |_, kind, _| Input::new(operand, kind, Modifiers::NONE))?;
    }
    Some(pipeline)
}

/// Here the controls of the high result say instead which sources are halves, and take abs.
fn mixed(
    mut pipeline: Pipeline,
    fields: &VectorFields,
    Controls { high: [high, is_half], negate: [neg, abs] }: Controls,
    destination: Option<Part>,
) -> Option<Pipeline> {
    pipeline.insertion = destination.map(|part| Insertion { part, preserve: true });
    pipeline.add_pass(fields, |index, kind, operand| {
        let widened = Selection::Widened { high: bit(high, index) };
        let selection = if bit(is_half, index) { widened } else { Modifiers::NONE.selection };
        Input::new(operand, kind, Modifiers::new(kind, selection, bit(abs, index), bit(neg, index)))
    })?;
    Some(pipeline)
}

/// Only dot products of halves can choose and negate them.
fn dot(
    mut pipeline: Pipeline,
    name: &str,
    fields: &VectorFields,
    controls: Controls,
) -> Option<Pipeline> {
    pipeline.add_pass(fields, |index, kind, operand| {
        let [low_sign, high_sign] = controls.negate.map(|bits| u32::from(bit(bits, index)));
        let modifiers = match index {
            // As in the mixed forms, `neg_hi` of an f32 means abs.
            2 => Modifiers { clear: high_sign << 31, flip: low_sign << 31, ..Modifiers::NONE },
            _ if !name.starts_with("dot2") => Modifiers::NONE,
            _ => Modifiers {
                selection: Selection::Pair { high: controls.high.map(|bits| bit(bits, index)) },
                clear: 0,
                flip: low_sign << 15 | high_sign << 31,
            },
        };
        Input::new(operand, kind, modifiers)
    })?;
    Some(pipeline)
}
