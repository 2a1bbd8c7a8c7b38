//! SMEM, DS, FLAT with its global and scratch forms, MUBUF, MTBUF and MIMG.

use super::{Word, operand, two_words};
use crate::instruction::{
    ACCUMULATORS, BufferFields, CacheBits, Fields, FlatFields, ImageFields, Instruction, LdsFields,
    ScalarMemoryFields, Segment,
};

/// A data register, which bit `accumulator` moves to the accumulation file.
fn data_register(word: Word, first: u32, accumulator: u32) -> u16 {
    word.field(first, 8) as u16 + if word.bit(accumulator) { ACCUMULATORS } else { 0 }
}

pub(super) fn scalar(word: Word) -> Option<Instruction> {
    let immediate = word.bit(17);
    let offset_register = match (word.bit(14), immediate) {
        (true, _) => Some(word.field(57, 7) as u8),
        (false, false) => Some(word.field(32, 7) as u8),
        (false, true) => None,
    };
    let fields = ScalarMemoryFields {
        data: word.field(6, 7) as u8,
        base: word.field(0, 6) as u8 * 2,
        offset: if immediate { word.signed_field(32, 21) } else { 0 },
        offset_register,
        glc: word.bit(16),
    };
    two_words("SMEM", word.field(18, 8), Fields::ScalarMemory(fields))
}

pub(super) fn lds(word: Word) -> Option<Instruction> {
    let fields = LdsFields {
        destination: data_register(word, 56, 25),
        address: word.field(32, 8) as u16,
        data: [40, 48].map(|first| data_register(word, first, 25)),
        offset: word.field(0, 16) as u16,
    };
    two_words("DS", word.field(17, 8), Fields::Lds(fields))
}

pub(super) fn flat(word: Word) -> Option<Instruction> {
    const NO_SCALAR_ADDRESS: u8 = 0x7f;
    let (segment, encoding, offset) = match word.field(14, 2) {
        0 => (Segment::Flat, "FLAT", word.field(0, 12) as i32),
        1 => (Segment::Scratch, "SCRATCH", word.signed_field(0, 13)),
        2 => (Segment::Global, "GLOBAL", word.signed_field(0, 13)),
        _ => return None,
    };
    let fields = FlatFields {
        segment,
        destination: data_register(word, 56, 55),
        address: word.field(32, 8) as u16,
        data: data_register(word, 40, 55),
        scalar_address: Some(word.field(48, 7) as u8)
            .filter(|&register| segment != Segment::Flat && register != NO_SCALAR_ADDRESS),
        offset,
        cache: CacheBits { glc: word.bit(16), slc: word.bit(17) },
        to_lds: word.bit(13),
    };
    two_words(encoding, word.field(18, 7), Fields::Flat(fields))
}

pub(super) fn buffer(word: Word, encoding: &str, opcode: u32) -> Option<Instruction> {
    let address = word.field(32, 8) as u16;
    let indexed = word.bit(13);
    let typed = encoding == "MTBUF";
    let fields = BufferFields {
        data: data_register(word, 40, 55),
        index: indexed.then_some(address),
        lane_offset: word.bit(12).then_some(address + u16::from(indexed)),
        resource: word.field(48, 5) as u8 * 4,
        scalar_offset: operand(word.field(56, 8)),
        offset: word.field(0, 12),
        cache: CacheBits { glc: word.bit(14), slc: word.bit(if typed { 54 } else { 17 }) },
        to_lds: !typed && word.bit(16),
        format: typed.then_some([word.field(19, 4) as u8, word.field(23, 3) as u8]),
    };
    two_words(encoding, opcode, Fields::Buffer(fields))
}

pub(super) fn image(word: Word) -> Option<Instruction> {
    let fields = ImageFields {
        data: data_register(word, 40, 16),
        address: word.field(32, 8) as u16,
        resource: word.field(48, 5) as u8 * 4,
        sampler: word.field(53, 5) as u8 * 4,
        channels: word.field(8, 4) as u8,
        cache: CacheBits { glc: word.bit(13), slc: word.bit(25) },
        unnormalized: word.bit(12),
        layered: word.bit(14),
        short_addresses: word.bit(15),
        short_data: word.bit(63),
    };
    two_words("MIMG", word.field(18, 7), Fields::Image(fields))
}
