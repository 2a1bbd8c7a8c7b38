//! VOP1, VOP2 and VOPC; VOP3, VOP3P and VOPD; and the SDWA and DPP words that follow them.

use super::opcodes::Opcode;
use super::word::{Word, size_with};
use crate::Target;
use crate::instruction::{
    ACCUMULATORS, Dpp, EXEC, Fields, Form, Instruction, Operand, Part, Pattern, VCC, VectorFields,
};

// Codes of the first source that mean a further word.
const DPP8: u32 = 233;
const DPP8_OF_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;

fn finish(
    word: Word,
    opcode: &'static Opcode,
    size: u8,
    mut fields: VectorFields,
) -> Option<Instruction> {
    let name = opcode.mnemonic;
    if matches!(name, "v_accvgpr_read_b32" | "v_accvgpr_mov_b32") {
        fields.sources[0] = accumulator(fields.sources[0], true);
    }
    if matches!(name, "v_accvgpr_write_b32" | "v_accvgpr_mov_b32") {
        fields.destination += ACCUMULATORS;
    }
    if name.starts_with("v_read") || name.starts_with("v_s_") {
        fields.destination = word.scalar(fields.destination.into()).into();
    }
    if name.starts_with("v_cmpx") && word.target.is_rdna() {
        fields.mask_destination = EXEC;
    }
    word.instruction(opcode, size, Fields::Vector(fields))
}

fn accumulator(operand: Operand, selected: bool) -> Operand {
    match operand {
        Operand::Vector(register) if selected => Operand::Vector(register + ACCUMULATORS),
        other => other,
    }
}

/// The sources of an operation that has two fields for them, from bit `at` on.
fn two_sources(word: Word, opcode: &Opcode, at: u32, size: u8) -> [Operand; 3] {
    let first = word.operand_or_literal(word.field(at, 9), size);
    let second = Operand::Vector(word.field(at + 9, 8) as u16);
    match opcode.meaning.split('_').nth(1) {
        Some("madmk" | "fmamk") => [first, word.literal(size), second],
        Some("madak" | "fmaak") => [first, second, word.literal(size)],
        _ => [first, second, Operand::Scalar(VCC)],
    }
}

/// The encodings of one word, which a literal, SDWA or DPP word may follow.
pub(super) fn short(word: Word) -> Option<Instruction> {
    let (encoding, number) = match word.field(25, 6) {
        0x3f => ("VOP1", word.field(9, 8)),
        0x3e => ("VOPC", word.field(17, 8)),
        number => ("VOP2", number),
    };
    let opcode = word.opcode(encoding, number)?;
    let mut fields = VectorFields::plain(word.field(17, 8) as u16, two_sources(word, opcode, 0, 4));
    fields.numbers_halves = word.target.is_rdna();
    if encoding == "VOP1" {
        fields.sources[1..].fill(Operand::Absent);
    }
    let code = word.field(0, 9);
    if code == SDWA && !word.target.is_rdna() {
        sdwa(word, encoding == "VOPC", &mut fields)?;
    } else if !add_dpp(word, code, 32, &mut fields) {
        return finish(word, opcode, size_with(4, &fields.sources), fields);
    } else if code == DPP16 {
        fields.neg = (word.field(52, 1) | word.field(54, 1) << 1) as u8;
        fields.abs = (word.field(53, 1) | word.field(55, 1) << 1) as u8;
    }
    finish(word, opcode, 8, fields)
}

fn sdwa(word: Word, compares: bool, fields: &mut VectorFields) -> Option<()> {
    let part = |at: u32, signed: bool| match word.field(at, 3) as u8 {
        byte @ 0..=3 => Some(Part { shift: byte * 8, bits: 8, signed }),
        half @ 4..=5 => Some(Part { signed, ..Part::half(half == 5) }),
        6 => Some(Part::WHOLE),
        _ => None,
    };
    let source = |at, scalar: bool| word.operand(word.field(at, 8) + if scalar { 0 } else { 256 });
    fields.sources[0] = source(32, word.bit(55));
    if fields.sources[1] != Operand::Absent {
        fields.sources[1] = source(9, word.bit(63));
    }
    fields.neg = (word.field(52, 1) | word.field(60, 1) << 1) as u8;
    fields.abs = (word.field(53, 1) | word.field(61, 1) << 1) as u8;
    let sources = [part(48, word.bit(51))?, part(56, word.bit(59))?];
    fields.form = if compares {
        if word.bit(47) {
            fields.mask_destination = word.field(40, 7) as u8;
        }
        Form::Sdwa { sources, destination: Part::WHOLE, preserve: false }
    } else {
        fields.clamp = word.bit(45);
        fields.omod = word.field(46, 2) as u8;
        let unused = word.field(43, 2);
        if unused == 3 {
            return None;
        }
        Form::Sdwa { sources, destination: part(40, unused == 1)?, preserve: unused == 2 }
    };
    Some(())
}

/// Reads the DPP word at bit `at`, if the first source's `code` says that there is one.
fn add_dpp(word: Word, code: u32, at: u32, fields: &mut VectorFields) -> bool {
    fields.dpp = Some(match code {
        DPP16 => Dpp {
            pattern: Pattern::Control(word.field(at + 8, 9) as u16),
            reads_inactive: word.target.is_rdna() && word.bit(at + 18),
            zero_fill: word.bit(at + 19),
            bank_mask: word.field(at + 24, 4) as u8,
            row_mask: word.field(at + 28, 4) as u8,
        },
        DPP8 | DPP8_OF_INACTIVE if word.target.is_rdna() => Dpp {
            pattern: Pattern::Eights(word.field(at + 8, 24)),
            reads_inactive: code == DPP8_OF_INACTIVE,
            zero_fill: true,
            bank_mask: 0xf,
            row_mask: 0xf,
        },
        _ => return false,
    });
    fields.sources[0] = Operand::Vector(word.field(at, 8) as u16);
    true
}

/// What VOP3 and VOP3P share, and the size. On RDNA a literal or a DPP word may follow them.
fn three_sources(word: Word) -> (VectorFields, u8) {
    let codes = [32, 41, 50].map(|at| word.field(at, 9));
    let is_rdna = word.target.is_rdna();
    let source = |code| if is_rdna { word.operand_or_literal(code, 8) } else { word.operand(code) };
    let mut fields = VectorFields::plain(word.field(0, 8) as u16, codes.map(source));
    let has_dpp = is_rdna && add_dpp(word, codes[0], 64, &mut fields);
    (fields, if has_dpp { 12 } else { size_with(8, &fields.sources) })
}

/// VOP3, which also holds most instructions of the short encodings.
pub(super) fn long(word: Word) -> Option<Instruction> {
    let first_vop1 = if word.target.is_rdna() { 384 } else { 320 };
    let opcode = match word.field(16, 10) {
        number @ 0..256 => word.opcode("VOPC", number),
        number if number < first_vop1 => word.opcode("VOP2", number - 256),
        number if number < first_vop1 + 128 => word.opcode("VOP1", number - first_vop1),
        number => word.opcode("VOP3", number),
    }?;
    if is_only_short(&opcode.meaning) {
        return None;
    }
    let (mut fields, size) = three_sources(word);
    fields.clamp = word.bit(15);
    fields.omod = word.field(59, 2) as u8;
    fields.neg = word.field(61, 3) as u8;
    if has_carry_out(&opcode.meaning) {
        fields.mask_destination = word.scalar(word.field(8, 7));
    } else {
        fields.mask_destination = word.scalar(word.field(0, 7));
        fields.abs = word.field(8, 3) as u8;
        fields.op_sel = word.field(11, 4) as u8;
    }
    finish(word, opcode, size, fields)
}

fn is_only_short(name: &str) -> bool {
    let with_constant = ["v_madmk", "v_madak", "v_fmamk", "v_fmaak"];
    let others = ["v_pk_fmac", "v_readfirstlane", "v_swap", "v_accvgpr_mov", "v_permlane64"];
    with_constant.iter().chain(&others).any(|family| name.starts_with(family))
}

fn has_carry_out(name: &str) -> bool {
    name.ends_with("_co_u32")
        || name.starts_with("v_div_scale")
        || matches!(name, "v_mad_u64_u32" | "v_mad_i64_i32")
}

/// VOP3P.
pub(super) fn packed(word: Word) -> Option<Instruction> {
    let opcode = word.opcode("VOP3P", word.field(16, 7))?;
    let (name, (mut fields, size)) = (opcode.mnemonic, three_sources(word));
    let small = |first, bits| word.field(first, bits) as u8;
    if name.starts_with("v_mfma") || name.starts_with("v_smfmac") {
        matrix(word, name, &mut fields);
    } else if !name.starts_with("v_accvgpr") {
        fields.clamp = word.bit(15);
        fields.neg = small(61, 3);
        fields.op_sel = small(11, 3);
        fields.form =
            Form::Packed { op_sel_hi: small(59, 2) | small(14, 1) << 2, neg_hi: small(8, 3) };
    }
    finish(word, opcode, size, fields)
}

fn matrix(word: Word, mnemonic: &str, fields: &mut VectorFields) {
    // The third source of a sparse product is not C, and does not follow the destination.
    let in_accumulators =
        [word.bit(59), word.bit(60), word.bit(15) && mnemonic.starts_with("v_mfma")];
    for (source, selected) in fields.sources.iter_mut().zip(in_accumulators) {
        *source = accumulator(*source, selected);
    }
    fields.destination += if word.bit(15) { ACCUMULATORS } else { 0 };
    let mut blgp = word.field(61, 3) as u8;
    if word.target == Target::Gfx942 && mnemonic.ends_with("f64") {
        fields.neg = std::mem::take(&mut blgp);
    }
    fields.form =
        Form::Matrix { cbsz: word.field(8, 3) as u8, abid: word.field(11, 4) as u8, blgp };
}

/// VOPD. The two destinations differ in their lowest bit, so the second leaves it out.
pub(super) fn dual(word: Word) -> Option<Instruction> {
    let x = word.opcode("VOPD", word.field(22, 4))?;
    let y = word.opcode("VOPD", word.field(17, 5))?;
    let destination = word.field(56, 8) as u16;
    let other = (word.field(49, 7) as u16) << 1 | !destination & 1;
    let operations = [(x, destination, 0), (y, other, 32)].map(|(opcode, destination, at)| {
        (
            opcode.meaning.as_str(),
            VectorFields::plain(destination, two_sources(word, opcode, at, 8)),
        )
    });
    let sources = operations.map(|(_, fields)| fields.sources);
    word.instruction(x, size_with(8, sources.as_flattened()), Fields::Dual(operations))
}
