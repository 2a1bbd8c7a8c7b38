//! Scalar instructions that compilers seldom emit, and SCC.

use super::rig::run_each;
use crate::Target;

/// A program on `s[2:3]` and `s[4:5]`; their values; then `s[8:9]`, which starts as 0, and SCC.
type Case = (&'static str, u64, u64, u64, bool);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("s_add_i32 s8, s2, s4", 0x7fff_ffff, 1, 0x8000_0000, true),
    ("s_add_u32 s8, s2, s4; s_addc_u32 s9, s3, s5", u64::MAX, 2, 1, true),
    ("s_sub_u32 s8, s2, s4; s_subb_u32 s9, s3, s5", 1 << 32, 1, 0xffff_ffff, false),
    ("s_absdiff_i32 s8, s2, s4", 0xffff_fffe, 5, 7, true),
    ("s_lshl4_add_u32 s8, s2, s4", 0x1000_0001, 1, 0x11, true),
    ("s_min_i32 s8, s2, s4", 0xffff_ffff, 1, 0xffff_ffff, true),
    ("s_max_i32 s8, s2, s4", 5, 5, 5, true),
    ("s_max_u32 s8, s2, s4", 5, 5, 5, true),
    ("s_min_u32 s8, s2, s4", 5, 5, 5, false),
    ("s_bfe_i32 s8, s2, 0x40004", 0xa0, 0, 0xffff_fffa, true),
    ("s_bfe_u32 s8, s2, 0x00004", 0xa0, 0, 0, false),
    ("s_bfe_i64 s[8:9], s[2:3], 0x200000", 0x8000_0000, 0, 0xffff_ffff_8000_0000, true),
    ("s_bfe_u64 s[8:9], s[2:3], 0x400004", u64::MAX, 0, u64::MAX >> 4, true),
    ("s_bfm_b64 s[8:9], 36, 4", 0, 0, 0xff_ffff_fff0, false),
    ("s_wqm_b64 s[8:9], s[2:3]", 0x1000_0000_0000_0402, 0, 0xf000_0000_0000_0f0f, true),
    ("s_quadmask_b32 s8, s2", 0x1000_0402, 0, 0x85, true),
    ("s_bitreplicate_b64_b32 s[8:9], s2", 0x8000_0005, 0, 0xc000_0000_0000_0033, false),
    ("s_flbit_i32 s8, s2; s_flbit_i32 s9, -1", 0xffff_0000, 0, 0xffff_ffff_0000_0010, false),
    ("s_ff0_i32_b64 s8, s[2:3]; s_ff1_i32_b32 s9, 0", 0xf_ffff_ffff, 0, 0xffff_ffff_0000_0024, false),
    ("s_bitset1_b64 s[8:9], 33; s_bitcmp1_b64 s[8:9], 33", 0, 0, 1 << 33, true),
    ("s_pack_lh_b32_b16 s8, s2, s4", 0x1111_2222, 0x3333_4444, 0x3333_2222, false),
    ("s_movk_i32 s8, 0x8000; s_mulk_i32 s8, -2; s_addk_i32 s8, -1", 0, 0, 0xffff, false),
    ("s_cmpk_eq_u32 s2, 0xffff; s_cmovk_i32 s8, 7", 0xffff, 0, 7, true),
    ("s_cmpk_eq_i32 s2, 0xffff; s_cmov_b32 s8, 7", 0xffff, 0, 0, false),
    ("s_nand_b32 s8, s2, s4; s_nor_b32 s9, s2, s4", 3, 5, 0xffff_fff8_ffff_fffe, true),
    ("s_orn2_b32 s8, s2, s4; s_xnor_b32 s9, s2, s4", 3, 5, 0xffff_fff9_ffff_fffb, true),
    ("s_sext_i32_i8 s8, s2; s_pack_hh_b32_b16 s9, s2, s4", 0x7_0080, 9 << 16, 0x9_0007_ffff_ff80, false),
    ("s_flbit_i32_i64 s8, s[2:3]; s_bcnt0_i32_b64 s9, s[2:3]", 6, 0, 62 << 32 | 61, true),
    ("s_mov_b64 exec, 3; s_orn1_saveexec_b64 s[6:7], s[2:3]; s_mov_b64 s[8:9], exec", 5, 0, !4, true),
    ("s_mov_b64 vcc, 0; s_cbranch_vccz 1; s_mov_b32 s8, 1; s_cmpk_lt_i32 s2, 0", 1 << 31, 0, 0, true),
    // A literal is extended by the operation's type; an inline constant has its precision.
    ("s_mov_b64 s[8:9], 0xfffffff0", 0, 0, 0xffff_fff0, false),
    ("s_ashr_i64 s[8:9], 0x80000000, 0", 0, 0, 0xffff_ffff_8000_0000, true),
    ("s_mov_b64 s[8:9], 1.0", 0, 0, 0x3ff0_0000_0000_0000, false),
    ("s_mov_b32 s8, 0.15915494", 0, 0, 0x3e22_f983, false),
    ("s_mov_b64 s[8:9], src_private_base", 0, 0, 2 << 48, false),
    ("s_andn2_saveexec_b64 s[8:9], s[2:3]; s_mov_b32 s9, execz", 5, 0, 0x1_ffff_ffff, false),
    ("s_andn1_wrexec_b64 s[8:9], s[2:3]", 5, 0, !5, true),
    ("s_mov_b32 m0, 2; s_movrels_b64 s[8:9], s[2:3]", 1, 9 << 32, 9 << 32, false),
    ("s_mov_b32 m0, 3; s_movreld_b32 s6, s2", 1, 0, 1 << 32, false),
    ("s_call_b64 s[6:7], 1; s_endpgm; s_mov_b32 s8, 1; s_setpc_b64 s[6:7]", 0, 0, 1, false),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 1, 2), 7; s_getreg_b32 s8, hwreg(HW_REG_MODE)", 0, 0, 0x3f6, false),
    ("s_mov_b64 vcc, 0; s_getreg_b32 s8, hwreg(HW_REG_STATUS, 9, 2)", 0, 0, 2, false),
    ("s_getreg_b32 s8, hwreg(HW_REG_SH_MEM_BASES, 16, 16)", 0, 0, 1, false),
    ("s_memtime s[8:9]", 0, 0, 0x1111_0000_2222, false),
    ("s_memrealtime s[8:9]", 0, 0, 0x3333_0000_4444, false),
    // The low two bits of a scalar address are dropped.
    ("s_load_dwordx2 s[8:9], s[0:1], s2 offset:4", 3, 0, 0x0b0a_0908_0706_0504, false),
    ("s_store_dword s2, s[0:1], 8; s_load_dwordx2 s[8:9], s[0:1], 4", 7, 0, 0x7_0706_0504, false),
    ("s_mov_b32 s8, 1; s_atomic_add s8, s[0:1], 0 glc; s_load_dword s9, s[0:1], 0", 0, 0, 0x0302_0101_0302_0100, false),
    ("s_mov_b32 s9, 1; s_buffer_load_dwordx2 s[8:9], s[0:3], 4", 8, 0, 0x0706_0504, false),
];

#[test]
fn results_and_conditions() {
    run_each(
        Target::Gfx90a,
        CASES,
        |case| case.0,
        |&(_, a, b, ..), wave| {
            [(2, a), (4, b), (8, 0)].into_iter().for_each(|(at, v)| wave.set_scalar_pair(at, v));
        },
        |&(.., value, scc), wave| {
            let got = (wave.scalar_pair(8), wave.scc);
            if got == (value, scc) { Ok(()) } else { Err(format!("{got:x?}")) }
        },
    );
}
