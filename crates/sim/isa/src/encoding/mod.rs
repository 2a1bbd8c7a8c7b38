//! The targets' bit layouts. Nothing here knows what an instruction does.
//!
//! A family is a list of formats. Scalar and vector formats have kept their fields from one family to
//! the next, and share their decoders; `tables` has the opcodes, which have not stayed.

mod memory;
pub(crate) mod opcodes;
mod scalar;
mod vector;
mod word;

use self::memory::{gfx9, rdna};
use self::word::Word;
use crate::instruction::Instruction;
use crate::{Family, Target};

/// The most words in an instruction.
pub(crate) const MOST_WORDS: usize = 3;

/// The top bits of a format's first word, how many those are, and its decoder.
type Format = (u32, u32, fn(Word) -> Option<Instruction>);

const GFX9: &[Format] = &[
    (0b0, 1, vector::short),
    (0b10, 2, scalar::decode),
    (0b11_0000, 6, gfx9::scalar),
    (0b1_1010_0111, 9, vector::packed),
    (0b11_0100, 6, vector::long),
    (0b11_0110, 6, gfx9::lds),
    (0b11_0111, 6, gfx9::flat),
    (0b11_1000, 6, |word| gfx9::buffer(word, "MUBUF", word.field(18, 7))),
    (0b11_1010, 6, |word| gfx9::buffer(word, "MTBUF", word.field(15, 4))),
    (0b11_1100, 6, gfx9::image),
];

const GFX11: &[Format] = &[
    (0b0, 1, vector::short),
    (0b10, 2, scalar::decode),
    (0b11_0010, 6, vector::dual),
    (0b1100_1100, 8, vector::packed),
    (0b11_0101, 6, vector::long),
    (0b11_0110, 6, rdna::lds),
    (0b11_0111, 6, rdna::flat),
    (0b11_1000, 6, |word| rdna::buffer(word, "MUBUF", word.field(18, 8))),
    (0b11_1010, 6, |word| rdna::buffer(word, "MTBUF", word.field(15, 4))),
    (0b11_1100, 6, |word| rdna::image(word, &rdna::MIMG)),
    (0b11_1101, 6, rdna::scalar),
];

const GFX12: &[Format] = &[
    (0b0, 1, vector::short),
    (0b10, 2, scalar::decode),
    (0b11_0001, 6, |word| rdna::buffer(word, "MUBUF", word.field(14, 8))),
    (0b11_0010, 6, vector::dual),
    (0b1100_1100, 8, vector::packed),
    (0b11_0100, 6, |word| rdna::image(word, &rdna::VIMAGE)),
    (0b11_0101, 6, vector::long),
    (0b11_0110, 6, rdna::lds),
    (0b11_1001, 6, |word| rdna::image(word, &rdna::VSAMPLE)),
    (0b11_1011, 6, rdna::flat),
    (0b11_1101, 6, rdna::scalar),
];

/// Decodes the instruction in the low bytes of `bits`.
pub(crate) fn decode(target: Target, bits: u128) -> Option<Instruction> {
    let word = Word { bits, target };
    let formats = match target.family() {
        Family::Gfx9 => GFX9,
        Family::Gfx11 => GFX11,
        Family::Gfx12 => GFX12,
    };
    let (.., decoder) =
        formats.iter().find(|(top, count, _)| word.field(32 - count, *count) == *top)?;
    decoder(word)
}
