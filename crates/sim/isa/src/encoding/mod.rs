//! The targets' bit layouts. Nothing here knows what an instruction does.

mod memory;
pub(crate) mod opcodes;
mod scalar;
mod vector;

use crate::Target;
use crate::instruction::{Fields, Instruction, Operand, Status};

/// Decodes the instruction in the low bytes of `bits`.
pub(crate) fn decode(target: Target, bits: u64) -> Option<Instruction> {
    let word = Word { bits, target };
    match word.field(26, 6) {
        0b00_0000..=0b01_1111 => vector::short(word),
        0b10_0000..=0b10_1111 => scalar::decode(word),
        0b11_0000 => memory::scalar(word),
        0b11_0100 => vector::long(word),
        0b11_0110 => memory::lds(word),
        0b11_0111 => memory::flat(word),
        0b11_1000 => memory::buffer(word, "MUBUF", word.field(18, 7)),
        0b11_1010 => memory::buffer(word, "MTBUF", word.field(15, 4)),
        0b11_1100 => memory::image(word),
        _ => None,
    }
}

const LITERAL: u32 = 255;

/// The inline 1/(2 pi), which is one unit below the nearest double.
const INVERSE_TAU: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);

#[derive(Clone, Copy)]
struct Word {
    bits: u64,
    target: Target,
}

impl Word {
    fn field(self, first: u32, bits: u32) -> u32 {
        (self.bits >> first & ((1 << bits) - 1)) as u32
    }

    fn signed_field(self, first: u32, bits: u32) -> i32 {
        (self.field(first, bits) << (32 - bits)) as i32 >> (32 - bits)
    }

    fn bit(self, index: u32) -> bool {
        self.field(index, 1) != 0
    }

    /// The name of `opcode` in `encoding`.
    fn mnemonic(self, encoding: &'static str, opcode: u32) -> Option<&'static str> {
        opcodes::table(self.target).get(&(encoding, opcode)).copied()
    }

    fn instruction(self, mnemonic: &'static str, size: u8, fields: Fields) -> Option<Instruction> {
        Some(Instruction { mnemonic, size, target: self.target, fields })
    }

    /// The operand that a source code names, in an instruction that may have a literal.
    fn operand_or_literal(self, code: u32) -> Operand {
        if code == LITERAL { Operand::Literal(self.field(32, 32)) } else { operand(code) }
    }
}

fn operand(code: u32) -> Operand {
    const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU];
    match code {
        0..=127 => Operand::Scalar(code as u8),
        128..=192 => Operand::Integer((code - 128) as i8),
        193..=208 => Operand::Integer(-((code - 192) as i8)),
        235 => Operand::Status(Status::SharedBase),
        236 => Operand::Status(Status::SharedLimit),
        237 => Operand::Status(Status::PrivateBase),
        238 => Operand::Status(Status::PrivateLimit),
        240..=248 => Operand::Float(FLOATS[code as usize - 240]),
        251 => Operand::Status(Status::VccZero),
        252 => Operand::Status(Status::ExecZero),
        253 => Operand::Status(Status::Scc),
        256.. => Operand::Vector(code as u16 - 256),
        _ => Operand::Absent,
    }
}

/// The size of a one-word instruction with these sources.
fn size_with(sources: &[Operand]) -> u8 {
    if sources.iter().any(|source| matches!(source, Operand::Literal(_))) { 8 } else { 4 }
}
