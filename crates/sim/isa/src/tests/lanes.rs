//! Masks, DPP and the crossbar. `v0` is the lane's number.

use super::rig::{UNTOUCHED, check_lanes};

/// With one byte of A and of B set to 1, each element of C gains 1.
#[test]
#[rustfmt::skip]
fn a_matrix_result_may_overlap_its_addend() {
    check_lanes(&[
        ("v_mov_b32 v1, 1; v_mov_b32 v6, 6; v_mov_b32 v8, v0; v_mfma_i32_4x4x4i8 v[8:11], v1, v1, v[6:9]; v_mov_b32 v8, v10", |lane| lane + 1),
        ("v_mov_b32 v1, 1; v_mov_b32 v8, v0; v_mov_b32 v10, 6; v_mfma_i32_4x4x4i8 v[6:9], v1, v1, v[8:11]; v_mov_b32 v8, v6", |lane| lane + 1),
    ]);
}

#[test]
#[rustfmt::skip]
fn execution_masks() {
    check_lanes(&[
        ("v_cmpx_gt_u32 vcc, 40, v0; v_mov_b32 v8, 1", |lane| if lane < 40 { 1 } else { UNTOUCHED }),
        // Inactive lanes compare as false.
        ("s_mov_b64 exec, 6; v_cmp_eq_u32 vcc, v0, v0; s_mov_b64 exec, -1; v_mov_b32 v8, vcc_lo", |_| 6),
        ("v_mbcnt_lo_u32_b32 v8, -2, 0; v_mbcnt_hi_u32_b32 v8, -1, v8", |lane| lane.saturating_sub(1)),
        ("s_mov_b64 exec, 0; v_readlane_b32 s2, v0, 37; v_writelane_b32 v8, s2, 5", |lane| if lane == 5 { 37 } else { UNTOUCHED }),
    ]);
}

#[test]
#[rustfmt::skip]
fn data_parallel_primitives() {
    check_lanes(&[
        ("v_mov_b32_dpp v8, v0 quad_perm:[3,2,0,0]", |lane| lane & !3 | [3, 2, 0, 0][lane as usize % 4]),
        ("v_mov_b32_dpp v8, v0 row_shl:3", |lane| if lane % 16 < 13 { lane + 3 } else { UNTOUCHED }),
        ("v_mov_b32_dpp v8, v0 row_shr:3 bound_ctrl:1", |lane| if lane % 16 < 3 { 0 } else { lane - 3 }),
        ("v_mov_b32_dpp v8, v0 row_ror:1", |lane| if lane % 16 == 0 { lane + 15 } else { lane - 1 }),
        ("v_mov_b32_dpp v8, v0 wave_shl:1", |lane| if lane < 63 { lane + 1 } else { UNTOUCHED }),
        ("v_mov_b32_dpp v8, v0 wave_ror:1", |lane| (lane + 63) % 64),
        ("v_mov_b32_dpp v8, v0 row_mirror", |lane| lane / 16 * 16 + 15 - lane % 16),
        ("v_mov_b32_dpp v8, v0 row_half_mirror", |lane| lane / 8 * 8 + 7 - lane % 8),
        ("v_mov_b32_dpp v8, v0 row_newbcast:2 bank_mask:0x1", |lane| if lane % 16 < 4 { lane / 16 * 16 + 2 } else { UNTOUCHED }),
        ("v_mov_b32_dpp v8, v0 row_bcast:15", |lane| if lane < 16 { lane } else { lane / 16 * 16 - 1 }),
        ("v_mov_b32_dpp v8, v0 row_bcast:31 bound_ctrl:1", |lane| lane.min(31)),
        // Reversed integer operations move their second source, and float ones their first.
        ("v_mov_b32 v1, 0; v_subrev_u32_dpp v8, v1, v0 row_mirror", |lane| lane ^ 15),
        ("v_mov_b32 v1, 1; v_lshlrev_b32_dpp v8, v1, v0 row_mirror", |lane| (lane ^ 15) << 1),
        ("v_mov_b32 v1, 0; v_subrev_f32_dpp v8, v1, v0 row_mirror", |lane| lane),
        // An inactive source disables the lane.
        ("s_bitset0_b32 exec_lo, 1; v_mov_b32_dpp v8, v0 wave_shr:1", |lane| if lane < 3 { UNTOUCHED } else { lane - 1 }),
        // The prefix sum that compilers build for an atomic.
        ("v_add_u32_dpp v8, v0, v0 row_shr:1 bound_ctrl:1
          v_add_u32_dpp v8, v8, v8 row_shr:2 bound_ctrl:1
          v_add_u32_dpp v8, v8, v8 row_shr:4 bound_ctrl:1
          v_add_u32_dpp v8, v8, v8 row_shr:8 bound_ctrl:1
          v_add_u32_dpp v8, v8, v8 row_bcast:15 row_mask:0xa
          v_add_u32_dpp v8, v8, v8 row_bcast:31 row_mask:0xc", |lane| lane * (lane + 1) / 2),
    ]);
}

#[test]
#[rustfmt::skip]
fn crossbar() {
    check_lanes(&[
        ("ds_swizzle_b32 v8, v0 offset:swizzle(SWAP,4)", |lane| lane ^ 4),
        ("ds_swizzle_b32 v8, v0 offset:swizzle(BROADCAST,8,3)", |lane| lane / 8 * 8 + 3),
        ("ds_swizzle_b32 v8, v0 offset:swizzle(QUAD_PERM,1,1,3,0)", |lane| lane & !3 | [1, 1, 3, 0][lane as usize % 4]),
        ("ds_swizzle_b32 v8, v0 offset:0xc020", |lane| lane & 32 | ((lane + 1) % 32)),
        ("ds_swizzle_b32 v8, v0 offset:0xe000", |lane| lane & 32 | lane.reverse_bits() >> 27),
        // An inactive source gives 0, as does a lane that nobody writes.
        ("s_bitset0_b32 exec_lo, 5; v_lshlrev_b32 v1, 2, v0; ds_bpermute_b32 v8, v1, v0 offset:4",
            |lane| match lane { 4 => 0, 5 => UNTOUCHED, _ => (lane + 1) % 64 }),
        ("v_mov_b32 v1, 8; ds_permute_b32 v8, v1, v0", |lane| if lane == 2 { 63 } else { 0 }),
    ]);
}
