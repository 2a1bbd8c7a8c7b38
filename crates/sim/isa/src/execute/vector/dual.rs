//! VOPD: two ordinary operations that both read their sources before either writes.

use std::mem;

use crate::execute::{Binding, Context, Stop, operation};
use crate::instruction::{Operand, VectorFields};
use crate::{Target, Width};

pub(in crate::execute) fn bind(operations: &[(&str, VectorFields); 2], target: Target) -> Binding {
    let reads = |reader: usize| {
        let written = Operand::Vector(operations[1 - reader].1.destination);
        operations[reader].1.sources.contains(&written)
    };
    // One that reads the other's destination goes first.
    let order = if reads(1) { [1, 0] } else { [0, 1] };
    let [first, second] =
        order.map(|index| super::bind(operations[index].0, &operations[index].1, target));
    let (Some(first), Some(second)) = (first?, second?) else { return Ok(None) };
    let check_width = |context: &Context| match context.wave.width {
        Width::Wave32 => Ok(()),
        Width::Wave64 => Err(Stop::not_modelled("a wave of 64 lanes")),
    };
    if !(reads(0) && reads(1)) {
        return Ok(operation(move |context| {
            check_width(context)?;
            first(context)?;
            second(context)
        }));
    }
    let destination = operations[order[0]].1.destination;
    Ok(operation(move |context| {
        check_width(context)?;
        let mut held = *context.wave.vector(destination);
        first(context)?;
        mem::swap(&mut held, context.wave.vector_mut(destination));
        second(context)?;
        *context.wave.vector_mut(destination) = held;
        Ok(())
    }))
}
