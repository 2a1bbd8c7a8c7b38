//! SOP1, SOP2, SOPC, SOPK and SOPP.

use super::word::{Word, size_with};
use crate::instruction::Operand::Absent;
use crate::instruction::{Fields, Instruction, ScalarFields};

pub(super) fn decode(word: Word) -> Option<Instruction> {
    let destination = word.field(16, 7);
    let old = word.operand(destination);
    let [first, second] = [0, 8].map(|at| word.operand_or_literal(word.field(at, 8), 4));
    let (encoding, number, [a, b]) = match word.field(23, 7) {
        0x7f => ("SOPP", word.field(16, 7), [Absent; 2]),
        0x7e => ("SOPC", word.field(16, 7), [first, second]),
        0x7d => ("SOP1", word.field(8, 8), [first, old]),
        0x60.. => ("SOPK", word.field(23, 5), [old, Absent]),
        number => ("SOP2", number, [first, second]),
    };
    let opcode = word.opcode(encoding, number)?;
    let sources = match opcode.mnemonic {
        "s_setreg_imm32_b32" => [word.literal(4), b, Absent],
        "s_set_gpr_idx_on" => [a, Absent, Absent],
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => [Absent; 3],
        "s_fmaak_f32" => [a, b, word.literal(4)],
        "s_fmamk_f32" => [a, word.literal(4), b],
        "s_fmac_f32" | "s_fmac_f16" => [a, b, old],
        _ => [a, b, Absent],
    };
    let immediate = word.field(0, 16) as u16;
    let fields = ScalarFields { destination: word.scalar(destination), sources, immediate };
    word.instruction(opcode, size_with(4, &sources), Fields::Scalar(fields))
}
