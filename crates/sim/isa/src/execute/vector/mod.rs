//! The vector unit.
//!
//! Most instructions are a function of one lane's operands. `integer`, `real`, `convert` and
//! `compare` write those functions; `kernel` turns each into a loop over a wave; `pipeline` puts the
//! steps that all share around it: `input` (constants, DPP, SDWA, abs, neg) and `output` (omod,
//! clamp, EXEC).

mod compare;
mod convert;
mod cross_lane;
mod division;
mod dpp;
mod input;
mod integer;
mod kernel;
mod matrix;
mod output;
mod packed;
mod pipeline;
mod real;
mod trigonometry;

pub(super) use pipeline::Staging;

use super::Operation;
use crate::Target;
use crate::instruction::{Form, VectorFields};
use kernel::Kernel;
use pipeline::Pipeline;

pub(super) fn bind(name: &str, fields: &VectorFields, target: Target) -> Option<Operation> {
    let name = name.strip_prefix("v_")?;
    match fields.form {
        Form::Matrix { .. } => matrix::bind(name, fields, target),
        Form::Packed { .. } => packed::pipeline(name, fields, target)?.into_operation(),
        _ if name == "pk_fmac_f16" => packed::pipeline(name, fields, target)?.into_operation(),
        _ => cross_lane::bind(name, fields).or_else(|| {
            Pipeline::new(kernel(name, fields.clamp, target)?, fields)?.into_operation()
        }),
    }
}

/// What an instruction computes. `clamp` makes integer results saturate.
fn kernel(name: &str, clamp: bool, target: Target) -> Option<Kernel> {
    compare::kernel(name)
        .or_else(|| integer::kernel(name, clamp))
        .or_else(|| convert::kernel(name))
        .or_else(|| real::kernel(name, target))
}
