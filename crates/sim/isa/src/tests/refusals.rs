//! What is not simulated stops the wave, and is named.

use super::rig::Rig;
use crate::Target::{Gfx90a, Gfx942};
use crate::{Outcome, Target};

const CLAMP_OVERFLOW: &str = "s_setreg_imm32_b32 hwreg(1, 23, 1), 1";

fn assert_refused(target: Target, source: &str, feature: &str) {
    let Outcome::Fault(fault) = Rig::on(target, source).run() else { panic!("{source} ran") };
    let last = source.rsplit("; ").next().unwrap().split(' ').next().unwrap();
    let name = if last == ".quad" { "v_" } else { last };
    let message = fault.kind.to_string();
    assert!(
        message.starts_with(&format!("cannot simulate {feature} in {name}")),
        "{source}: {message}"
    );
}

/// What LLVM will not assemble is given as bits.
#[test]
#[rustfmt::skip]
fn modifiers_that_an_instruction_does_not_have() {
    for (source, feature) in [
        (".quad 0x00020902d11f0808", "op_sel"),          // v_add_f16
        (".quad 0x041a0902d1cb4008", "op_sel"),          // v_fma_f32
        (".quad 0x20020902d1340008", "abs or neg"),      // v_add_u32
        (".quad 0x041a0902d1ff8008", "clamp"),           // v_add3_u32
        (".quad 0xff01010208100cfa", "this DPP control"), // v_fmac_f64 row_shl:1
        (".quad 0xff0101027e1004fa", "SDWA or DPP"),     // v_readfirstlane_b32
        (".quad 0x1c1a0902d3a84808", "op_sel"),          // v_dot4_i32_i8
        (".quad 0x3c1a0902d3a84008", "neg"),             // v_dot4_i32_i8
        ("v_pk_mul_lo_u16 v8, v2, v4 clamp", "clamp"),
        ("v_pack_b32_f16 v8, v2, v4 clamp", "clamp"),
        ("v_pk_mov_b32 v[8:9], v[2:3], v[4:5] neg_lo:[1,0]", "neg"),
        ("v_pk_add_f32 v[8:9], v[2:3], 1.0", "the high word of a constant"),
        ("v_mfma_f32_16x16x4f32 v[8:11], v2, v4, 0 cbsz:1", "cbsz or abid"),
        ("v_mfma_f32_4x4x1f32 v[8:11], v2, v4, 0 cbsz:1 abid:2", "cbsz or abid"),
        ("v_mfma_f64_4x4x4f64 v[8:9], v[2:3], v[4:5], 0 blgp:1", "blgp"),
    ] {
        assert_refused(Gfx90a, source, feature);
    }
    assert_refused(Gfx942, "v_mfma_f32_16x16x16_f16 v[8:11], v[2:3], v[4:5], 0 blgp:1", "blgp");
}

#[test]
#[rustfmt::skip]
fn registers_and_modes() {
    for (source, feature) in [
        ("s_getreg_b32 s8, hwreg(HW_REG_TRAPSTS)", "the record of exceptions"),
        ("s_getreg_b32 s8, hwreg(HW_REG_STATUS)", "this field of STATUS"),
        ("s_getreg_b32 s8, hwreg(HW_REG_GPR_ALLOC)", "this hardware register"),
        ("s_getreg_b32 s8, hwreg(20)", "this hardware register"),
        ("s_setreg_b32 hwreg(HW_REG_HW_ID), s2", "this hardware register"),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 12, 7), 4", "a mode that traps or skips"),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1", "a mode that traps or skips"),
        ("v_mov_b32 v8, ttmp7", "a trap handler's register"),
        ("s_sendmsg sendmsg(MSG_SAVEWAVE)", "this message"),
        ("s_set_gpr_idx_on 2, gpr_idx(DST); v_swap_b32 v8, v2", "register indexing"),
        ("s_set_gpr_idx_on 2, gpr_idx(DST); v_mfma_f32_4x4x1f32 v[8:11], v2, v4, 0", "register indexing"),
    ] {
        assert_refused(Gfx90a, source, feature);
    }
}

#[test]
fn a_matrix_product_under_the_clamping_mode_stops_only_if_it_overflows() {
    let floats = "v_mfma_f32_4x4x1f32 v[8:11], v2, v2, 0";
    let bytes = "v_mov_b32 v8, v2; v_mfma_i32_4x4x4i8 v[8:11], v2, v2, v[8:11]";
    for product in [floats, bytes] {
        let with = |value: u32| format!("{CLAMP_OVERFLOW}; v_mov_b32 v2, {value}; {product}");
        Rig::new(&with(0x4000_0000)).finish();
        let huge = if product == floats { 0x7f00_0000 } else { 0x7fff_ffff };
        assert_refused(Gfx90a, &with(huge), "the clamping of an overflow");
    }
}
