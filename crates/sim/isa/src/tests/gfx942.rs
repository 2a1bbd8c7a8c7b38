//! What gfx942 has that gfx90a lacks, or does otherwise. Byte `n` at `s[0:1]` is `n % 256`.

use super::llvm::assemble;
use super::memory::word_at;
use super::rig::{CODE, DATA, Recorder, Rig, check_lanes_on};
use crate::Target::{Gfx90a, Gfx942};
use crate::{CacheOperation, Outcome, Placement};

/// Scratch is the data, where word `n` of a lane lies in row `n` of 256 bytes.
#[test]
#[rustfmt::skip]
fn scratch_adds_any_of_its_three_addresses() {
    check_lanes_on(Gfx942, &[
        ("scratch_load_ubyte v8, off, off offset:5", |lane| (4 * lane + 1) % 256),
        ("scratch_store_dword off, v0, off offset:12; v_lshlrev_b32 v1, 2, v0; global_load_dword v8, v1, s[0:1] offset:768", |lane| lane),
        ("s_mov_b32 s2, 16; scratch_store_dword off, v0, s2 offset:-4; scratch_load_dword v8, off, off offset:12", |lane| lane),
        ("v_mov_b32 v1, 8; scratch_store_dword v1, v0, off offset:4; scratch_load_dword v8, off, off offset:12", |lane| lane),
        ("s_mov_b32 s2, 4; v_and_b32 v1, 4, v0; scratch_store_dword v1, v0, s2 offset:4; scratch_load_dword v8, off, off offset:12",
         |lane| if lane & 4 != 0 { lane } else { word_at(4 * lane) }),
        ("v_mov_b32 v2, 12; v_mov_b32 v3, 0x20000; flat_store_dword v[2:3], v0; scratch_load_dword v8, off, off offset:12", |lane| lane),
        ("s_mov_b32 m0, 16; scratch_load_lds_dword off, off; v_lshlrev_b32 v1, 2, v0; ds_read_b32 v8, v1 offset:16", |lane| word_at(4 * lane)),
    ]);
}

#[test]
fn a_wave_starts_with_its_scratch_address_and_knows_its_die() {
    let mut rig =
        Rig::on(Gfx942, "s_getreg_b32 s8, hwreg(HW_REG_XCC_ID); s_mov_b64 s[10:11], flat_scratch")
            .with_waves(2);
    rig.dispatch.kernel.rsrc2 |= 1;
    rig.dispatch.scratch_wave_bytes = 1024;
    let placement = Placement { die: 5, scratch_offset: 5 << 32, ..Placement::default() };
    rig.workgroup.start(&rig.dispatch, [0; 3], placement);
    let wave = &rig.finish().workgroup.waves[1];
    assert_eq!((wave.scalar(8), wave.scalar_pair(10)), (5, DATA + (5 << 32) + 1024));
    assert_eq!(wave.scalar(2), 0, "no register has the wave's offset");
}

#[test]
#[rustfmt::skip]
fn new_arithmetic_and_memory_instructions() {
    check_lanes_on(Gfx942, &[
        ("v_mov_b64 v[8:9], s[0:1]; v_mov_b32 v8, v9", |_| (DATA >> 32) as u32),
        ("v_mov_b32 v1, v0; v_mov_b64 v[6:7], v[0:1] row_newbcast:3; v_mov_b32 v8, v7", |lane| lane / 16 * 16 + 3),
        ("v_lshlrev_b32 v2, 26, v0; v_mov_b32 v3, 1; v_lshl_add_u64 v[6:7], v[2:3], 4, s[0:1]; v_mov_b32 v8, v7",
         |lane| ((((1 << 32 | u64::from(lane) << 26) << 4) + DATA) >> 32) as u32),
        // (1 + 2^-23)^2 - (1 + 2^-22) is 2^-46 only if it is fused.
        ("v_mov_b32 v1, 0x3f800001; v_fmaak_f32 v8, v1, v1, 0xbf800002", |_| (127 - 46) << 23),
        ("v_mov_b32 v1, 0x3f800001; v_mov_b32 v2, 0xbf800002; v_fmamk_f32 v8, v1, 0x3f800001, v2", |_| (127 - 46) << 23),
        ("s_mov_b32 m0, 16; v_lshlrev_b32 v1, 2, v0; global_load_lds_sbyte v0, s[0:1] offset:100; ds_read_b32 v8, v1 offset:116", |lane| (lane + 100) as i8 as u32),
        // 64 times (1, 2), and as bf16 64 times (1, 0.5) on top of (256, 0): a tie goes to even.
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_mov_b32 v2, 0x40003c00; ds_pk_add_f16 v1, v2; ds_pk_add_rtn_f16 v8, v1, v1", |_| 0x5800_5400),
        ("v_mov_b32 v1, 0; v_mov_b32 v2, 0x4380; ds_write_b32 v1, v2; v_mov_b32 v2, 0x3f003f80; ds_pk_add_bf16 v1, v2; ds_pk_add_rtn_bf16 v8, v1, v1", |_| 0x4200_4380),
        ("v_mov_b32 v1, 0; global_store_dword v1, v1, s[0:1]; v_mov_b32 v2, 0x3f003f80; v_mov_b64 v[4:5], s[0:1]
          flat_atomic_pk_add_bf16 v[4:5], v2; global_atomic_pk_add_bf16 v8, v1, v1, s[0:1] sc0", |_| 0x4200_4280),
        // Only sc0 asks for the old value.
        ("v_mov_b32 v1, 0; v_mov_b32 v8, 7; global_atomic_add v1, v8, s[0:1] sc1", |_| 7),
    ]);
}

/// `v8` starts as `0xdddddddd`.
#[test]
#[rustfmt::skip]
fn eight_bit_floats_choose_their_bytes() {
    check_lanes_on(Gfx942, &[
        ("v_cvt_pk_fp8_f32 v8, 1.0, -2.0", |_| 0xdddd_c840),
        ("v_cvt_pk_bf8_f32 v8, 1.0, -|2.0| op_sel:[0,0,1]", |_| 0xc440_dddd),
        ("v_cvt_sr_fp8_f32 v8, 1.0, -1 op_sel:[0,0,1,0]", |_| 0xdddd_40dd),
        ("v_cvt_sr_bf8_f32 v8, 0.5, -1 op_sel:[0,0,0,1]", |_| 0xdd3c_dddd),
        // A quarter of the way from 1 to 1.125, so a quarter of the noise rounds it up.
        ("v_mov_b32 v1, 0x3f840000; v_lshlrev_b32 v2, 26, v0; v_cvt_sr_fp8_f32 v8, v1, v2 op_sel:[0,0,1,1]", |lane| 0x40dd_dddd + ((lane / 48) << 24)),
        ("v_mov_b32 v1, 0x7f01c880; v_cvt_f32_fp8_sdwa v8, v1 src0_sel:BYTE_1", |_| (-2.0_f32).to_bits()),
        ("v_mov_b32 v1, 0x7f01c880; v_cvt_pk_f32_fp8_sdwa v[8:9], v1 src0_sel:WORD_1", |_| (127 - 10) << 23),
        ("v_mov_b32 v1, 0x7f01c880; v_cvt_pk_f32_bf8_sdwa v[6:7], v1 src0_sel:WORD_1; v_mov_b32 v8, v7", |_| 57344.0_f32.to_bits()),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_overflow_of_eight_bit_floats_can_be_clamped() {
    check_lanes_on(Gfx942, &[
        ("v_mov_b32 v1, 1e9; v_cvt_pk_fp8_f32 v8, v1, -v1", |_| 0xdddd_8080),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_mov_b32 v1, 1e9; v_cvt_pk_fp8_f32 v8, v1, -v1", |_| 0xdddd_ff7f),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_mov_b32 v1, 1e9; v_cvt_pk_bf8_f32 v8, v1, -1", |_| 0xdddd_807f),
        ("s_setreg_imm32_b32 hwreg(1, 23, 1), 1; v_mov_b32 v1, 1e9; v_cvt_sr_bf8_f32 v8, v1, -1", |_| 0xdddd_dd7f),
    ]);
}

#[test]
fn xf32_cuts_the_low_bits_even_of_a_nan() {
    let source = "v_mov_b32 v2, 0x7f800001; v_mov_b32 v3, 0; v_mov_b32 v4, 1.0; v_mov_b32 v5, 0
                  v_mfma_f32_16x16x8_xf32 v[8:11], v[2:3], v[4:5], 0";
    check_lanes_on(Gfx942, &[(source, |_| f32::INFINITY.to_bits())]);
}

#[test]
fn only_gfx90a_flushes_the_denormals_of_its_adders() {
    // The least f16 times one; twice the least f32.
    let cases = [
        ("v_dot2_f32_f16 v8, v2, v4, 0", (127 - 24) << 23),
        ("v_mfma_f32_4x4x4f16 v[8:11], v[2:3], v[4:5], 0", (127 - 24) << 23),
        ("global_store_dword v3, v2, s[0:1]; s_mov_b64 exec, 1; global_atomic_add_f32 v3, v2, s[0:1]
          global_load_dword v8, v3, s[0:1]", 2),
    ];
    for (source, kept) in cases {
        let source = format!(
            "v_mov_b32 v2, 1; v_mov_b32 v3, 0; v_mov_b32 v4, 0x3c00; v_mov_b32 v5, 0; {source}"
        );
        let result = |target| Rig::on(target, &source).finish().wave().vector(8)[0];
        assert_eq!([result(Gfx90a), result(Gfx942)], [0, kept], "{source}");
    }
}

#[test]
fn a_checker_learns_the_scope_of_accesses_and_cache_instructions() {
    let scopes = ["", "sc0", "sc1", "sc0 sc1"];
    let source = scopes.map(|scope| {
        format!("global_load_dword v8, v0, s[0:1] {scope}; buffer_wbl2 {scope}; buffer_inv {scope}")
    });
    let mut rig = Rig::on(Gfx942, &format!("s_mov_b64 exec, 1; {}", source.join(";")));
    rig.gpu.recorder = Some(Recorder { bytes: vec![0; 4], ..Recorder::default() });
    let recorder = rig.finish().gpu.recorder.unwrap();
    let coherent: Vec<_> = recorder.accesses.iter().map(|(access, _)| access.glc).collect();
    assert_eq!(coherent, [false, false, true, true]);
    use CacheOperation::*;
    let caches = [InvalidateWorkgroup, WriteBackDieL2, InvalidateDieL2, WriteBackL2, InvalidateL2];
    assert_eq!(recorder.caches, caches);
}

#[test]
fn one_core_reads_the_same_code_as_each_target_does() {
    let code = assemble(Gfx90a, "v_mac_f32 v8, v0, v0; s_endpgm");
    let mut rig = Rig::with_code(Gfx90a, code).finish();
    rig.dispatch.target = Gfx942;
    rig.restart();
    assert!(matches!(rig.run(), Outcome::Fault(fault) if fault.pc == CODE));
}
