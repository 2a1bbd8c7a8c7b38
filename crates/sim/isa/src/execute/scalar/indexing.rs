//! Registers chosen through M0.

use crate::execute::source::{Relative, Type, Uniform};
use crate::execute::{Operation, on_wave};
use crate::instruction::{M0, NULL, Operand, ScalarFields};
use crate::wave::{Wave, mode};

pub(super) fn bind(name: &str, fields: &ScalarFields) -> Option<Operation> {
    let ScalarFields { destination, immediate, sources } = *fields;
    let source = Uniform::new(sources[0], Type::B32);
    match name {
        "set_gpr_idx_on" => {
            let source = source?;
            on_wave(move |wave| {
                set_index(wave, source.word(wave));
                set_indexed_operands(wave, immediate >> 8);
                wave.mode |= mode::REGISTER_INDEXING;
            })
        }
        "set_gpr_idx_off" => on_wave(|wave| wave.mode &= !mode::REGISTER_INDEXING),
        "set_gpr_idx_idx" => {
            let source = source?;
            on_wave(move |wave| set_index(wave, source.word(wave)))
        }
        "set_gpr_idx_mode" => on_wave(move |wave| set_indexed_operands(wave, immediate)),
        _ => relative_move(name, sources[0], destination),
    }
}

fn set_index(wave: &mut Wave, index: u32) {
    wave.set_scalar(M0, wave.m0() & !0xff | index & 0xff);
}

fn set_indexed_operands(wave: &mut Wave, operands: u16) {
    wave.set_scalar(M0, wave.m0() & !0xf000 | u32::from(operands & 0xf) << 12);
}

fn relative_move(name: &str, source: Operand, destination: u8) -> Option<Operation> {
    let (direction, width) = name.strip_prefix("movrel")?.rsplit_once('_')?;
    let wide = width == "b64";
    let source = Uniform::new(source, if wide { Type::B64 } else { Type::B32 })?;
    let relative = Relative::named(direction)?;
    on_wave(move |wave| {
        let [from, to] = relative.offsets(wave.m0());
        let moved = |register: u8, offset: u16| register.wrapping_add(offset as u8) & 0x7f;
        let source = match source {
            Uniform::Register(base) => Uniform::Register(moved(base, from)),
            other => other,
        };
        let destination = if destination == NULL { NULL } else { moved(destination, to) };
        if wide {
            wave.set_scalar_pair(destination, source.pair(wave));
        } else {
            wave.set_scalar(destination, source.word(wave));
        }
    })
}
