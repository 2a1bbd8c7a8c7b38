//! VOP3P: an ordinary operation on each half of its operands, and the mixed-precision forms.

use super::input::{Input, Modifiers, Selection};
use super::kernel::Kernel;
use super::output::Insertion;
use super::pipeline::Pipeline;
use crate::Target;
use crate::execute::source::{Type, Uniform};
use crate::float::Half;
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

pub(super) fn pipeline(name: &str, fields: &VectorFields, target: Target) -> Option<Pipeline> {
    let controls = match fields.form {
        Form::Packed { op_sel_hi, neg_hi } => {
            Controls { high: [fields.op_sel, op_sel_hi], negate: [fields.neg, neg_hi] }
        }
        Form::Plain => Controls { high: [0, 0b111], negate: [0; 2] },
        _ => return None,
    };
    let kernel = |name| super::kernel(name, fields.clamp, target);
    let fused = || kernel("fma_f32");
    match name {
        "fma_mix_f32" => mixed(fused()?, fields, controls, None),
        "fma_mixlo_f16" => mixed(fused()?.giving_half(), fields, controls, Some(Part::half(false))),
        "fma_mixhi_f16" => mixed(fused()?.giving_half(), fields, controls, Some(Part::half(true))),
        "pk_mov_b32" => move_pair(kernel("mov_b32")?, fields),
        _ => match name.strip_prefix("pk_") {
            Some(name) => halves(kernel(name)?, fields, controls),
            None => dot(kernel(name)?, name, fields, controls),
        },
    }
}

/// The low or high word of a 64-bit operand.
fn word_of(operand: Operand, high: bool) -> Option<Operand> {
    Some(match operand {
        _ if !high => operand,
        Operand::Vector(register) => Operand::Vector(register + 1),
        Operand::Scalar(register) => Operand::Scalar(register + 1),
        _ => match Uniform::new(operand, Type::B32)? {
            Uniform::Constant(value) => Operand::Literal((value >> 32) as u32),
            _ => return None,
        },
    })
}

fn halves(kernel: Kernel, fields: &VectorFields, controls: Controls) -> Option<Pipeline> {
    let mut pipeline = Pipeline::without_inputs(kernel, fields);
    for (high, negate) in controls.high.into_iter().zip(controls.negate) {
        pipeline.add_pass(fields, |index, kind, operand| {
            let (operand, part) = if kind.is_narrow() {
                (operand, Part::half(bit(high, index)))
            } else {
                (word_of(operand, bit(high, index))?, Part::WHOLE)
            };
            let modifiers = Modifiers::new(kind, Selection::Part(part), false, bit(negate, index));
            Input::new(operand, kind, modifiers)
        })?;
    }
    Some(pipeline)
}

/// The low result is a word of the first source, the high result one of the second.
fn move_pair(kernel: Kernel, fields: &VectorFields) -> Option<Pipeline> {
    let mut pipeline = Pipeline::without_inputs(kernel, fields);
    for index in 0..2 {
        let operand = word_of(fields.sources[index], bit(fields.op_sel, index))?;
        pipeline.add_pass(fields, |_, kind, _| Input::new(operand, kind, Modifiers::NONE))?;
    }
    Some(pipeline)
}

/// Here the controls of the high result say instead which sources are halves, and take abs.
fn mixed(
    kernel: Kernel,
    fields: &VectorFields,
    Controls { high: [high, is_half], negate: [neg, abs] }: Controls,
    destination: Option<Part>,
) -> Option<Pipeline> {
    let mut pipeline = Pipeline::without_inputs(kernel, fields);
    pipeline.insertion = destination.map(|part| Insertion { part, preserve: true });
    pipeline.add_pass(fields, |index, kind, operand| {
        let widened = Selection::Widened { high: bit(high, index) };
        let selection = if bit(is_half, index) { widened } else { Modifiers::NONE.selection };
        Input::new(operand, kind, Modifiers::new(kind, selection, bit(abs, index), bit(neg, index)))
    })?;
    Some(pipeline)
}

/// Only dot products of halves can choose and negate them.
fn dot(kernel: Kernel, name: &str, fields: &VectorFields, controls: Controls) -> Option<Pipeline> {
    let mut pipeline = Pipeline::without_inputs(kernel, fields);
    pipeline.add_pass(fields, |index, kind, operand| {
        let [low_sign, high_sign] = controls.negate.map(|bits| u32::from(bit(bits, index)));
        let modifiers = match index {
            _ if !name.starts_with("dot2") => Modifiers::NONE,
            2 => Modifiers { flip: low_sign << 31, ..Modifiers::NONE },
            _ => Modifiers {
                selection: Selection::Pair { high: controls.high.map(|bits| bit(bits, index)) },
                clear: 0,
                flip: low_sign << 15 | high_sign << 31,
            },
        };
        let of_halves = index < 2 && name.ends_with("f16");
        let operand = match operand {
            Operand::Float(value) if of_halves => Operand::Literal(Half(value).to_bits().into()),
            other => other,
        };
        Input::new(operand, kind, modifiers)
    })?;
    Some(pipeline)
}
