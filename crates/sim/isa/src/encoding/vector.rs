//! VOP1, VOP2 and VOPC with their SDWA and DPP words; VOP3 and VOP3P.

use super::{Word, operand, size_with};
use crate::Target;
use crate::instruction::{
    ACCUMULATORS, Dpp, Fields, Form, Instruction, Operand, Part, VCC, VectorFields,
};

const SDWA: u32 = 249;
const DPP: u32 = 250;

fn plain(destination: u32, sources: [Operand; 3]) -> VectorFields {
    VectorFields {
        destination: destination as u16,
        mask_destination: VCC,
        sources,
        abs: 0,
        neg: 0,
        op_sel: 0,
        clamp: false,
        omod: 0,
        form: Form::Plain,
    }
}

fn finish(
    word: Word,
    mnemonic: &'static str,
    size: u8,
    mut fields: VectorFields,
) -> Option<Instruction> {
    if matches!(mnemonic, "v_accvgpr_read_b32" | "v_accvgpr_mov_b32") {
        fields.sources[0] = accumulator(fields.sources[0], true);
    }
    if matches!(mnemonic, "v_accvgpr_write_b32" | "v_accvgpr_mov_b32") {
        fields.destination += ACCUMULATORS;
    }
    word.instruction(mnemonic, size, Fields::Vector(fields))
}

fn accumulator(operand: Operand, selected: bool) -> Operand {
    match operand {
        Operand::Vector(register) if selected => Operand::Vector(register + ACCUMULATORS),
        other => other,
    }
}

/// The encodings of one word, which a literal, SDWA or DPP word may follow.
pub(super) fn short(word: Word) -> Option<Instruction> {
    let (encoding, opcode) = match word.field(25, 6) {
        0x3f => ("VOP1", word.field(9, 8)),
        0x3e => ("VOPC", word.field(17, 8)),
        opcode => ("VOP2", opcode),
    };
    let mnemonic = word.mnemonic(encoding, opcode)?;
    let first = word.operand_or_literal(word.field(0, 9));
    let second = Operand::Vector(word.field(9, 8) as u16);
    let constant = Operand::Literal(word.field(32, 32));
    let sources = match mnemonic {
        "v_madmk_f32" | "v_madmk_f16" | "v_fmamk_f32" => [first, constant, second],
        "v_madak_f32" | "v_madak_f16" | "v_fmaak_f32" => [first, second, constant],
        _ if encoding == "VOP1" => [first, Operand::Absent, Operand::Absent],
        _ => [first, second, Operand::Scalar(VCC)],
    };
    let mut fields = plain(word.field(17, 8), sources);
    match word.field(0, 9) {
        SDWA => sdwa(word, encoding == "VOPC", &mut fields)?,
        DPP => dpp(word, &mut fields),
        _ => return finish(word, mnemonic, size_with(&sources), fields),
    }
    finish(word, mnemonic, 8, fields)
}

fn sdwa(word: Word, compares: bool, fields: &mut VectorFields) -> Option<()> {
    let part = |at: u32, signed: bool| match word.field(at, 3) as u8 {
        byte @ 0..=3 => Some(Part { shift: byte * 8, bits: 8, signed }),
        half @ 4..=5 => Some(Part { signed, ..Part::half(half == 5) }),
        6 => Some(Part::WHOLE),
        _ => None,
    };
    let source = |at, scalar: bool| operand(word.field(at, 8) + if scalar { 0 } else { 256 });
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

fn dpp(word: Word, fields: &mut VectorFields) {
    fields.sources[0] = Operand::Vector(word.field(32, 8) as u16);
    fields.neg = (word.field(52, 1) | word.field(54, 1) << 1) as u8;
    fields.abs = (word.field(53, 1) | word.field(55, 1) << 1) as u8;
    fields.form = Form::Dpp(Dpp {
        control: word.field(40, 9) as u16,
        zero_fill: word.bit(51),
        bank_mask: word.field(56, 4) as u8,
        row_mask: word.field(60, 4) as u8,
    });
}

/// VOP3, which also holds most instructions of the short encodings, and VOP3P.
pub(super) fn long(word: Word) -> Option<Instruction> {
    let opcode = word.field(16, 10);
    let mut fields = plain(word.field(0, 8), [32, 41, 50].map(|at| operand(word.field(at, 9))));
    let mnemonic = match opcode {
        0..256 => word.mnemonic("VOPC", opcode),
        256..320 => word.mnemonic("VOP2", opcode - 256),
        320..448 => word.mnemonic("VOP1", opcode - 320),
        448..896 => word.mnemonic("VOP3", opcode),
        _ => return packed(word, word.mnemonic("VOP3P", opcode - 896)?, fields),
    }?;
    if is_only_short(mnemonic) {
        return None;
    }
    fields.clamp = word.bit(15);
    fields.omod = word.field(59, 2) as u8;
    fields.neg = word.field(61, 3) as u8;
    if has_carry_out(mnemonic) {
        fields.mask_destination = word.field(8, 7) as u8;
    } else {
        fields.mask_destination = word.field(0, 7) as u8;
        fields.abs = word.field(8, 3) as u8;
        fields.op_sel = word.field(11, 4) as u8;
    }
    finish(word, mnemonic, 8, fields)
}

fn is_only_short(mnemonic: &str) -> bool {
    let with_constant = ["v_madmk", "v_madak", "v_fmamk", "v_fmaak"];
    let others = ["v_pk_fmac", "v_readfirstlane", "v_swap", "v_accvgpr_mov"];
    with_constant.iter().chain(&others).any(|family| mnemonic.starts_with(family))
}

fn has_carry_out(mnemonic: &str) -> bool {
    mnemonic.ends_with("_co_u32")
        || mnemonic.starts_with("v_div_scale")
        || matches!(mnemonic, "v_mad_u64_u32" | "v_mad_i64_i32")
}

fn packed(word: Word, mnemonic: &'static str, mut fields: VectorFields) -> Option<Instruction> {
    let small = |first, bits| word.field(first, bits) as u8;
    if mnemonic.starts_with("v_mfma") || mnemonic.starts_with("v_smfmac") {
        matrix(word, mnemonic, &mut fields);
    } else if !mnemonic.starts_with("v_accvgpr") {
        fields.clamp = word.bit(15);
        fields.neg = small(61, 3);
        fields.op_sel = small(11, 3);
        fields.form =
            Form::Packed { op_sel_hi: small(59, 2) | small(14, 1) << 2, neg_hi: small(8, 3) };
    }
    finish(word, mnemonic, 8, fields)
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
