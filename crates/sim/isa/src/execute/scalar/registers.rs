//! Hardware registers, and registers chosen through M0.

use crate::execute::source::{Type, Uniform};
use crate::execute::{Context, Operation, nothing, on_wave, operation};
use crate::instruction::{M0, Operand, ScalarFields, Status};
use crate::wave::{Wave, mode};

const MODE: u16 = 1;
const STATUS: u16 = 2;
const HW_ID: u16 = 4;
const LDS_ALLOC: u16 = 6;
const SH_MEM_BASES: u16 = 15;
const XCC_ID: u16 = 20;

pub(super) fn bind(name: &str, fields: &ScalarFields) -> Option<Operation> {
    let ScalarFields { destination, immediate, sources } = *fields;
    let (id, shift) = (immediate & 0x3f, immediate >> 6 & 0x1f);
    let mask = (u32::MAX >> (31 - (immediate >> 11))) << shift;
    let source = Uniform::new(sources[0], Type::B32);
    match name {
        "getreg_b32" => operation(move |context| {
            let value = (hardware_register(context, id) & mask) >> shift;
            context.wave.set_scalar(destination, value);
            Ok(())
        }),
        "setreg_b32" | "setreg_imm32_b32" if id == MODE => {
            let source = source?;
            on_wave(move |wave| wave.mode = wave.mode & !mask | source.word(wave) << shift & mask)
        }
        // The others are read-only, or keep exception flags, which are never raised here.
        "setreg_b32" | "setreg_imm32_b32" => nothing(),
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

fn hardware_register(context: &Context, id: u16) -> u32 {
    let wave = &*context.wave;
    let flag = |status, bit: u32| (wave.status(status) as u32) << bit;
    match id {
        MODE => wave.mode,
        STATUS => {
            const VALID: u32 = 1 << 16;
            flag(Status::Scc, 0) | flag(Status::ExecZero, 9) | flag(Status::VccZero, 10) | VALID
        }
        HW_ID => wave.hardware_id,
        // The size is in units of 64 words.
        LDS_ALLOC => (context.lds.granted() / 256) << 12,
        SH_MEM_BASES => wave.private_aperture >> 16 | wave.shared_aperture & 0xffff_0000,
        XCC_ID => wave.die.into(),
        _ => 0,
    }
}

fn set_index(wave: &mut Wave, index: u32) {
    wave.set_scalar(M0, wave.m0() & !0xff | index & 0xff);
}

fn set_indexed_operands(wave: &mut Wave, operands: u16) {
    wave.set_scalar(M0, wave.m0() & !0xf000 | u32::from(operands & 0xf) << 12);
}

fn relative_move(name: &str, source: Operand, destination: u8) -> Option<Operation> {
    let (direction, width) = name.strip_prefix("movrel")?.split_once('_')?;
    let (wide, moves_source) = (width == "b64", direction == "s");
    let source = Uniform::new(source, if wide { Type::B64 } else { Type::B32 })?;
    on_wave(move |wave| {
        let index = wave.m0() as u8;
        let (source, destination) = match source {
            Uniform::Register(base) if moves_source => {
                (Uniform::Register(base.wrapping_add(index)), destination)
            }
            _ => (source, destination.wrapping_add(index)),
        };
        if wide {
            wave.set_scalar_pair(destination, source.pair(wave));
        } else {
            wave.set_scalar(destination, source.word(wave));
        }
    })
}
