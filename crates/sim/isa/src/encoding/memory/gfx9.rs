//! gfx9's SMEM, DS, FLAT with its global and scratch forms, MUBUF, MTBUF and MIMG.

use crate::Target;
use crate::encoding::word::Word;
use crate::instruction::{
    ACCUMULATORS, Axes, BufferFields, CacheBits, Fields, FlatFields, FormatCode, ImageFields,
    Instruction, LdsFields, ScalarMemoryFields, Scope, Segment,
};

/// A data register, which bit `accumulator` moves to the accumulation file.
fn data_register(word: Word, first: u32, accumulator: u32) -> u16 {
    word.field(first, 8) as u16 + if word.bit(accumulator) { ACCUMULATORS } else { 0 }
}

/// gfx90a has only the bit `glc`. gfx942 calls that `sc0`, and makes a scope of it and `sc1`.
/// The bit for streaming (`slc`, `nt`) is a hint, and is left out.
fn cache_bits(word: Word, mnemonic: &str, glc: u32, sc1: u32) -> CacheBits {
    let (low, high) = (word.bit(glc), word.bit(sc1));
    if mnemonic.contains("atomic") {
        let system = word.target == Target::Gfx942 && high;
        return CacheBits {
            scope: if system { Scope::System } else { Scope::Agent },
            returns: low,
        };
    }
    let scope = match (word.target == Target::Gfx942, high, low) {
        (false, ..) if mnemonic == "buffer_wbl2" => Scope::System,
        (false, _, false) | (true, false, false) => Scope::Wave,
        (true, false, true) => Scope::Workgroup,
        (false, _, true) | (true, true, false) => Scope::Agent,
        (true, true, true) => Scope::System,
    };
    CacheBits { scope, returns: false }
}

pub(in crate::encoding) fn scalar(word: Word) -> Option<Instruction> {
    let immediate = word.bit(17);
    let offset_register = match (word.bit(14), immediate) {
        (true, _) => Some(word.field(57, 7) as u8),
        (false, false) => Some(word.field(32, 7) as u8),
        (false, true) => None,
    };
    let glc = word.bit(16);
    let fields = ScalarMemoryFields {
        data: word.field(6, 7) as u8,
        base: word.field(0, 6) as u8 * 2,
        offset: if immediate { word.signed_field(32, 21) } else { 0 },
        offset_register,
        cache: CacheBits { scope: if glc { Scope::Agent } else { Scope::Wave }, returns: glc },
    };
    word.instruction(word.opcode("SMEM", word.field(18, 8))?, 8, Fields::ScalarMemory(fields))
}

pub(in crate::encoding) fn lds(word: Word) -> Option<Instruction> {
    let opcode = word.opcode("DS", word.field(17, 8))?;
    let mnemonic = opcode.mnemonic;
    // A request for wave sync has its value in the address field.
    let is_value = mnemonic.starts_with("ds_gws");
    let fields = LdsFields {
        destination: data_register(word, 56, 25),
        address: if is_value { data_register(word, 32, 25) } else { word.field(32, 8) as u16 },
        data: [40, 48].map(|first| data_register(word, first, 25)),
        offset: word.field(0, 16) as u16,
        global: word.bit(16),
    };
    word.instruction(opcode, 8, Fields::Lds(fields))
}

pub(in crate::encoding) fn flat(word: Word) -> Option<Instruction> {
    const NO_SCALAR_ADDRESS: u8 = 0x7f;
    let (segment, encoding, offset) = match word.field(14, 2) {
        0 => (Segment::Flat, "FLAT", word.field(0, 12) as i32),
        1 => (Segment::Scratch, "SCRATCH", word.signed_field(0, 13)),
        2 => (Segment::Global, "GLOBAL", word.signed_field(0, 13)),
        _ => return None,
    };
    let opcode = word.opcode(encoding, word.field(18, 7))?;
    let mnemonic = opcode.mnemonic;
    let scalar_address = Some(word.field(48, 7) as u8)
        .filter(|&register| segment != Segment::Flat && register != NO_SCALAR_ADDRESS);
    // gfx942 has opcodes for loads into LDS, and uses their bit to add each lane's scratch address.
    let (to_lds, adds_lanes) = match word.target {
        Target::Gfx942 => (mnemonic.contains("_lds_"), word.bit(13)),
        _ => (word.bit(13), scalar_address.is_none()),
    };
    let fields = FlatFields {
        segment,
        destination: data_register(word, 56, 55),
        address: word.field(32, 8) as u16,
        uses_address: segment != Segment::Scratch || adds_lanes,
        data: data_register(word, 40, 55),
        scalar_address,
        offset,
        cache: cache_bits(word, mnemonic, 16, 25),
        to_lds,
    };
    word.instruction(opcode, 8, Fields::Flat(fields))
}

pub(in crate::encoding) fn buffer(
    word: Word,
    encoding: &'static str,
    number: u32,
) -> Option<Instruction> {
    let opcode = word.opcode(encoding, number)?;
    let mnemonic = opcode.mnemonic;
    let address = word.field(32, 8) as u16;
    let indexed = word.bit(13);
    let typed = encoding == "MTBUF";
    let fields = BufferFields {
        data: data_register(word, 40, 55),
        index: indexed.then_some(address),
        lane_offset: word.bit(12).then_some(address + u16::from(indexed)),
        resource: word.field(48, 5) as u8 * 4,
        scalar_offset: word.operand(word.field(56, 8)),
        offset: word.field(0, 12),
        cache: cache_bits(word, mnemonic, 14, if typed { 53 } else { 15 }),
        to_lds: !typed && word.bit(16),
        reports_status: false,
        format: typed
            .then_some(FormatCode::Split { data: word.field(19, 4), number: word.field(23, 3) }),
    };
    word.instruction(opcode, 8, Fields::Buffer(fields))
}

pub(in crate::encoding) fn image(word: Word) -> Option<Instruction> {
    let opcode = word.opcode("MIMG", word.field(18, 7) | word.field(0, 1) << 7)?;
    let mnemonic = opcode.mnemonic;
    let fields = ImageFields {
        data: data_register(word, 40, 16),
        addresses: std::array::from_fn(|index| (word.field(32, 8) as usize + index) as u16),
        resource: word.field(48, 5) as u8 * 4,
        sampler: word.field(53, 5) as u8 * 4,
        channels: word.field(8, 4) as u8,
        cache: cache_bits(word, mnemonic, 13, 7),
        unnormalized: word.bit(12),
        axes: Axes::OfImage { layered: word.bit(14) },
        short_addresses: word.bit(15),
        short_data: word.bit(63),
        reports_status: word.bit(17),
    };
    word.instruction(opcode, 8, Fields::Image(fields))
}
