//! The hardware registers that `s_getreg` reads and `s_setreg` writes.

use crate::execute::source::{Type, Uniform};
use crate::execute::{Binding, Context, Operation, Stop, nothing, on_wave, operation};
use crate::instruction::{ScalarFields, Status};
use crate::wave::{Phase, mode};
use crate::{Family, Target};

const MODE: u16 = 1;
const STATUS: u16 = 2;
const TRAPSTS: u16 = 3;
const HW_ID: u16 = 4;
/// gfx12's in place of `HW_ID`, which HIP's `__smid()` still reads there.
const STATE_PRIV: u16 = 4;
const LDS_ALLOC: u16 = 6;
const SH_MEM_BASES: u16 = 15;
const XCC_ID: u16 = 20;
const HW_ID1: u16 = 23;
const SHADER_CYCLES: u16 = 29;
const SHADER_CYCLES_HI: u16 = 30;

const STATUS_FLAGS: [(Status, u32); 3] =
    [(Status::Scc, 0), (Status::ExecZero, 9), (Status::VccZero, 10)];
const STATUS_VALID: u32 = 1 << 16;

const UNKNOWN: &str = "this hardware register";

/// The register that an instruction names, with the first bit and the mask of its field.
fn field(immediate: u16) -> (u16, u16, u32) {
    let shift = immediate >> 6 & 0x1f;
    (immediate & 0x3f, shift, (u32::MAX >> (31 - (immediate >> 11))) << shift)
}

fn status_with(flag: impl Fn(Status) -> u32) -> u32 {
    STATUS_FLAGS.iter().fold(STATUS_VALID, |bits, &(status, bit)| bits | flag(status) << bit)
}

pub(super) fn bind_read(fields: &ScalarFields, target: Target) -> Binding {
    let (id, shift, mask) = field(fields.immediate);
    let is_gfx12 = target.family() == Family::Gfx12;
    let read: fn(&mut Context) -> u32 = match id {
        MODE if target.has_nan_modes() => |context| context.wave.mode,
        MODE => |context| context.wave.mode & !mode::CLAMP_NAN_TO_ZERO,
        HW_ID1 if target.is_rdna() => |context| context.wave.hardware_id,
        SHADER_CYCLES if is_gfx12 => |context| context.memory.device.shader_clock() as u32,
        SHADER_CYCLES_HI if is_gfx12 => {
            |context| (context.memory.device.shader_clock() >> 32) as u32
        }
        // gfx11's counter has 20 bits.
        SHADER_CYCLES if target.is_rdna() => {
            |context| context.memory.device.shader_clock() as u32 & 0xf_ffff
        }
        STATE_PRIV if is_gfx12 => |Context { wave, .. }| {
            u32::from(wave.barrier == Phase::Released) << 2 | u32::from(wave.scc) << 9
        },
        // gfx12 has given the other numbers new meanings.
        _ if is_gfx12 => return Err(UNKNOWN),
        STATUS if mask & !status_with(|_| 1) != 0 => return Err("this field of STATUS"),
        STATUS => |context| status_with(|status| context.wave.status(status) as u32),
        TRAPSTS => return Err("the record of exceptions"),
        HW_ID if !target.is_rdna() => |context| context.wave.hardware_id,
        // The size is in units of 64 words.
        LDS_ALLOC => |context| (context.lds.granted() / 256) << 12,
        SH_MEM_BASES => |context| {
            context.wave.private_aperture >> 16 | context.wave.shared_aperture & 0xffff_0000
        },
        XCC_ID if target == Target::Gfx942 => |context| context.wave.die.into(),
        _ => return Err(UNKNOWN),
    };
    let destination = fields.destination;
    Ok(operation(move |context| {
        let value = (read(context) & mask) >> shift;
        context.wave.set_scalar(destination, value);
        Ok(())
    }))
}

pub(super) fn bind_write(fields: &ScalarFields, target: Target) -> Binding {
    let (id, shift, mask) = field(fields.immediate);
    let mask =
        if target.has_nan_modes() { mask } else { mask & !(mode::CLAMP_NAN_TO_ZERO | mode::IEEE) };
    match (id, Uniform::new(fields.sources[0], Type::B32)) {
        (MODE, Some(source)) => Ok(operation(move |Context { wave, .. }| {
            let bits = source.word(wave) << shift & mask;
            if bits & !mode::SIMULATED != 0 {
                return Err(Stop::not_modelled("a mode that traps or skips"));
            }
            wave.mode = wave.mode & !mask | bits;
            Ok(())
        })),
        // Nothing can read it.
        (TRAPSTS, _) => Ok(nothing()),
        _ => Err(UNKNOWN),
    }
}

/// `s_round_mode` or `s_denorm_mode`.
pub(super) fn bind_float_mode(name: &str, fields: &ScalarFields) -> Option<Operation> {
    let mask = if name == "round_mode" { mode::ROUNDING } else { mode::DENORMALS };
    let bits = u32::from(fields.immediate) << mask.trailing_zeros() & mask;
    on_wave(move |wave| wave.mode = wave.mode & !mask | bits)
}
