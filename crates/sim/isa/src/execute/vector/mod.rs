//! The vector unit.
//!
//! Most instructions are a function of one lane's operands. `integer`, `real`, `order`, `dot`,
//! `convert` and `compare` write those functions; `kernel` turns each into a loop over a wave; `pipeline` puts the
//! steps that all share around it: `input` (constants, DPP, SDWA, abs, neg) and `output` (omod,
//! clamp, EXEC). `direct` is a shortcut past all that. `modifiers` refuses those that an instruction does not have.

mod compare;
mod convert;
mod cross_lane;
mod direct;
mod division;
mod dot;
mod dpp;
mod dual;
mod input;
mod integer;
mod kernel;
mod lane_function;
mod matrix;
mod modifiers;
mod order;
mod output;
mod packed;
mod pipeline;
mod real;
mod trigonometry;
mod uniform;

pub(super) use dual::bind as bind_dual;
pub(super) use pipeline::Staging;
pub(super) use uniform::bind_for_scalar_unit;

use half::bf16;

use super::Binding;
use crate::Target;
use crate::float::Half;
use crate::instruction::{Form, Operand, VectorFields};
use kernel::Kernel;
use pipeline::Pipeline;

pub(super) fn bind(name: &str, fields: &VectorFields, target: Target) -> Binding {
    let name = name.trim_start_matches("v_");
    let fields = &with_typed_constants(name, *fields, target);
    if matches!(fields.form, Form::Matrix { .. }) {
        return matrix::mfma::bind(name, fields, target);
    }
    if name.starts_with("wmma") || name.starts_with("swmmac") {
        return matrix::wmma::bind(name, fields, target);
    }
    if let Some(name) = name.strip_prefix("s_") {
        return uniform::bind(name, fields, target);
    }
    let pipeline = if matches!(fields.form, Form::Packed { .. }) || name == "pk_fmac_f16" {
        packed::pipeline(name, fields, target)?
    } else if let Some(mut kernel) = kernel(name, fields.clamp, target) {
        let mut fields = *fields;
        if target.is_rdna() {
            modifiers::use_register_halves(name, &mut kernel, &mut fields);
        }
        modifiers::check(name, &kernel, &fields, target)?;
        Pipeline::new(kernel, &fields, target)
    } else {
        return cross_lane::bind(name, fields);
    };
    Ok(pipeline.and_then(Pipeline::into_operation))
}

/// Where an operation takes a pair of 16-bit floats, an inline float is the low one. RDNA's
/// `v_pk_fmac_f16` takes it for both.
fn with_typed_constants(name: &str, mut fields: VectorFields, target: Target) -> VectorFields {
    let bits: fn(f64) -> u32 = match name.starts_with("dot2") {
        true if name.ends_with("_f16") => |value| Half(value).to_bits().into(),
        true if name.ends_with("_bf16") => |value| bf16::from_f64(value).to_bits().into(),
        _ if name == "pk_fmac_f16" && target.is_rdna() => {
            |value| u32::from(Half(value).to_bits()) * 0x1_0001
        }
        _ => return fields,
    };
    let typed = if name == "dot2_bf16_bf16" { 3 } else { 2 };
    for source in &mut fields.sources[..typed] {
        if let Operand::Float(value) = *source {
            *source = Operand::Literal(bits(value));
        }
    }
    fields
}

/// What an instruction computes. `clamp` makes integer results saturate.
fn kernel(name: &str, clamp: bool, target: Target) -> Option<Kernel> {
    compare::kernel(name)
        .or_else(|| integer::kernel(name, clamp, target))
        .or_else(|| order::kernel(name))
        .or_else(|| dot::kernel(name, clamp, target))
        .or_else(|| convert::kernel(name, clamp, target))
        .or_else(|| real::kernel(name))
}
