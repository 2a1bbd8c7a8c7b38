//! Modifiers, modes and vector instructions that C cannot ask for.

use super::rig::{UNTOUCHED, run_each};
use crate::Target;
use crate::float::Half;
use crate::host::FloatEnvironment;
use crate::lanes::join;

/// A program on `v[2:3]`, `v[4:5]` and `v[6:7]`; their values; and the result in `v[8:9]`, less any
/// untouched high word.
type Case = (&'static str, [u64; 3], u64);

const fn f(value: f32) -> u64 {
    value.to_bits() as u64
}

const fn d(value: f64) -> u64 {
    value.to_bits()
}

const fn pair(low: f32, high: f32) -> u64 {
    f(low) | f(high) << 32
}

const NAN: u64 = 0x7fc0_0000;

fn check(cases: &[Case]) {
    run_each(
        Target::Gfx90a,
        cases,
        |case| case.0,
        |case, wave| {
            let words = case.1.iter().flat_map(|&value| [value as u32, (value >> 32) as u32]);
            (2..).zip(words).for_each(|(register, word)| wave.vector_mut(register).fill(word));
        },
        |&(.., want), wave| {
            let [low, high] = [8, 9].map(|register| wave.vector(register)[63]);
            let got = join(low, if high == UNTOUCHED { 0 } else { high });
            if got == want { Ok(()) } else { Err(format!("{got:#x}, not {want:#x}")) }
        },
    );
}

#[test]
#[rustfmt::skip]
fn modifiers() {
    check(&[
        ("v_fma_f32 v8, -|v2|, |v4|, -v6", [f(2.0), f(-3.0), f(1.0)], f(-7.0)),
        ("v_add_f64 v[8:9], -v[2:3], |v[4:5]| clamp", [d(1.0), d(-3.0), 0], d(1.0)),
        ("v_max_f32 v8, v2, v2 clamp", [NAN, 0, 0], 0),
        ("s_setreg_imm32_b32 hwreg(1, 8, 1), 0; v_max_f32 v8, v2, v2 clamp", [NAN, 0, 0], NAN),
        ("v_add_f32 v8, v2, v2 mul:4", [f(1.0), 0, 0], f(2.0)),
        ("s_setreg_imm32_b32 hwreg(1, 0, 10), 0; v_add_f32 v8, v2, v2 mul:4", [f(1.0), 0, 0], f(8.0)),
        ("v_cmp_eq_u32 vcc, 0, 0; v_cndmask_b32 v8, v2, -v4, vcc", [0, 1, 0], 0x8000_0001),
        ("v_sub_u32 v8, v2, v4 clamp", [1, 2, 0], 0),
        ("v_mad_i32_i24 v8, v2, v2, v4 clamp", [0x80_0000, 1, 0], 0x7fff_ffff),
        ("v_add_f64 v[8:9], v[2:3], 0.5; v_fract_f64 v[8:9], 0x40040000", [0; 3], d(0.5)),
        // Old 16-bit instructions clear the high half; those with op_sel keep the other half.
        ("v_add_f16 v8, 1.0, v2", [0x7777_3c00, 0, 0], 0x4000),
        ("v_fma_f16 v8, v2, v2, v2 op_sel:[1,0,0,1]", [0x4000_3c00, 0, 0], 0x4200_dddd),
        ("v_mad_u16 v8, v2, v2, v2", [3, 0, 0], 0xdddd_000c),
        ("v_mad_legacy_u16 v8, v2, v2, v2", [3, 0, 0], 0xc),
        // v_mad_legacy_u16 v8, v2, v2, v2 with op_sel for the destination.
        (".quad 0x040a0502d1eb4008", [3, 0, 0], 0x000c_dddd),
        ("s_setreg_imm32_b32 hwreg(1, 0, 10), 0; v_mul_f32 v8, v2, v4 mul:2", [f(-1.0), 0, 0], 0),
        ("v_cvt_pkrtz_f16_f32 v8, v2, v4 clamp", [f(3.0), NAN, 0], 0x3c00),
        ("v_dot2_f32_f16 v8, 0, 0, v2 neg_hi:[0,0,1]", [f(-3.0), 0, 0], f(3.0)),
        // Constants take the type of a float operand.
        ("v_mov_b32 v8, 0; v_dot2c_f32_f16 v8, 2.0, v2", [0x3c00_4200, 0, 0], f(6.0)),
        ("v_cmp_class_f16 vcc, 1.0, v2; v_cndmask_b32 v8, 0, 1, vcc", [1 << 8, 0, 0], 1),
        ("v_cmp_class_f64 vcc, 0x7ff00000, v2; v_cndmask_b32 v8, 0, 1, vcc", [1 << 9, 0, 0], 1),
        ("v_pk_mov_b32 v[8:9], -1, 0 op_sel:[1,1]", [0; 3], 0xffff_ffff),
        ("v_pk_sub_u16 v8, v2, -2 op_sel:[0,1] op_sel_hi:[0,0]", [5, 0, 0], 0x0007_0006),
        ("v_add_u32_sdwa v8, sext(v2), v4 dst_sel:DWORD src0_sel:BYTE_1 src1_sel:WORD_1", [0xfe00, 0x8000_0000, 0], 0x7ffe),
        ("v_mov_b32_sdwa v8, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", [0x180, 0, 0], 0xffff_8000),
        ("v_mov_b32_sdwa v8, v2 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", [0x180, 0, 0], 0xdd80_dddd),
        ("v_mul_f16_sdwa v8, -v2, 2.0 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1", [0x3c00_0000, 0, 0], 0xc000_0000),
        ("v_pk_add_f16 v8, v2, 1.0 op_sel:[1,0] op_sel_hi:[0,0] neg_hi:[1,0]", [0x4000_4400, 0, 0], 0xc200_4200),
        ("v_pk_sub_i16 v8, v2, v4 clamp", [0x8000_0005, 0x0001_0007, 0], 0x8000_fffe),
        ("v_mov_b32 v8, v4; v_pk_fmac_f16 v8, v2, v2", [0x4000_4200, 0x3c00_3c00, 0], 0x4500_4900),
        ("v_pk_fma_f32 v[8:9], v[2:3], 2.0, v[4:5] op_sel:[1,0,0] op_sel_hi:[0,0,1] neg_lo:[0,0,1]", [pair(1.0, 2.0), pair(3.0, 4.0), 0], pair(1.0, 6.0)),
        ("v_pk_mov_b32 v[8:9], v[2:3], v[4:5] op_sel:[1,0]", [7 << 32, 9, 0], 9 << 32 | 7),
        ("v_fma_mixhi_f16 v8, |v2|, v4, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,1]", [0xc000_0000, f(1.5), 0], 0x4400_dddd),
    ]);
}

#[test]
#[rustfmt::skip]
fn denormal_and_rounding_modes() {
    const TINY: u64 = f(1e-20);
    check(&[
        ("v_add_f32 v8, v2, v2", [1, 0, 0], 2),
        ("s_setreg_imm32_b32 hwreg(1, 4, 2), 2; v_mul_f32 v8, v2, v4", [0x8000_0001, f(1e30), 0], 0x8000_0000),
        ("s_setreg_imm32_b32 hwreg(1, 4, 2), 1; v_mul_f32 v8, v2, v2", [TINY, 0, 0], 0),
        ("s_setreg_imm32_b32 hwreg(1, 6, 2), 0; v_add_f64 v[8:9], v[2:3], v[2:3]", [1, 0, 0], 0),
        ("s_setreg_imm32_b32 hwreg(1, 6, 2), 0; v_add_f16 v8, v2, v2", [1, 0, 0], 0),
        ("v_mad_f32 v8, v2, v2, 0", [TINY, 0, 0], 0),
        ("v_rcp_f32 v8, v2", [0x40_0000, 0, 0], f(f32::INFINITY)),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 1; v_add_f32 v8, 1.0, v2", [TINY, 0, 0], f(1.0) + 1),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 2; v_sub_f32 v8, -1.0, v2", [TINY, 0, 0], f(-1.0) + 1),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 3; v_cvt_f32_u32 v8, -1", [0; 3], f(4_294_967_040.0)),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 1; v_rndne_f32 v8, v2", [f(2.5), 0, 0], f(2.0)),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 1; v_add_f64 v[8:9], 1.0, v[2:3]", [1, 0, 0], d(1.0)),
        ("s_setreg_imm32_b32 hwreg(1, 2, 2), 1; v_add_f64 v[8:9], 1.0, v[2:3]", [1, 0, 0], d(1.0) + 1),
        ("s_setreg_imm32_b32 hwreg(1, 2, 2), 3; v_cvt_f16_f32 v8, v2", [f(-1e9), 0, 0], 0xfbff),
        ("s_setreg_imm32_b32 hwreg(1, 2, 2), 1; v_cvt_f16_f32 v8, v2", [TINY, 0, 0], 1),
        ("v_cvt_pkrtz_f16_f32 v8, v2, v4", [f(1.0009), f(1e9), 0], 0x7bff_3c00),
        ("s_setreg_imm32_b32 hwreg(1, 6, 2), 0; v_cvt_pkrtz_f16_f32 v8, v2, 1.0", [f(1e-6), 0, 0], 0x3c00_0000),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 3; v_cvt_pk_u8_f32 v8, v2, 0, 0", [f(1.75), 0, 0], 1),
        ("s_setreg_imm32_b32 hwreg(1, 0, 2), 1; v_dot2_f32_f16 v8, v2, v2, v4", [0x3c00, TINY, 0], f(1.0)),
        ("s_setreg_imm32_b32 hwreg(1, 4, 2), 0; v_cmp_class_f32 vcc, v2, v4; v_cndmask_b32 v8, 0, 1, vcc", [1, 1 << 7, 0], 1),
        ("s_setreg_imm32_b32 hwreg(1, 4, 2), 0; s_mov_b64 vcc, 0; v_div_fmas_f32 v8, v2, v4, 0", [1 << 22, f(4.0), 0], 2 << 23),
        // A product of f32 matrices flushes its factors by the mode, but never its sums.
        ("v_mfma_f32_4x4x1f32 v[4:7], v2, v3, 0; v_mov_b32 v8, v4", [f(4.0) << 32 | 1, 0, 0], 4),
        ("s_setreg_imm32_b32 hwreg(1, 4, 2), 0; v_mfma_f32_4x4x1f32 v[4:7], v2, v3, v[4:7]; v_mov_b32 v8, v4", [f(4.0) << 32 | 1, 7, 0], 7),
    ]);
}

#[test]
#[rustfmt::skip]
fn outside_ieee_mode_a_signalling_nan_loses_to_a_number() {
    check(&[
        ("s_setreg_imm32_b32 hwreg(1, 9, 1), 0; v_min_f32 v8, 1.0, v2; v_max3_f32 v9, v2, 1.0, 2.0", [0x7f80_0001, 0, 0], pair(1.0, 2.0)),
        ("s_setreg_imm32_b32 hwreg(1, 9, 1), 0; v_max_f64 v[8:9], v[2:3], 1.0", [0x7ff0 << 48 | 1, 0, 0], d(1.0)),
        ("s_setreg_imm32_b32 hwreg(1, 9, 1), 0; v_pk_max_f16 v8, v2, v4", [0x7c01_3c00, 0x4000_7c01, 0], 0x4000_3c00),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_overflow_of_halves_can_be_clamped() {
    const INFINITY: u64 = f(f32::INFINITY);
    check(&[
        ("v_cvt_f16_f32 v8, v2", [f(-1e9), 0, 0], 0xfc00),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_cvt_f16_f32 v8, v2; v_cvt_f16_f32 v9, v4", [f(-1e9), INFINITY, 0], 0x7c00_0000_fbff),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_pk_add_f16 v8, v2, v2", [0x7c00_7b00, 0, 0], 0x7c00_7bff),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_fma_mixhi_f16 v8, v2, v2, 0", [f(1e3), 0, 0], 0x7bff_dddd),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_mul_f32 v8, v2, v2", [f(1e30), 0, 0], INFINITY),
    ]);
}

#[test]
#[rustfmt::skip]
fn register_indexing_reaches_accumulators_and_single_lanes() {
    check(&[
        ("v_mov_b32 v8, 1.0; s_set_gpr_idx_on 2, gpr_idx(DST); v_fmac_f32 v6, v2, v2", [f(2.0), 0, f(9.0)], f(5.0)),
        ("s_set_gpr_idx_on 2, gpr_idx(SRC0,DST); v_readlane_b32 s2, v2, 1; v_writelane_b32 v6, s2, 63", [1, 2, 0], 2),
        ("s_set_gpr_idx_on 4, gpr_idx(SRC0); v_readfirstlane_b32 s2, v2; v_mov_b32 v8, s2", [1, 2, 3], 3),
    ]);
}

#[test]
#[rustfmt::skip]
fn operations() {
    check(&[
        ("v_min_f32 v8, 0, v2; v_max_f32 v9, v2, 0", [f(-0.0), 0, 0], f(-0.0)),
        ("v_min_f32 v8, 1.0, v2; v_min_f32 v9, 1.0, v4", [NAN, 0x7f80_0001, 0], (NAN + 1) << 32 | f(1.0)),
        ("v_med3_f32 v8, v2, 4.0, 2.0", [NAN, 0, 0], f(2.0)),
        ("v_mul_legacy_f32 v8, 0, v2", [NAN, 0, 0], 0),
        ("v_fract_f32 v8, v2", [f(-1e-20), 0, 0], f(1.0) - 1),
        ("v_sin_f32 v8, 0.5; v_cos_f32 v9, 0.5", [0; 3], pair(0.0, -1.0)),
        ("v_cvt_i32_f32 v8, v2; v_cvt_u32_f32 v9, v4", [f(-1e20), NAN, 0], 0x8000_0000),
        ("v_cvt_rpi_i32_f32 v8, v2; v_cvt_off_f32_i4 v9, 12", [f(-2.5), 0, 0], f(-0.25) << 32 | 0xffff_fffe),
        ("v_cvt_pknorm_i16_f32 v8, -2.0, 1.0", [0; 3], 0x7fff_8001),
        ("v_cvt_pk_u8_f32 v8, v2, 1, v4", [f(300.0), 0x1111_1111, 0], 0x1111_ff11),
        ("v_cubeid_f32 v8, 1.0, -4.0, 2.0; v_cubetc_f32 v9, 1.0, -4.0, 2.0", [0; 3], pair(3.0, -2.0)),
        ("v_madmk_f32 v8, v2, 10.0, v4; v_madak_f32 v9, v2, v4, 10.0", [f(2.0), f(3.0), 0], pair(23.0, 16.0)),
        ("v_trig_preop_f64 v[8:9], 1.0, 0", [0; 3], 0x3fe4_5f30_6dc9_c882),
        ("v_perm_b32 v8, v2, v4, v6", [0x8877_6655, 0x4433_2211, 0x0d0c_0b05], 0xff00_ff66),
        ("v_alignbyte_b32 v8, v2, v4, 1", [0x8877_6655, 0x4433_2211, 0], 0x5544_3322),
        ("v_bfe_i32 v8, v2, 28, 8; v_bfe_i32 v9, v2, 4, 0", [0x8000_0000, 0, 0], 0xffff_fff8),
        ("v_lerp_u8 v8, v2, v4, v6", [0xff01, 0xff02, 1], 0xff02),
        ("v_sad_u8 v8, v2, v4, 1; v_msad_u8 v9, v2, v4, 1", [0x0509, 0x0700, 0], 3 << 32 | 12),
        ("v_qsad_pk_u16_u8 v[8:9], v[2:3], v4, v[6:7]", [0x01_0000_0002, 0, 7 << 48], 0x8_0001_0001_0002),
        ("v_dot4_i32_i8 v8, v2, v4, 10; v_dot4_u32_u8 v9, v2, v4, 10", [0xff00_0002, 0x0300_0004, 0], 783 << 32 | 15),
        ("v_mov_b32 v8, 1; v_dot8c_i32_i4 v8, v2, v2", [0xf000_0083, 0, 0], 75),
        ("v_dot2_i32_i16 v8, v2, v2, 0 clamp", [0x8000_8000, 0, 0], 0x7fff_ffff),
        ("v_dot2_f32_f16 v8, v2, v4, 0.5 neg_hi:[1,0,0]", [0x4000_3c00, 0x4400_4200, 0], f(-4.5)),
        ("v_mad_u64_u32 v[8:9], s[8:9], -1, -1, v[2:3]; v_addc_co_u32 v9, vcc, 0, 0, s[8:9]", [u64::MAX, 0, 0], 1 << 32),
        ("v_accvgpr_write_b32 a2, v4; v_accvgpr_mov_b32 a255, a2; v_accvgpr_read_b32 v8, a255; v_mov_b32 v9, v2", [1, 2, 0], 1 << 32 | 2),
        ("v_swap_b32 v8, v2; v_not_b32 v9, v2", [5, 0, 0], 0x2222_2222_0000_0005),
        ("s_set_gpr_idx_on 2, gpr_idx(SRC0,DST); v_mov_b32 v6, v2; s_set_gpr_idx_off; v_mov_b32 v9, v2", [1, 2, 0], 1 << 32 | 2),
    ]);
}

#[test]
#[rustfmt::skip]
fn half_precision() {
    check(&[
        ("v_rcp_f16 v8, 4.0; v_rsq_f16 v9, 4.0", [0; 3], 0x3800_0000_3400),
        ("v_exp_f16 v8, 4.0; v_log_f16 v9, 0.5", [0; 3], 0xbc00_0000_4c00),
        ("v_sin_f16 v8, v2; v_cos_f16 v9, 0.5", [0x3400, 0, 0], 0xbc00_0000_3c00),
        ("v_ceil_f16 v8, v2; v_trunc_f16 v9, v2", [0x3e00, 0, 0], 0x3c00_0000_4000),
        ("v_fract_f16 v8, -v2; v_subrev_f16 v9, 0.5, v2", [0x3d00, 0, 0], 0x3a00_0000_3a00),
        ("v_frexp_mant_f16 v8, v2; v_frexp_exp_i16_f16 v9, v2", [3, 0, 0], 0xffea_0000_3a00),
        ("v_ldexp_f16 v8, 1.0, v2; v_cvt_u16_f16 v9, 4.0", [0xffe8, 0, 0], 0x4_0000_0001),
        ("v_cvt_norm_i16_f16 v8, -1.0; v_cvt_pknorm_u16_f16 v9, -1.0, 2.0", [0; 3], 0xffff_0000_0000_8001),
        ("v_min3_f16 v8, 1.0, -2.0, 4.0; v_med3_f16 v9, 1.0, -2.0, 4.0", [0; 3], 0xdddd_3c00_dddd_c000),
        ("v_pack_b32_f16 v8, -v2, v2 op_sel:[1,0,0]; v_pk_max_f16 v9, v2, 0", [0x3c00_c000, 0, 0], 0x3c00_0000_c000_bc00),
        // The square of 1 + 2^-10 has a last bit that only the fused form keeps.
        ("v_mad_legacy_f16 v8, v2, v2, v4; v_fma_legacy_f16 v9, v2, v2, v4", [0x3c01, 0xbc02, 0], 0x10 << 32),
        // The product is a tie, which the tiny addend decides.
        ("v_fma_legacy_f16 v8, v2, v4, v6", [0x5c03, 0x3e00, 1], 0x5e05),
    ]);
}

#[test]
#[rustfmt::skip]
fn uncommon_integer_operations() {
    check(&[
        ("v_xnor_b32 v8, 1, v2; v_xad_u32 v9, v2, 1, 10", [3, 0, 0], 0xc_ffff_fffd),
        ("v_bfm_b32 v8, 4, 8; v_mul_hi_u32_u24 v9, -1, -1", [0; 3], 0xffff_0000_0f00),
        ("v_min3_i32 v8, 1, -2, 3; v_max3_u32 v9, 1, -2, 3", [0; 3], 0xffff_fffe_ffff_fffe),
        ("v_mad_i32_i16 v8, v2, v2, 1 op_sel:[1,0,0,0]; v_subrev_u16 v9, 1, v2", [0xffff_0005, 0, 0], 0x4_ffff_fffc),
        ("v_pk_mad_i16 v8, v2, v2, v2 clamp; v_pk_mul_lo_u16 v9, v2, v2", [0x0101_fffd, 0, 0], 0x0201_0009_7fff_0006),
        ("v_cvt_pk_i16_i32 v8, v2, -5; v_cvt_pk_u16_u32 v9, v2, 5", [1 << 16, 0, 0], 0x5_ffff_fffb_7fff),
        ("v_sat_pk_u8_i16 v8, v2; v_sad_u16 v9, v2, 2, 1", [0x0100_ffff, 0, 0], 0x1_00fe_0000_ff00),
        ("v_sad_hi_u8 v8, 5, 2, 1; v_sad_u32 v9, 2, 5, 1", [0; 3], 0x4_0003_0001),
        ("v_dot8_u32_u4 v8, -1, -1, 0; v_dot2_u32_u16 v9, v2, v2, 0", [0x2_0003, 0, 0], 13 << 32 | 1800),
        ("v_cvt_f32_ubyte3 v8, v2; v_cvt_flr_i32_f32 v9, -0.5", [0x8100_0000, 0, 0], 0xffff_ffff << 32 | f(129.0)),
    ]);
}

#[test]
fn every_half_widens_to_its_f32() {
    for bits in 0..=u16::MAX {
        let (got, want) =
            (crate::float::widen_f16(bits.into()), half::f16::from_bits(bits).to_f32());
        assert!(got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()), "{bits:#x}");
    }
}

#[test]
fn every_half_survives_conversion_and_ties_go_to_even() {
    let _nearest = FloatEnvironment::enter(0);
    for bits in 0..0x7c00_u16 {
        let [value, next] = [bits, bits + 1].map(|bits| Half::from_bits(bits).0.min(65536.0));
        let tie = value.midpoint(next);
        assert_eq!(Half(-value).to_bits(), bits | 0x8000);
        assert_eq!(Half(tie).to_bits(), bits + bits % 2);
        assert_eq!(
            [tie.next_down(), tie.next_up()].map(|near| Half(near).to_bits()),
            [bits, bits + 1]
        );
    }
}
