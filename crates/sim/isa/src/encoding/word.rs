//! An instruction's bits, and the codes for operands that all formats share.

use super::opcodes::{self, Opcode};
use crate::Target;
use crate::instruction::{Fields, Instruction, M0, NULL, Operand, Status};

const LITERAL: u32 = 255;

/// The inline 1/(2 pi), which is one unit below the nearest double.
const INVERSE_TAU: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub bits: u128,
    pub target: Target,
}

impl Word {
    pub fn field(self, first: u32, bits: u32) -> u32 {
        (self.bits >> first & ((1 << bits) - 1)) as u32
    }

    pub fn signed_field(self, first: u32, bits: u32) -> i32 {
        (self.field(first, bits) << (32 - bits)) as i32 >> (32 - bits)
    }

    pub fn bit(self, index: u32) -> bool {
        self.field(index, 1) != 0
    }

    pub fn opcode(self, encoding: &'static str, number: u32) -> Option<&'static Opcode> {
        opcodes::table(self.target).get(&(encoding, number))
    }

    pub fn instruction(
        self,
        opcode: &'static Opcode,
        size: u8,
        fields: Fields,
    ) -> Option<Instruction> {
        let Opcode { mnemonic, meaning } = opcode;
        Some(Instruction { mnemonic, meaning, size, target: self.target, fields })
    }

    /// The scalar register that a code names.
    pub fn scalar(self, code: u32) -> u8 {
        match code {
            124 if self.target.is_rdna() => NULL,
            125 if self.target.is_rdna() => M0,
            _ => code as u8 & 0x7f,
        }
    }

    pub fn operand(self, code: u32) -> Operand {
        const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU];
        match code {
            0..=127 if self.scalar(code) == NULL => Operand::Integer(0),
            0..=127 => Operand::Scalar(self.scalar(code)),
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

    /// The word after the `size` bytes of a format.
    pub fn literal(self, size: u8) -> Operand {
        Operand::Literal(self.field(8 * u32::from(size), 32))
    }

    /// Like [`Self::operand`], in a format of `size` bytes that a literal may follow.
    pub fn operand_or_literal(self, code: u32, size: u8) -> Operand {
        if code == LITERAL { self.literal(size) } else { self.operand(code) }
    }
}

/// The bytes of an instruction with these sources, in a format of `size` bytes.
pub(super) fn size_with(size: u8, sources: &[Operand]) -> u8 {
    size + 4 * u8::from(sources.iter().any(|source| matches!(source, Operand::Literal(_))))
}
