//! Every opcode of every encoding, with seeded random fields, as far as LLVM accepts them.

use std::fmt::Write;

use fastrand::Rng;

use super::llvm::{self, Line};
use super::{decoder, robustness};
use crate::Target;

/// Fixed bits; the opcode's first bit and count; masks of the other fields.
type Layout = (u64, u32, u64, &'static [u64]);

const fn bits(first: u32, count: u32) -> u64 {
    ((1 << count) - 1) << first
}

const LITERAL: u64 = bits(32, 32);
const VOP3: &[u64] = &[
    bits(0, 8),
    bits(8, 3),
    bits(11, 3),
    bits(14, 1),
    bits(15, 1),
    bits(32, 9),
    bits(41, 9),
    bits(50, 9),
    bits(59, 2),
    bits(61, 3),
];
// Selections stop at 5 or 6: LLVM crashes on the reserved 7.
const SDWA: &[u64] = &[
    bits(32, 8),
    5 << 40,
    1 << 44,
    7 << 45,
    5 << 48,
    7 << 51,
    1 << 55,
    6 << 56,
    7 << 59,
    1 << 63,
    bits(17, 8),
];
const DPP: &[u64] = &[bits(32, 8), bits(40, 9), 1 << 51, bits(52, 4), bits(56, 8), bits(17, 8)];
const MATRIX: &[u64] = &[bits(8, 3), bits(11, 4), 1 << 15, bits(51, 6), bits(59, 2), bits(61, 3)];
const MEMORY: &[u64] = &[
    bits(0, 12),
    1 << 12,
    1 << 13,
    1 << 14,
    1 << 15,
    1 << 16,
    1 << 17,
    1 << 25,
    bits(32, 8),
    bits(40, 8),
    bits(48, 5),
    1 << 55,
    bits(56, 8),
];
const IMAGE: &[u64] = &[
    bits(8, 4),
    1 << 8,
    bits(12, 3),
    1 << 15,
    1 << 16,
    1 << 25,
    bits(32, 8),
    bits(40, 8),
    bits(48, 4),
    bits(53, 4),
    1 << 63,
];
const DS: &[u64] =
    &[bits(0, 16), 1 << 16, 1 << 25, bits(32, 8), bits(40, 8), bits(48, 8), bits(56, 8)];
const SMEM: &[u64] =
    &[bits(0, 6), bits(6, 7), 1 << 14, 1 << 16, 1 << 17, bits(32, 21), bits(57, 7)];

const LAYOUTS: &[Layout] = &[
    (0x8000_0000, 23, 96, &[bits(0, 8), bits(8, 8), bits(16, 7), LITERAL]),
    (0xb000_0000, 23, 29, &[bits(0, 16), bits(16, 7), LITERAL]),
    (0xbe80_0000, 8, 256, &[bits(0, 8), bits(16, 7), LITERAL]),
    (0xbe80_00ff, 8, 64, &[bits(16, 7), LITERAL]),
    (0xbf00_0000, 16, 128, &[bits(0, 8), bits(8, 8), LITERAL]),
    (0xbf80_0000, 16, 128, &[bits(0, 16)]),
    (0xc000_0000, 18, 256, SMEM),
    (0x0000_0100, 25, 62, &[bits(0, 8), bits(9, 8), bits(17, 8), LITERAL]),
    (0x0000_00ff, 25, 62, &[bits(9, 8), bits(17, 8), LITERAL]),
    (0x0000_04f9, 25, 62, SDWA),
    (0x0000_04fa, 25, 62, DPP),
    (0x7e00_0000, 9, 256, &[bits(0, 7), 1 << 8, bits(17, 8)]),
    (0x7e00_00f9, 9, 96, SDWA),
    (0x7e00_00fa, 9, 96, DPP),
    (0x7c00_0100, 17, 256, &[bits(0, 8), bits(9, 8)]),
    (0x7c00_04f9, 17, 256, &[bits(32, 8), bits(40, 8), 5 << 48, 7 << 51, 6 << 56, 7 << 59]),
    (0xd000_0000, 16, 1024, VOP3),
    (0xd000_0000 | 1 << 40, 16, 1024, &[bits(0, 8), bits(32, 8), 1 << 49, 1 << 58]),
    (0xd380_4000 | 1 << 40 | 3 << 59, 16, 128, &[bits(0, 8), bits(32, 8), 1 << 49, 1 << 58]),
    (0xd380_0000 | 1 << 40 | 1 << 49 | 1 << 58, 16, 128, MATRIX),
    (0xd800_0000, 17, 256, DS),
    (0xdc00_0000, 18, 128, MEMORY),
    (0xdc00_0000 | 0x7f << 48, 18, 128, MEMORY),
    (0xe000_0000, 18, 128, MEMORY),
    (0xe800_0000, 15, 16, &[bits(0, 15), bits(32, 8), bits(40, 8), bits(53, 2)]),
    (0xf000_0000, 18, 128, IMAGE),
    // SOPK again, with MODE as the hardware register.
    (0xb000_0001, 23, 29, &[bits(6, 10), bits(16, 7), LITERAL]),
];

/// Tries per opcode. Most fail, since LLVM wants unused fields to be zero.
const TRIES: u64 = 24;

#[test]
fn gfx90a() {
    check(Target::Gfx90a);
}

#[test]
fn gfx942() {
    check(Target::Gfx942);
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
    let mut source = String::new();
    for &(fixed, shift, opcodes, fields) in LAYOUTS {
        for opcode in 0..opcodes {
            // First with no field, then with each one full, then at random.
            let single = [0].iter().chain(fields).copied();
            let mixed = (0..TRIES).map(|index| {
                let chosen = random.u64(..) | (random.u64(..) * (index % 2));
                let fields = fields.iter().enumerate().filter(|(at, _)| chosen >> at & 1 != 0);
                // Even register numbers half of the time, as pairs need them.
                let even = if index % 4 < 2 { !0x0101_0301_0003_0101 | 1 << 40 } else { u64::MAX };
                fields.fold(0, |all, (_, mask)| all | mask) & random.u64(..) & even
            });
            for operands in single.chain(mixed) {
                // The s_nop brings the disassembler back in step.
                writeln!(source, ".quad {};.long 0xbf800000", fixed | opcode << shift | operands)
                    .unwrap();
            }
        }
    }
    let mut lines = llvm::disassemble(&llvm::object(target, &source));
    // LLVM marks operands that it can print but the hardware does not allow.
    lines.retain(|line| line.address % 12 == 0 && !line.text.contains("/*"));
    // LLVM reads on past the flat offset's 12 bits, and not into a source that is never used.
    lines.retain(|line| match line.text.split(' ').next() {
        Some("s_getpc_b64" | "v_nop" | "v_clrexcp") => line.bits as u8 == 0,
        _ => !line.text.starts_with("flat_") || line.bits & 1 << 12 == 0,
    });
    lines
}
