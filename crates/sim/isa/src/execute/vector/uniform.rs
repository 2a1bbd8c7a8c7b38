//! Floating-point operations from scalar registers to a scalar register or to SCC. They are the
//! vector unit's, and give what any lane would get.

use super::modifiers;
use super::pipeline::Pipeline;
use crate::Target;
use crate::execute::{Binding, operation};
use crate::instruction::{ScalarFields, VectorFields};

pub(in crate::execute) fn bind_for_scalar_unit(
    name: &str,
    fields: &ScalarFields,
    target: Target,
) -> Binding {
    let plain = VectorFields::plain(fields.destination.into(), fields.sources);
    match name.trim_start_matches("s_") {
        "cvt_hi_f32_f16" => bind("cvt_f32_f16", &VectorFields { op_sel: 1, ..plain }, target),
        // The decoder has made their destination the third source.
        "fmac_f32" => bind("fma_f32", &plain, target),
        "fmac_f16" => bind("fma_f16", &plain, target),
        name => bind(name, &plain, target),
    }
}

pub(super) fn bind(name: &str, fields: &VectorFields, target: Target) -> Binding {
    let Some(kernel) = super::kernel(name, fields.clamp, target) else { return Ok(None) };
    modifiers::check(name, &kernel, fields, target)?;
    let (destination, compares) = (fields.destination as u8, kernel.has_flag);
    Ok(Pipeline::new(kernel, fields, target).and_then(|pipeline| {
        operation(move |context| {
            let (value, flag) = pipeline.first_lane(context);
            if compares {
                context.wave.scc = flag;
            } else {
                context.wave.set_scalar(destination, value);
            }
            Ok(())
        })
    }))
}
