//! The scalar unit.

mod alu;
mod control;
mod hardware;
mod indexing;
mod waits;

pub(super) use waits::is_idle;

use super::Binding;
use crate::Target;
use crate::instruction::ScalarFields;

pub(super) fn bind(name: &str, fields: &ScalarFields, target: Target, next: u64) -> Binding {
    let name = name.trim_start_matches("s_");
    match name {
        "getreg_b32" => hardware::bind_read(fields, target),
        "setreg_b32" | "setreg_imm32_b32" => hardware::bind_write(fields, target),
        "round_mode" | "denorm_mode" => Ok(hardware::bind_float_mode(name, fields)),
        _ => Ok(alu::bind(name, fields)
            .or_else(|| control::bind(name, fields, next))
            .or_else(|| waits::bind(name, fields))
            .or_else(|| indexing::bind(name, fields))),
    }
}
