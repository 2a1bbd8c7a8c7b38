//! The scalar unit.

mod alu;
mod control;
mod registers;

use super::Operation;
use crate::FaultKind;
use crate::instruction::ScalarFields;

pub(super) fn bind(
    name: &str,
    fields: &ScalarFields,
    next: u64,
    illegal: FaultKind,
) -> Option<Operation> {
    let name = name.strip_prefix("s_")?;
    alu::bind(name, fields)
        .or_else(|| control::bind(name, fields, next, illegal))
        .or_else(|| registers::bind(name, fields))
}
