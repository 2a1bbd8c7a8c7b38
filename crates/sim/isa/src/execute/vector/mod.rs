//! The vector unit.
//!
//! Most instructions are a function of one lane's operands. `integer`, `real`, `convert` and
//! `compare` write those functions; `kernel` turns each into a loop over a wave; `pipeline` puts the
//! steps that all share around it: `input` (constants, DPP, SDWA, abs, neg) and `output` (omod,
//! clamp, EXEC). `modifiers` refuses those that an instruction does not have.

mod compare;
mod convert;
mod cross_lane;
mod division;
mod dpp;
mod input;
mod integer;
mod kernel;
mod matrix;
mod modifiers;
mod output;
mod packed;
mod pipeline;
mod real;
mod trigonometry;

pub(super) use pipeline::Staging;

use super::Binding;
use crate::Target;
use crate::float::Half;
use crate::instruction::{Form, Operand, VectorFields};
use kernel::Kernel;
use pipeline::Pipeline;

pub(super) fn bind(name: &str, fields: &VectorFields, target: Target) -> Binding {
    let name = name.trim_start_matches("v_");
    let fields = &with_typed_constants(name, *fields);
    if matches!(fields.form, Form::Matrix { .. }) {
        return matrix::bind(name, fields, target);
    }
    let pipeline = if matches!(fields.form, Form::Packed { .. }) || name == "pk_fmac_f16" {
        packed::pipeline(name, fields, target)?
    } else if let Some(kernel) = kernel(name, fields.clamp, target) {
        modifiers::check(name, &kernel, fields)?;
        Pipeline::new(kernel, fields)
    } else {
        return cross_lane::bind(name, fields);
    };
    Ok(pipeline.and_then(Pipeline::into_operation))
}

/// Where a dot product takes a pair of halves, an inline float is the low one.
fn with_typed_constants(name: &str, mut fields: VectorFields) -> VectorFields {
    if matches!(name, "dot2_f32_f16" | "dot2c_f32_f16") {
        for source in &mut fields.sources[..2] {
            if let Operand::Float(value) = *source {
                *source = Operand::Literal(Half(value).to_bits().into());
            }
        }
    }
    fields
}

/// What an instruction computes. `clamp` makes integer results saturate.
fn kernel(name: &str, clamp: bool, target: Target) -> Option<Kernel> {
    compare::kernel(name)
        .or_else(|| integer::kernel(name, clamp))
        .or_else(|| convert::kernel(name, clamp))
        .or_else(|| real::kernel(name, target))
}
