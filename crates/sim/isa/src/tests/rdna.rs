//! What RDNA adds or changes.

use super::rig::{DATA, PerLane, Recorder, Rig, UNTOUCHED, check_lanes_on};
use crate::CacheOperation::{
    InvalidateDieL2, InvalidateL2, InvalidateVectorL1, InvalidateWorkgroup, WriteBackL2,
};
use crate::Target::{Gfx1100, Gfx1151, Gfx1201};
use crate::{Outcome, Placement, Target, Width};

fn on_both(cases: &[PerLane]) {
    check_lanes_on(Gfx1100, cases);
    check_lanes_on(Gfx1201, cases);
}

fn in_wave64(target: Target, source: &str) -> Rig {
    let mut rig = Rig::on(target, source);
    rig.set_width(Width::Wave64);
    rig
}

#[test]
#[rustfmt::skip]
fn a_wave_of_32_has_masks_of_one_register() {
    on_both(&[
        ("s_mov_b32 vcc_hi, 77; v_cmp_lt_u32 vcc_lo, 3, v0; v_mov_b32 v8, vcc_hi", |_| 77),
        ("v_cmp_lt_u32 s2, 3, v0; v_mov_b32 v8, s3", |_| UNTOUCHED),
        ("s_mov_b32 vcc_hi, 1; s_mov_b32 vcc_lo, 0; v_mov_b32 v8, 1; s_cbranch_vccz 1; v_mov_b32 v8, 2", |_| 1),
        ("s_mov_b32 exec_hi, -1; s_mov_b32 exec_lo, 0; s_cbranch_execz 1; s_trap 2; s_mov_b32 exec_lo, -1", |_| UNTOUCHED),
        ("s_and_not1_saveexec_b32 s2, -1; s_or_saveexec_b32 s3, 6; v_mov_b32 v8, s2", |lane| if matches!(lane, 1 | 2) { !0 } else { UNTOUCHED }),
        ("s_mov_b32 vcc_lo, 9; v_cmpx_gt_u32 5, v0; v_mov_b32 v8, vcc_lo", |lane| if lane < 5 { 9 } else { UNTOUCHED }),
        ("v_readlane_b32 s2, v0, 37; v_mov_b32 v8, s2", |_| 5),
        ("v_lshl_add_u32 v1, v0, 2, 132; ds_bpermute_b32 v8, v1, v0", |lane| (lane + 1) % 32),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_null_register_and_literals() {
    on_both(&[
        ("s_mov_b32 m0, 4; s_mov_b64 null, -1; v_add_nc_u32_e64 v8, null, m0", |_| 4),
        ("v_add_co_u32 v8, null, v0, -1", |lane| lane.wrapping_sub(1)),
        ("s_mov_b32 s102, 1; s_mov_b32 s103, 2; scratch_store_b32 off, v0, off offset:8; scratch_load_b32 v8, off, off offset:8", |lane| lane),
        ("v_mad_u32_u24 v8, v0, 1000, 1000", |lane| 1000 * lane + 1000),
        ("s_mov_b32 m0, 3; v_movreld_b32 v2, v0; v_movrels_b32 v8, v2", |lane| lane),
        ("s_mov_b32 m0, 0x60001; v_mov_b32 v3, 9; v_movrelsd_2_b32 v2, v2", |_| 9),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_dual_instruction_reads_before_it_writes() {
    on_both(&[
        ("v_mov_b32 v8, 5; v_dual_mov_b32 v8, 1 :: v_dual_mov_b32 v3, v8; v_mov_b32 v8, v3", |_| 5),
        ("v_mov_b32 v3, 5; v_dual_mov_b32 v8, v3 :: v_dual_mov_b32 v3, v0", |_| 5),
        ("v_mov_b32 v8, 5; v_mov_b32 v3, v0; v_dual_mov_b32 v8, v3 :: v_dual_add_nc_u32 v3, 1, v8; v_lshl_or_b32 v8, v8, 8, v3", |lane| lane << 8 | 6),
        ("v_mov_b32 v2, 2.0; v_mov_b32 v3, 1.0; v_dual_fmamk_f32 v8, 4.0, 0x41000000, v3 :: v_dual_mov_b32 v1, 0x41000000", |_| 33f32.to_bits()),
    ]);
    let outcome = in_wave64(Gfx1100, "v_dual_mov_b32 v8, v0 :: v_dual_mov_b32 v3, v1").run();
    assert!(matches!(outcome, Outcome::Fault(fault) if fault.to_string().contains("a wave of 64 lanes")));
}

#[test]
#[rustfmt::skip]
fn a_16_bit_operand_is_either_half_of_a_register() {
    on_both(&[
        ("v_mov_b32 v1, 0x40003c00; v_add_f16 v8, v1, v1", |_| 0xdddd_4000),
        ("v_mov_b32 v1, 0x40003c00; .long 0x65110301", |_| 0x4200_dddd), // v_add_f16 v8.h, v1.l, v1.h
        ("v_mov_b32 v1, 0x40003c00; .long 0x7e101781", |_| 2f32.to_bits()), // v_cvt_f32_f16 v8, v1.h
        ("v_mov_b32 v8, 0x3c004400; .long 0x6d101108", |_| 0x4c40_4400), // v_fmac_f16 v8.h, v8.l, v8.l
        ("v_mov_b32 v1, 0x70001; v_add_nc_u16 v8, v1, v0 op_sel:[1,0,1]", |lane| (7 + lane) << 16 | 0xdddd),
        ("v_mov_b32 v8, 0x10002; .long 0x7f10cd08", |_| 0x2_0001), // v_swap_b16 v8.h, v8.l
        ("global_load_d16_hi_u8 v8, v0, s[0:1]", |lane| lane << 16 | 0xdddd),
    ]);
}

#[test]
#[rustfmt::skip]
fn lanes_move_within_and_between_rows() {
    on_both(&[
        ("v_mov_b32 v8, v0 row_xmask:5", |lane| lane ^ 5),
        ("v_mov_b32 v8, v0 row_share:3", |lane| lane & 16 | 3),
        ("v_mov_b32 v8, v0 dpp8:[7,6,5,4,3,2,1,1]", |lane| lane & !7 | (7 - lane % 8).max(1)),
        ("v_mad_u32_u24 v8, v0, v0, v0 row_xmask:1", |lane| (lane ^ 1) * lane + lane),
        ("v_mov_b32 v1, 1; v_lshlrev_b32 v8, v0, v1 row_xmask:1", |lane| 1 << (lane ^ 1)),
        ("s_mov_b32 exec_lo, 1; v_mov_b32 v8, v0 row_xmask:5", |_| UNTOUCHED),
        ("s_mov_b32 exec_lo, 1; v_mov_b32 v8, v0 row_xmask:5 fi:1", |lane| if lane == 0 { 5 } else { UNTOUCHED }),
        ("s_mov_b32 s2, 0x76543210; s_mov_b32 s3, 0xfedcba98; v_permlanex16_b32 v8, v0, s2, s3", |lane| lane ^ 16),
        ("v_permlane16_b32 v8, v0, 2, -1", |lane| lane & 16 | [2, 0, 0, 0, 0, 0, 0, 0].get(lane as usize % 16).unwrap_or(&15)),
        ("s_mov_b32 exec_lo, 3; v_permlane16_b32 v8, v0, 0x51, 0", |lane| if lane == 0 { 1 } else { UNTOUCHED }),
        ("s_mov_b32 exec_lo, 3; v_permlane16_b32 v8, v0, 0x51, 0 op_sel:[0,1]", |lane| *[1, 0].get(lane as usize).unwrap_or(&UNTOUCHED)),
        ("s_mov_b32 exec_lo, 3; v_permlane16_b32 v8, v0, 0x51, 0 op_sel:[1,0]", |lane| *[1, 5].get(lane as usize).unwrap_or(&UNTOUCHED)),
        ("v_permlane64_b32 v8, v0", |_| UNTOUCHED),
    ]);
    check_lanes_on(Gfx1201, &[("v_not_b32 v1, v0; v_permlanex16_var_b32 v8, v0, v1", |lane| lane ^ 31)]);
}

#[test]
fn the_halves_of_a_wave_of_64_meet_in_the_crossbar_only_on_gfx12() {
    for (target, reached) in [(Gfx1100, 1), (Gfx1201, 33)] {
        let source = "v_mov_b32 v1, 132; ds_bpermute_b32 v8, v1, v0; v_permlane64_b32 v9, v0";
        let mut rig = in_wave64(target, source).finish();
        assert_eq!([rig.wave().vector(8)[0], rig.wave().vector(9)[2]], [reached, 34], "{target}");
    }
}

#[test]
#[rustfmt::skip]
fn arithmetic_that_gfx9_lacks() {
    on_both(&[
        ("v_mov_b32 v1, 0xff02; v_dot4_i32_iu8 v8, v1, v1, v0 neg_lo:[1,0,0]", |lane| lane.wrapping_sub(251)),
        ("v_mov_b32 v1, 0xf; v_dot8_i32_iu4 v8, v1, v1, 0 neg_lo:[1,1,0]", |_| 1),
        ("v_mov_b32 v1, 0x40404000; v_dot2_f32_bf16 v8, v1, v1, 1.0", |_| 14f32.to_bits()),
        ("v_mov_b32 v1, 0x42004000; v_dot2_f16_f16 v8, v1, v1, 1.0", |_| 0xdddd_4b00),
        ("v_minmax_i32 v8, v0, 9, 4", |lane| lane.clamp(4, 9)),
        ("v_cvt_f32_u32 v1, v0; v_maxmin_f32 v1, v1, 2.0, 4.0; v_cvt_u32_f32 v8, v1", |lane| lane.clamp(2, 4)),
        ("v_fma_dx9_zero_f32 v8, 0, 0x7f800000, 2.0", |_| 2f32.to_bits()),
        ("v_cvt_pk_i16_f32 v8, -4.0, 0x4f000000", |_| 0x7fff_fffc),
        ("s_denorm_mode 0; v_mov_b32 v1, 1; v_add_f32 v8, v1, v1", |_| 0),
    ]);
    for target in [Gfx1151, Gfx1201] {
        check_lanes_on(target, &[
            ("s_mov_b32 s2, 2.0; s_fmac_f32 s2, s2, 4.0; s_fmamk_f32 s2, s2, 0x40400000, 1.0; v_mov_b32 v8, s2", |_| 31f32.to_bits()),
            ("s_cvt_hi_f32_f16 s2, 0x44000000; s_cvt_f16_f32 s2, s2; v_mov_b32 v8, s2", |_| 0x4400),
            ("s_mov_b32 exec_lo, 0; s_cmp_nge_f32 0x7fc00000, 0; s_cselect_b32 exec_lo, -1, 0; v_mov_b32 v8, 1", |_| 1),
        ]);
    }
    check_lanes_on(Gfx1201, &[
        ("v_max_num_f32_e64 v8, 0x7f800001, 2.0", |_| 2f32.to_bits()),
        ("v_maximum_f32 v8, 0x7f800001, 2.0", |_| 0x7fc0_0001),
        ("v_add_f32_e64 v8, 0x7fc00000, 0 clamp", |_| 0),
        ("v_s_sqrt_f32 s2, 4.0; v_mov_b32 v8, s2", |_| 2f32.to_bits()),
        ("s_mov_b64 s[2:3], -1; s_mul_u64 s[2:3], s[2:3], 3; s_add_nc_u64 s[2:3], s[2:3], 4; v_mov_b32 v8, s3", |_| 0),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_8_bit_floats_of_gfx12_are_the_open_ones() {
    check_lanes_on(Gfx1201, &[
        ("v_mov_b32 v1, 0x7e00; v_cvt_f32_fp8_e64 v8, v1 byte_sel:1", |_| 448f32.to_bits()),
        ("v_mov_b32 v1, 0x800000; v_cvt_f32_fp8_e64 v8, v1 byte_sel:2", |_| (-0f32).to_bits()),
        ("v_cvt_f32_bf8 v8, 0xfc", |_| f32::NEG_INFINITY.to_bits()),
        ("v_cvt_pk_fp8_f32 v8, 1.0, 0x43fa0000 op_sel:[0,0,1]", |_| 0x7f38_dddd),
        ("v_cvt_pk_bf8_f32 v8, -1.0, 0x48000000", |_| 0xdddd_7cbc),
        ("v_mov_b32 v1, 0x4038; v_mov_b32 v2, 0x4440; v_dot4_f32_fp8_bf8 v8, v1, v2, 1.0", |_| 11f32.to_bits()),
    ]);
}

#[test]
#[rustfmt::skip]
fn memory() {
    on_both(&[
        ("global_load_addtid_b32 v8, s[0:1] offset:4; v_and_b32 v8, 0xff, v8", |lane| 4 * lane + 4),
        ("v_mov_b32 v1, 0; v_mov_b32 v2, 7; ds_store_b32 v1, v1; ds_cmpstore_b32 v1, v2, v1; ds_load_b32 v8, v1", |_| 7),
        ("v_lshlrev_b32 v1, 3, v0; ds_store_2addr_b32 v1, v0, v1 offset1:1; ds_load_b32 v8, v1 offset:4", |lane| 8 * lane),
        // Range checks by bytes, by nothing, by records, and by records and the stride.
        ("s_mov_b32 s2, 5; s_mov_b32 s3, 0x31004000; buffer_load_u8 v8, v0, s[0:3], null offen", |lane| if lane < 5 { lane } else { 0 }),
        ("s_mov_b32 s2, 5; s_mov_b32 s3, 0x21004000; buffer_load_u8 v8, v0, s[0:3], null offen", |lane| lane),
        ("s_bitset1_b32 s1, 17; s_mov_b32 s2, 5; s_mov_b32 s3, 0x11004000; buffer_load_u8 v8, v0, s[0:3], null idxen offset:2", |lane| if lane < 5 { 2 * lane + 2 } else { 0 }),
        ("s_bitset1_b32 s1, 17; s_mov_b32 s2, 5; s_mov_b32 s3, 0x01004000; buffer_load_u8 v8, v0, s[0:3], null idxen offset:2", |_| 0),
    ]);
    check_lanes_on(Gfx1201, &[
        ("s_load_i8 s2, s[0:1], 0x81; v_mov_b32 v8, s2", |_| -127i32 as u32),
        ("s_load_u16 s2, s[0:1], 0x82; v_mov_b32 v8, s2", |_| 0x8382),
        ("s_load_b96 s[4:6], s[0:1], 0; v_mov_b32 v1, s7; v_xor3_b32 v8, s6, v1, 0xdddddddd", |_| 0x0b0a_0908),
        ("v_mov_b32 v1, 0; v_mov_b32 v2, 9; v_mov_b32 v3, 4; ds_store_b32 v1, v2; ds_cond_sub_u32 v1, v3; ds_load_b32 v8, v1", |_| 1),
        ("v_mov_b32 v1, 0; v_mov_b32 v2, 9; v_mov_b32 v3, 4; ds_store_b32 v1, v2; ds_sub_clamp_u32 v1, v3; ds_load_b32 v8, v1", |_| 0),
    ]);
}

#[test]
fn scratch_has_a_row_of_words_for_each_lane_of_the_wave() {
    for width in [Width::Wave32, Width::Wave64] {
        let mut rig = Rig::on(Gfx1100, "scratch_store_b32 off, v0, off offset:4");
        rig.set_width(width);
        assert_eq!(rig.finish().gpu.data[width.lanes() / 2 + 1], 3 << 32 | 2);
    }
}

#[test]
fn a_wave_works_between_arriving_at_a_barrier_and_waiting_there() {
    // The first to arrive sets a word, which every wave then finds. The other waits for that to arrive.
    let source = "v_mov_b32 v1, 0; v_mov_b32 v2, 5; v_readfirstlane_b32 s2, v0; s_cmp_eq_u32 s2, 0; s_cbranch_scc1 arrive;
        poll: s_sleep 1; ds_load_b32 v3, v1; v_cmp_eq_u32 vcc_lo, v2, v3; s_cbranch_vccz poll;
        v_mov_b32 v3, 6; ds_store_b32 v1, v3 offset:4;
        arrive: s_barrier_signal_isfirst -1; s_cbranch_scc0 wait; ds_store_b32 v1, v2;
        wait: s_barrier_wait -1; ds_load_b32 v8, v1 offset:4";
    assert_eq!(Rig::on(Gfx1201, source).with_waves(2).finish().wave().vector(8)[0], 6);
    assert_eq!(Rig::on(Gfx1201, "s_barrier_wait -1").with_waves(2).run(), Outcome::Waiting);
}

#[test]
fn gfx12_has_the_ids_in_trap_registers() {
    let mut rig = Rig::on(Gfx1201, "s_mov_b32 s2, ttmp9; s_mov_b32 s3, ttmp7; s_mov_b32 s4, ttmp8")
        .with_waves(2);
    (rig.dispatch.grid_size, rig.dispatch.workgroup_size) = ([640, 9, 9], [64, 1, 1]);
    rig.workgroup.start(&rig.dispatch, [5, 6, 7], Placement::default());
    let second = &rig.finish().workgroup.waves[1];
    assert_eq!([2, 3, 4].map(|register| second.scalar(register)), [5, 7 << 16 | 6, 1 << 25]);
}

#[test]
fn a_checker_hears_of_each_family_s_cache_instructions() {
    let gfx12 = "global_wb scope:SCOPE_SYS; global_inv scope:SCOPE_SYS; global_inv scope:SCOPE_DEV; global_inv; \
        global_load_u8 v8, v0, s[0:1] scope:SCOPE_SE; global_load_u8 v8, v0, s[0:1] scope:SCOPE_DEV";
    let gfx11 = "buffer_gl0_inv; buffer_gl1_inv; global_load_u8 v8, v0, s[0:1] dlc; global_load_u8 v8, v0, s[0:1] glc";
    for (target, source, caches) in [
        (Gfx1100, gfx11, &[InvalidateWorkgroup, InvalidateVectorL1][..]),
        (Gfx1201, gfx12, &[WriteBackL2, InvalidateL2, InvalidateDieL2]),
    ] {
        let mut rig = Rig::on(target, source);
        rig.gpu.recorder = Some(Recorder { bytes: vec![0; 32], ..Recorder::default() });
        let recorder = rig.finish().gpu.recorder.unwrap();
        assert_eq!(recorder.caches, caches);
        let seen =
            recorder.accesses.iter().map(|(access, bytes)| (access.address, *bytes, access.glc));
        assert_eq!(Vec::from_iter(seen), [(DATA, 32, false), (DATA, 32, true)]);
    }
}
