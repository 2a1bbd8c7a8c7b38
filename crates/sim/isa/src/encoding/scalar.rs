//! SOP1, SOP2, SOPC, SOPK and SOPP.

use super::{Word, operand, size_with};
use crate::instruction::{Fields, Instruction, Operand, ScalarFields};

pub(super) fn decode(word: Word) -> Option<Instruction> {
    let destination = word.field(16, 7);
    let old = operand(destination);
    let [first, second] = [0, 8].map(|at| word.operand_or_literal(word.field(at, 8)));
    let (encoding, opcode, mut sources) = match word.field(23, 7) {
        0x7f => ("SOPP", word.field(16, 7), [Operand::Absent; 2]),
        0x7e => ("SOPC", word.field(16, 7), [first, second]),
        0x7d => ("SOP1", word.field(8, 8), [first, old]),
        0x60.. => ("SOPK", word.field(23, 5), [old, Operand::Absent]),
        opcode => ("SOP2", opcode, [first, second]),
    };
    let mnemonic = word.mnemonic(encoding, opcode)?;
    match mnemonic {
        "s_setreg_imm32_b32" => sources[0] = Operand::Literal(word.field(32, 32)),
        "s_set_gpr_idx_on" => sources[1] = Operand::Absent,
        _ => {}
    }
    let immediate = word.field(0, 16) as u16;
    let fields = ScalarFields { destination: destination as u8, sources, immediate };
    word.instruction(mnemonic, size_with(&sources), Fields::Scalar(fields))
}
