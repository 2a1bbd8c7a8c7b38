//! Vector instructions that are not a function of each lane's operands.

use super::modifiers;
use crate::LANES;
use crate::execute::source::{Type, Uniform};
use crate::execute::{Binding, Context, Operation, Stop, nothing, on_wave, operation};
use crate::instruction::{Operand, VectorFields};
use crate::lanes::first;
use crate::wave::mode;

pub(super) fn bind(name: &str, fields: &VectorFields) -> Binding {
    if matches!(name, "nop" | "clrexcp") {
        return Ok(nothing());
    }
    let Some(operation) = movement(name, fields) else { return Ok(None) };
    modifiers::check_none(fields)?;
    Ok(Some(operation))
}

fn movement(name: &str, fields: &VectorFields) -> Option<Operation> {
    let destination = fields.destination;
    let uniform = |index: usize| Uniform::new(fields.sources[index], Type::B32);
    match (name, fields.sources[0]) {
        ("readfirstlane_b32", Operand::Vector(source)) => on_wave(move |wave| {
            let value = wave.vector(source + wave.register_index(0))[first(wave.exec())];
            wave.set_scalar(destination as u8, value);
        }),
        ("readlane_b32", Operand::Vector(source)) => {
            let lane = uniform(1)?;
            on_wave(move |wave| {
                let lane = lane.word(wave) as usize % LANES;
                let value = wave.vector(source + wave.register_index(0))[lane];
                wave.set_scalar(destination as u8, value);
            })
        }
        ("writelane_b32", _) => {
            let (value, lane) = (uniform(0)?, uniform(1)?);
            on_wave(move |wave| {
                let (value, lane) = (value.word(wave), lane.word(wave) as usize % LANES);
                wave.vector_mut(destination + wave.register_index(3))[lane] = value;
            })
        }
        ("swap_b32", Operand::Vector(source)) => operation(move |Context { wave, .. }| {
            if wave.mode & mode::REGISTER_INDEXING != 0 {
                return Err(Stop::not_modelled("register indexing"));
            }
            let (a, b, exec) = (*wave.vector(source), *wave.vector(destination), wave.exec());
            wave.vector_mut(destination).merge(&a, exec);
            wave.vector_mut(source).merge(&b, exec);
            Ok(())
        }),
        _ => None,
    }
}
