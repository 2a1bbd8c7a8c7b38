//! Which modifiers an instruction may have. The encodings have room for more, whose effect AMD does
//! not define.

use super::kernel::Kernel;
use crate::Target;
use crate::execute::source::Type;
use crate::instruction::{Dpp, Form, Operand, Part, Pattern, VectorFields};

/// The DPP controls that broadcast one lane of each row.
const ROW_BROADCASTS: std::ops::Range<u16> = 0x150..0x160;

/// Names the first modifier that is present but not allowed.
pub(super) fn first_of<const N: usize>(
    faults: [(bool, &'static str); N],
) -> Result<(), &'static str> {
    faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1))
}

/// For an instruction that takes none.
pub(super) fn check_none(fields: &VectorFields) -> Result<(), &'static str> {
    first_of([
        (!matches!(fields.form, Form::Plain) || fields.dpp.is_some(), "SDWA or DPP"),
        (fields.abs | fields.neg != 0, "abs or neg"),
        (fields.op_sel != 0, "op_sel"),
        (fields.clamp, "clamp"),
    ])
}

/// For an instruction that is not packed.
pub(super) fn check(
    name: &str,
    kernel: &Kernel,
    fields: &VectorFields,
    target: Target,
) -> Result<(), &'static str> {
    let any_source = |bits: u8, wrong: fn(Type) -> bool| {
        let mut inputs = kernel.inputs.iter().take(3).enumerate();
        inputs.any(|(index, &kind)| bits >> index & 1 != 0 && kind.is_operand() && wrong(kind))
    };
    let signs_integer = any_source(fields.abs | fields.neg, |kind| !kind.is_float());
    let selects_in_whole = any_source(fields.op_sel, |kind| !kind.is_narrow())
        || (fields.op_sel >> 3 != 0 && !kernel.value.is_some_and(Type::is_narrow));
    let has_literal = fields.sources.iter().any(|source| matches!(source, Operand::Literal(_)));
    let reads_pairs = kernel.inputs.iter().any(|kind| kind.is_wide());
    let uses_pairs = reads_pairs || kernel.value.is_some_and(Type::is_wide);
    let moves_pairs = |dpp: Dpp| {
        !target.is_rdna()
            && matches!(dpp.pattern, Pattern::Control(it) if ROW_BROADCASTS.contains(&it))
    };
    first_of([
        (signs_integer && !name.starts_with("cndmask"), "abs or neg"),
        (
            selects_in_whole
                || (fields.op_sel != 0 && !target.is_rdna() && !has_op_sel(name, kernel)),
            "op_sel",
        ),
        (fields.clamp && !has_clamp(name, kernel), "clamp"),
        (fields.omod != 0 && packs_floats(name), "omod"),
        (
            matches!(fields.form, Form::Sdwa { .. })
                && !target.is_rdna()
                && (has_literal || reads_pairs),
            "SDWA",
        ),
        (
            fields.dpp.is_some_and(|dpp| has_literal || (uses_pairs && !moves_pairs(dpp))),
            "this DPP control",
        ),
    ])
}

/// On RDNA a 16-bit operand is either half of a register, and a result leaves the other half alone.
/// This says all that in terms of `op_sel`.
pub(super) fn use_register_halves(name: &str, kernel: &mut Kernel, fields: &mut VectorFields) {
    const HIGH_HALF: u16 = 0x80;
    if matches!(name, "cvt_f32_fp8" | "cvt_f32_bf8") {
        // Here two bits choose a byte, and the first counts most.
        let byte = Part { shift: 8 * (fields.op_sel.reverse_bits() >> 6), bits: 8, signed: false };
        fields.op_sel &= !0b11;
        fields.form = Form::Sdwa { sources: [byte; 2], destination: Part::WHOLE, preserve: false };
    }
    let mut op_sel = fields.op_sel;
    let mut split = |register: &mut u16, bit: usize| {
        if fields.numbers_halves && *register & HIGH_HALF != 0 {
            (*register, op_sel) = (*register & !HIGH_HALF, op_sel | 1 << bit);
        }
    };
    for (index, (source, kind)) in fields.sources.iter_mut().zip(kernel.inputs).enumerate() {
        if let (Operand::Vector(register), true) = (source, kind.is_narrow()) {
            split(register, index);
        }
    }
    if kernel.value.is_some_and(Type::is_narrow) {
        split(&mut fields.destination, 3);
        kernel.quirks.merged_bits.get_or_insert(16);
        if kernel.quirks.accumulates {
            op_sel = op_sel & !0b100 | op_sel >> 1 & 0b100;
        }
    }
    fields.op_sel = op_sel;
}

/// Of gfx9's 16-bit instructions, those that have no one-word encoding.
fn has_op_sel(name: &str, kernel: &Kernel) -> bool {
    let others = ["mad_", "fma_legacy", "div_fixup_legacy", "pack_", "cvt_pknorm"];
    kernel.quirks.merged_bits.is_some() || others.iter().any(|family| name.starts_with(family))
}

/// A result of floats that its type does not show.
fn packs_floats(name: &str) -> bool {
    let converts = name.starts_with("cvt_pk") || name.starts_with("cvt_sr");
    name == "pack_b32_f16" || (converts && ["rtz", "fp8", "bf8"].iter().any(|it| name.contains(it)))
}

/// Whether `clamp` is carried out, or can change nothing.
pub(super) fn has_clamp(name: &str, kernel: &Kernel) -> bool {
    let family = name.split('_').next().unwrap_or(name);
    match family {
        _ if kernel.value.is_none_or(Type::is_float) => true,
        "add" => name != "add_lshl_u32",
        "mul" => name.ends_with("24"),
        "cvt" => name == "cvt_pkrtz_f16_f32" || !packs_floats(name),
        "addc" | "mad" | "frexp" => true,
        _ => {
            let stems = ["sub", "min", "max", "med", "dot", "sad"];
            stems.iter().any(|stem| family.contains(stem))
        }
    }
}
