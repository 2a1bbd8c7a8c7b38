//! The fields of each family's formats, which the sweep fills at random.

use crate::Family;

/// Fixed bits; the opcode's first bit and count; masks of the other fields.
pub type Layout = (u128, u32, u128, &'static [u128]);

const fn bits(first: u32, count: u32) -> u128 {
    ((1 << count) - 1) << first
}

const LITERAL: u128 = bits(32, 32);
const VOP3: &[u128] = &[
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
const SDWA: &[u128] = &[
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
const DPP: &[u128] = &[bits(32, 8), bits(40, 9), 1 << 51, bits(52, 4), bits(56, 8), bits(17, 8)];
const MATRIX: &[u128] = &[bits(8, 3), bits(11, 4), 1 << 15, bits(51, 6), bits(59, 2), bits(61, 3)];
const MEMORY: &[u128] = &[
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
const IMAGE: &[u128] = &[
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
const DS: &[u128] =
    &[bits(0, 16), 1 << 16, 1 << 25, bits(32, 8), bits(40, 8), bits(48, 8), bits(56, 8)];
const SMEM: &[u128] =
    &[bits(0, 6), bits(6, 7), 1 << 14, 1 << 16, 1 << 17, bits(32, 21), bits(57, 7)];

const SCALAR: &[Layout] = &[
    (0x8000_0000, 23, 96, &[bits(0, 8), bits(8, 8), bits(16, 7), LITERAL]),
    (0xb000_0000, 23, 29, &[bits(0, 16), bits(16, 7), LITERAL]),
    (0xbe80_0000, 8, 256, &[bits(0, 8), bits(16, 7), LITERAL]),
    (0xbe80_00ff, 8, 64, &[bits(16, 7), LITERAL]),
    (0xbf00_0000, 16, 128, &[bits(0, 8), bits(8, 8), LITERAL]),
    (0xbf80_0000, 16, 128, &[bits(0, 16)]),
    // SOPK again, with MODE as the hardware register.
    (0xb000_0001, 23, 29, &[bits(6, 10), bits(16, 7), LITERAL]),
];

const GFX9: &[Layout] = &[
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
];

const SOURCES: u128 = 1 << 40 | 1 << 49 | 1 << 58;
const LONG: &[u128] = &[
    bits(0, 7),
    bits(8, 3),
    bits(11, 4),
    1 << 15,
    bits(32, 8),
    bits(59, 2),
    bits(61, 3),
    bits(64, 32),
];
const LONG_DPP: &[u128] =
    &[bits(0, 8), 1 << 49, 1 << 58, bits(64, 8), bits(72, 9), bits(82, 2), bits(88, 8)];
const SHORT_DPP: &[u128] =
    &[bits(32, 7), bits(40, 9), bits(50, 2), bits(52, 4), bits(56, 8), bits(17, 7)];

#[rustfmt::skip]
const RDNA: &[Layout] = &[
    (0x0000_0100, 25, 62, &[bits(0, 8), bits(9, 8), bits(17, 8), LITERAL]),
    (0x0000_00ff, 25, 62, &[bits(9, 8), bits(17, 8), LITERAL]),
    (0x0000_04fa, 25, 62, SHORT_DPP),
    (0x0000_04e9, 25, 62, &[bits(32, 7), bits(40, 24)]),
    (0x7e00_0000, 9, 128, &[bits(0, 7), 1 << 8, bits(17, 8)]),
    (0x7e00_00fa, 9, 128, SHORT_DPP),
    (0x7c00_0100, 17, 256, &[bits(0, 8), bits(9, 8)]),
    (0xd400_0000, 16, 1024, VOP3),
    (0xd400_0000 | 1 << 40, 16, 1024, &[bits(0, 8), bits(32, 8), 1 << 49, 1 << 58]),
    (0xd400_0000 | 255 << 41, 16, 1024, LONG),
    (0xd400_0000 | 250 << 32, 16, 1024, LONG_DPP),
    (0xd480_007e | 1 << 40 | 1 << 49, 16, 128, &[bits(32, 8)]),
    (0xcc00_0000, 16, 128, VOP3),
    (0xcc00_4000 | 1 << 40 | 3 << 59, 16, 128, &[bits(0, 8), bits(32, 8), 1 << 49, 1 << 58]),
    (0xcc00_4000 | SOURCES | 3 << 59, 16, 128, &[bits(0, 7), bits(8, 3), bits(11, 3), bits(61, 3)]),
    (0xcc00_4000 | 250 << 32 | 3 << 59, 16, 64, LONG_DPP),
    (0xc800_0100 | 1 << 40, 17, 512, &[bits(0, 8), bits(9, 8), bits(32, 8), bits(41, 8), bits(49, 15), bits(64, 32)]),
    (0xd800_0000, 18, 256, &[bits(0, 16), 1 << 17, bits(32, 8), bits(40, 8), bits(48, 8), bits(56, 8)]),
];

#[rustfmt::skip]
const MEMORY_11: &[u128] = &[
    bits(0, 12), 1 << 12, 1 << 13, 1 << 14, bits(32, 8), bits(40, 8), bits(48, 5), 1 << 54, 1 << 55, bits(56, 7),
];
#[rustfmt::skip]
const IMAGE_11: &[u128] = &[
    1, bits(2, 3), 1 << 7, bits(8, 4), 1 << 8, 1 << 14, 1 << 16, 1 << 17, bits(32, 7), bits(40, 7), bits(48, 4),
    bits(58, 4), bits(64, 32),
];

#[rustfmt::skip]
const GFX11: &[Layout] = &[
    (0xf400_0000, 18, 64, &[bits(0, 6), bits(6, 7), 1 << 14, bits(32, 21), bits(57, 7)]),
    (0xdc00_0000 | 124 << 48, 18, 128, MEMORY_11),
    (0xdc01_0000, 18, 128, MEMORY_11),
    (0xdc02_0000, 18, 128, MEMORY_11),
    (0xdc02_0000 | 124 << 48, 18, 128, MEMORY_11),
    (0xe000_0000, 18, 128, MEMORY_11),
    (0xe800_0000, 15, 16, &[bits(0, 15), bits(19, 6), bits(32, 8), bits(40, 8), bits(54, 2)]),
    (0xf000_0000, 18, 256, IMAGE_11),
    (0xf000_0f80, 18, 32, &[1 << 15]),
];

#[rustfmt::skip]
const MEMORY_12: &[u128] = &[
    bits(0, 6), bits(32, 8), 1 << 49, bits(50, 2), 1 << 52, bits(55, 8), bits(64, 8), bits(72, 24),
];
#[rustfmt::skip]
const IMAGE_12: &[u128] = &[
    bits(0, 3), 1 << 5, 1 << 6, 1 << 13, bits(22, 4), 1 << 22, bits(32, 7), bits(43, 4), bits(50, 2), 1 << 52,
    bits(57, 4), bits(64, 32),
];

#[rustfmt::skip]
const GFX12: &[Layout] = &[
    // SOP1 again, naming the workgroup's barrier.
    (0xbe80_00c1, 8, 128, &[]),
    (0xf400_0000, 13, 64, &[bits(0, 6), bits(6, 7), bits(21, 2), bits(32, 24), bits(57, 7)]),
    (0xec00_007c, 14, 128, MEMORY_12),
    (0xed00_0000, 14, 128, MEMORY_12),
    (0xee00_0000, 14, 128, MEMORY_12),
    (0xee00_007c, 14, 128, MEMORY_12),
    (0xc400_0000 | 1 << 55, 14, 256, &[bits(0, 6), bits(32, 8), bits(43, 4), bits(50, 2), 1 << 52, bits(62, 2), bits(64, 8), bits(72, 23)]),
    (0xd000_0000, 14, 160, IMAGE_12),
    (0xd3c0_0000, 14, 160, &[1 << 4]),
    (0xe400_0000, 14, 160, IMAGE_12),
];

pub fn of(family: Family) -> Vec<Layout> {
    match family {
        Family::Gfx9 => [SCALAR, GFX9].concat(),
        Family::Gfx11 => [SCALAR, RDNA, GFX11].concat(),
        Family::Gfx12 => [SCALAR, RDNA, GFX12].concat(),
    }
}
