//! Vector instructions that are not a function of each lane's operands.

use super::modifiers;
use crate::Width;
use crate::execute::source::{Relative, Type, Uniform};
use crate::execute::{Binding, Context, Operation, Stop, nothing, on_wave, operation};
use crate::instruction::{Operand, VectorFields};
use crate::lanes::{LANES, Lanes, ZERO, filter, first, join};
use crate::wave::{Wave, mode};

pub(super) fn bind(name: &str, fields: &VectorFields) -> Binding {
    if matches!(name, "nop" | "clrexcp" | "pipeflush") {
        return Ok(nothing());
    }
    let (operation, op_sel) = match name.strip_prefix("permlane") {
        Some(kind) => (permute(kind, fields), fields.op_sel & !0b11),
        None => (movement(name, fields), fields.op_sel),
    };
    let Some(operation) = operation else { return Ok(None) };
    modifiers::check_none(&VectorFields { op_sel, ..*fields })?;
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
                let value = wave.vector(source + wave.register_index(0))[named_lane(wave, lane)];
                wave.set_scalar(destination as u8, value);
            })
        }
        ("writelane_b32", _) => {
            let (value, lane) = (uniform(0)?, uniform(1)?);
            on_wave(move |wave| {
                let (value, lane) = (value.word(wave), named_lane(wave, lane));
                wave.vector_mut(destination + wave.register_index(3))[lane] = value;
            })
        }
        ("swap_b32", Operand::Vector(source)) => operation(move |Context { wave, .. }| {
            if wave.mode & mode::REGISTER_INDEXING != 0 {
                return Err(Stop::not_modelled("register indexing"));
            }
            swap(wave, source, destination);
            Ok(())
        }),
        ("swap_b16", Operand::Vector(source)) => {
            on_wave(move |wave| swap_halves(wave, [source, destination]))
        }
        ("swaprel_b32", Operand::Vector(source)) => on_wave(move |wave| {
            let [from, to] = Relative::Apart.offsets(wave.m0());
            swap(wave, source + from, destination + to);
        }),
        (_, source) => {
            let relative = Relative::named(name.strip_prefix("movrel")?.strip_suffix("_b32")?)?;
            let uniform = uniform(0);
            on_wave(move |wave| {
                let ([from, to], exec) = (relative.offsets(wave.m0()), wave.exec());
                let values = match source {
                    Operand::Vector(register) => *wave.vector(register + from),
                    _ => Lanes([uniform.map_or(0, |value| value.word(wave)); LANES]),
                };
                wave.vector_mut(destination + to).merge(&values, exec);
            })
        }
    }
}

fn named_lane(wave: &Wave, lane: Uniform) -> usize {
    lane.word(wave) as usize & (wave.width.lanes() - 1)
}

fn swap(wave: &mut Wave, first: u16, second: u16) {
    let (a, b, exec) = (*wave.vector(first), *wave.vector(second), wave.exec());
    wave.vector_mut(second).merge(&a, exec);
    wave.vector_mut(first).merge(&b, exec);
}

/// The top bit of each number picks the half of its register.
fn swap_halves(wave: &mut Wave, numbers: [u16; 2]) {
    let [a, b] = numbers.map(|number| (number & 0x7f, number >> 7 << 4));
    let (exec, old) = (wave.exec(), [a, b].map(|(register, _)| *wave.vector(register)));
    for ((register, shift), (_, from), values) in [(a, b, &old[1]), (b, a, &old[0])] {
        let (own, mut new) = (wave.vector(register), ZERO);
        new.set_each(wave.width, |lane| {
            own[lane] & !(0xffff << shift) | (values[lane] >> from & 0xffff) << shift
        });
        wave.vector_mut(register).merge(&new, exec);
    }
}

/// `v_permlane` and then `kind`: each lane reads one of its own row of 16, of the row beside it (`x`),
/// or of the other half of the wave (`64`).
fn permute(kind: &str, fields: &VectorFields) -> Option<Operation> {
    let VectorFields { destination, sources: [Operand::Vector(source), low, high], op_sel, .. } =
        *fields
    else {
        return None;
    };
    if kind == "64_b32" {
        return on_wave(move |wave| {
            let (values, exec) = (*wave.vector(source), wave.exec());
            if wave.width == Width::Wave64 {
                wave.vector_mut(destination)
                    .merge(&Lanes(std::array::from_fn(|lane| values[lane ^ 32])), exec);
            }
        });
    }
    let other_row = if kind.starts_with('x') { 16 } else { 0 };
    let (reads_inactive, zero_fill) = (op_sel & 1 != 0, op_sel & 2 != 0);
    let columns = match low {
        Operand::Vector(register) if kind.contains("var") => Columns::OfEachLane(register),
        _ => Columns::Packed([Uniform::new(low, Type::B32)?, Uniform::new(high, Type::B32)?]),
    };
    on_wave(move |wave| {
        let (columns, values, exec) = (columns.read(wave), wave.vector(source), wave.exec());
        let from = |lane: usize| (lane & !15 ^ other_row) + columns[lane] as usize % 16;
        let is_whole = reads_inactive || exec == wave.width.all();
        let supplied =
            if is_whole { exec } else { filter(exec, |lane| exec >> from(lane) & 1 != 0) };
        let mut moved = ZERO;
        moved.set_each(wave.width, |lane| values[from(lane)]);
        moved.merge(&ZERO, exec & !supplied);
        wave.vector_mut(destination).merge(&moved, if zero_fill { exec } else { supplied });
    })
}

/// Which lane of a row each lane reads.
#[derive(Clone, Copy)]
enum Columns {
    OfEachLane(u16),
    /// Four bits for each lane of a row.
    Packed([Uniform; 2]),
}

impl Columns {
    fn read(self, wave: &Wave) -> Lanes {
        match self {
            Self::OfEachLane(register) => *wave.vector(register),
            Self::Packed([low, high]) => {
                let bits = join(low.word(wave), high.word(wave));
                Lanes(std::array::from_fn(|lane| (bits >> (lane % 16 * 4)) as u32))
            }
        }
    }
}
