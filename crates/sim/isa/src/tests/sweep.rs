//! Every opcode of every encoding, with seeded random fields, as far as LLVM accepts them.

use fastrand::Rng;

use super::llvm::{self, Line};
use super::{decoder, formats, robustness};
use crate::{Family, Target};

/// Tries per opcode. Most fail, since LLVM wants unused fields to be zero.
const TRIES: u128 = 24;

#[test]
fn gfx90a() {
    check(Target::Gfx90a);
}

#[test]
fn gfx942() {
    check(Target::Gfx942);
}

#[test]
fn gfx1100() {
    check(Target::Gfx1100);
}

#[test]
fn gfx1151() {
    check(Target::Gfx1151);
}

#[test]
fn gfx1201() {
    check(Target::Gfx1201);
}

/// All checks share one test, since making the sweep takes longer than they do.
fn check(target: Target) {
    let lines = sweep(target);
    decoder::every_opcode_decodes_as_in_llvm(target, &lines);
    decoder::the_table_has_no_name_that_llvm_lacks(target, &lines);
    decoder::the_manual_lists_exactly_the_opcodes_that_are_not_executed(target, &lines);
    robustness::arbitrary_bits_run_or_fault(target, &lines);
    robustness::baseline_and_vector_loops_agree(target, &lines);
}

fn sweep(target: Target) -> Vec<Line> {
    let mut random = Rng::with_seed(1);
    let mut encodings = Vec::new();
    for (fixed, shift, opcodes, fields) in formats::of(target.family()) {
        for opcode in 0..opcodes {
            // First with no field, then with each one full, then at random.
            let single = [0].iter().chain(fields).copied();
            let mixed = (0..TRIES).map(|index| {
                let chosen = random.u128(..) | (random.u128(..) * (index % 2));
                let fields = fields.iter().enumerate().filter(|(at, _)| chosen >> at & 1 != 0);
                // Even register numbers half of the time, as pairs need them.
                let even = if index % 4 < 2 { !0x0101_0301_0003_0101 | 1 << 40 } else { u128::MAX };
                fields.fold(0, |all, (_, mask)| all | mask) & random.u128(..) & even
            });
            encodings
                .extend(single.chain(mixed).map(|operands| fixed | opcode << shift | operands));
        }
    }
    let mut lines = llvm::disassemble(&llvm::object(target, &llvm::in_slots(encodings)));
    // LLVM marks operands that it can print but the hardware does not allow.
    lines.retain(|line| line.address % llvm::SLOT == 0 && !line.text.contains("/*"));
    // A literal would have to share its word with DPP.
    let has_literal = |line: &Line| [41, 50].iter().any(|at| line.bits >> at & 0x1ff == 255);
    lines.retain(|line| !(line.text.contains("_e64_dpp") && has_literal(line)));
    // LLVM reads on past the flat offset's 12 bits, and not into a source that is never used.
    lines.retain(|line| match line.text.split(' ').next() {
        Some("s_getpc_b64" | "v_nop" | "v_clrexcp" | "v_pipeflush") => line.bits as u8 == 0,
        _ => {
            !line.text.starts_with("flat_")
                || target.family() == Family::Gfx12
                || line.bits & 1 << 12 == 0
        }
    });
    lines
}
