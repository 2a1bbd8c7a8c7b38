//! Vector instructions that are not a function of each lane's operands.

use crate::LANES;
use crate::execute::source::{Type, Uniform};
use crate::execute::{Operation, nothing, on_wave};
use crate::instruction::{Operand, VectorFields};
use crate::lanes::first;

pub(super) fn bind(name: &str, fields: &VectorFields) -> Option<Operation> {
    let destination = fields.destination;
    let uniform = |index: usize| Uniform::new(fields.sources[index], Type::B32);
    match (name, fields.sources[0]) {
        ("nop" | "clrexcp", _) => nothing(),
        ("readfirstlane_b32", Operand::Vector(source)) => on_wave(move |wave| {
            wave.set_scalar(destination as u8, wave.vector(source)[first(wave.exec())]);
        }),
        ("readlane_b32", Operand::Vector(source)) => {
            let lane = uniform(1)?;
            on_wave(move |wave| {
                let value = wave.vector(source)[lane.word(wave) as usize % LANES];
                wave.set_scalar(destination as u8, value);
            })
        }
        ("writelane_b32", _) => {
            let (value, lane) = (uniform(0)?, uniform(1)?);
            on_wave(move |wave| {
                let (value, lane) = (value.word(wave), lane.word(wave) as usize % LANES);
                wave.vector_mut(destination)[lane] = value;
            })
        }
        ("swap_b32", Operand::Vector(source)) => on_wave(move |wave| {
            let (a, b, exec) = (*wave.vector(source), *wave.vector(destination), wave.exec());
            wave.vector_mut(destination).merge(&a, exec);
            wave.vector_mut(source).merge(&b, exec);
        }),
        _ => None,
    }
}
