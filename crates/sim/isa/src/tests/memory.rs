//! Addressing, formats and bounds of vector memory. Byte `n` at `s[0:1]` is `n % 256`.

use super::rig::{CODE, DATA, PAGE, Rig, UNTOUCHED, check_lanes, check_refusals};
use crate::{AccessKind, Fault, FaultKind, Outcome};

pub fn word_at(offset: u32) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|byte| (offset + byte) as u8))
}

#[test]
#[rustfmt::skip]
fn global_memory() {
    check_lanes(&[
        ("v_lshl_add_u32 v1, v0, 2, 16; global_load_dword v8, v1, s[0:1] offset:-8", |lane| word_at(4 * lane + 8)),
        ("global_load_dwordx3 v[6:8], v0, s[0:1]", |lane| word_at(lane + 8)),
        ("global_load_sbyte v8, v0, s[0:1] offset:100", |lane| (lane + 100) as i8 as u32),
        ("global_load_sbyte_d16 v8, v0, s[0:1] offset:128", |lane| 0xff80 + lane),
        ("global_load_short_d16_hi v8, v0, s[0:1]", |lane| word_at(lane) << 16),
        ("v_lshlrev_b32 v1, 16, v0; global_store_byte_d16_hi v0, v1, s[0:1] offset:9; global_load_ubyte v8, v0, s[0:1] offset:9", |lane| lane),
        ("global_load_dword a3, v0, s[0:1]; v_accvgpr_read_b32 v8, a3", word_at),
        // Across the border of two mappings, within a lane and within a register.
        ("v_add_u32 v1, 0x7fe0, v0; global_load_dwordx2 v[8:9], v1, s[0:1]", |lane| word_at(0xe0 + lane)),
        ("v_lshlrev_b32 v1, 2, v0; v_add_u32 v1, 0x7f82, v1; global_store_dword v1, v0, s[0:1]; global_load_dword v8, v1, s[0:1]", |lane| lane),
        // Lanes take their turns in order, and only GLC returns a value.
        ("v_mov_b32 v1, 0; v_mov_b32 v2, 1; global_atomic_add v8, v1, v2, s[0:1] glc", |lane| word_at(0) + lane),
        ("v_mov_b32 v1, 0; global_atomic_add v1, v8, s[0:1]", |_| UNTOUCHED),
        ("v_mov_b32 v1, 0; global_store_dword v1, v1, s[0:1]; v_mov_b32 v2, 0x40003c00; global_atomic_pk_add_f16 v1, v2, s[0:1]; global_load_dword v8, v1, s[0:1]", |_| 0x5800_5400),
        ("s_mov_b32 m0, 16; v_lshlrev_b32 v1, 2, v0; global_load_dword v0, s[0:1] lds; ds_read_b32 v8, v1 offset:16", word_at),
    ]);
}

#[test]
#[rustfmt::skip]
fn buffers_and_scratch() {
    check_lanes(&[
        // Each word is checked against the size on its own.
        ("s_mov_b32 s2, 40; s_mov_b32 s3, 0x20000; v_lshlrev_b32 v1, 2, v0; buffer_load_dwordx2 v[8:9], v1, s[0:3], 0 offen", |lane| if lane < 10 { word_at(4 * lane) } else { 0 }),
        ("s_mov_b32 s2, 40; s_mov_b32 s3, 0x20000; v_lshlrev_b32 v1, 2, v0; buffer_load_dwordx3 v[6:8], v1, s[0:3], 0 offen", |lane| if lane < 8 { word_at(4 * lane + 8) } else { 0 }),
        ("s_mov_b32 s2, 40; s_mov_b32 s3, 0x20000; buffer_store_byte v8, v0, s[0:3], 0 offen; global_load_ubyte v8, v0, s[0:1]", |lane| if lane < 40 { 0xdd } else { lane }),
        ("s_mov_b32 s2, 5; s_mov_b32 s3, 0x20000; s_or_b32 s1, s1, 12 << 16; buffer_load_dword v8, v0, s[0:3], 16 idxen offset:4", |lane| if lane < 5 { word_at(12 * lane + 20) } else { 0 }),
        ("s_mov_b32 s2, 4; s_mov_b32 s3, 0x20000; buffer_atomic_swap v8, v0, s[0:3], 0 offen glc", |lane| if lane == 0 { word_at(0) } else { 0 }),
        // The scalar offset counts against a size in bytes, but not against a count of records.
        ("s_mov_b32 s2, 40; s_mov_b32 s3, 0x20000; v_lshlrev_b32 v1, 2, v0; buffer_load_dwordx4 v[6:9], v1, s[0:3], 16 offen", |lane| if lane < 4 { word_at(4 * lane + 24) } else { 0 }),
        ("s_mov_b32 s2, 40; s_mov_b32 s3, 0x20000; buffer_load_dword v8, v0, s[0:3], 36 idxen", |_| word_at(36)),
        ("s_mov_b32 s2, 40; s_mov_b32 s3, 0x20000; buffer_store_dwordx4 v[4:7], off, s[0:3], 32; global_load_ubyte v8, v0, s[0:1]", |lane| if (32..40).contains(&lane) { 0xdd } else { lane }),
        ("s_mov_b32 s2, -1; s_mov_b32 s3, 0x20000; v_mov_b32 v1, -1; buffer_load_dwordx3 v[6:8], v1, s[0:3], 0 offen", |_| 0),
        // An atomic is in range as a whole or not at all.
        ("s_mov_b32 s2, 4; s_mov_b32 s3, 0x20000; buffer_atomic_swap_x2 v[8:9], off, s[0:3], 0 glc", |_| 0),
        // With no data format a descriptor describes nothing, unless each lane has its own record.
        ("s_mov_b64 s[2:3], 40; buffer_load_dword v8, off, s[0:3], 0", |_| 0),
        ("s_mov_b32 s2, 0; s_mov_b32 s3, 1 << 23; s_or_b32 s1, s1, 12 << 16; buffer_load_dword v8, off, s[0:3], 4", |lane| word_at(12 * lane + 4)),
        // Then the format is the top of the stride.
        ("s_mov_b64 exec, 3; v_lshlrev_b32 v1, 14, v0; global_store_dword v1, v0, s[0:1]; s_mov_b32 s3, 1 << 23 | 1 << 15; buffer_load_dword v8, off, s[0:3], 0", |lane| if lane < 2 { lane } else { UNTOUCHED }),
        // Rows of eight records of eight bytes.
        ("s_mov_b32 s3, 1 << 23; s_or_b32 s1, s1, 0x80080000; buffer_load_dword v8, off, s[0:3], 0 offset:4", |lane| word_at(lane / 8 * 64 + 32 + lane % 8 * 4)),
        // Word 3 of a lane's scratch lies in row 3.
        ("s_mov_b64 s[4:5], s[0:1]; s_bitset1_b32 s5, 31; s_mov_b32 s7, 0xea4fac; buffer_store_dword v0, off, s[4:7], 0 offset:12
          v_lshlrev_b32 v1, 2, v0; global_load_dword v8, v1, s[0:1] offset:768", |lane| lane),
        ("s_mov_b64 flat_scratch, s[0:1]; s_mov_b32 s2, 8; v_mov_b32 v1, v0; scratch_store_dwordx2 off, v[0:1], s2
          v_lshlrev_b32 v1, 2, v0; global_load_dword v8, v1, s[0:1] offset:768", |lane| lane),
        ("s_mov_b64 flat_scratch, s[0:1]; v_mov_b32 v2, 2; v_mov_b32 v3, 0x20000; flat_load_dword v8, v[2:3]", |lane| word_at(4 * lane) >> 16 | word_at(4 * lane) << 16),
        ("s_mov_b64 flat_scratch, s[0:1]; v_mov_b32 v2, 0; v_mov_b32 v3, 0x20000; flat_atomic_add v[2:3], v0; flat_load_dword v8, v[2:3]", |lane| word_at(4 * lane) + lane),
    ]);
}

#[test]
#[rustfmt::skip]
fn local_data_share() {
    check_lanes(&[
        ("v_lshlrev_b32 v1, 2, v0; ds_write2st64_b32 v1, v1, v0 offset1:2; ds_read2_b32 v[8:9], v1 offset0:128", |lane| lane),
        ("s_mov_b32 m0, 8; ds_write_addtid_b32 v0 offset:4; v_lshlrev_b32 v1, 2, v0; ds_read_b32 v8, v1 offset:12", |lane| lane),
        ("ds_write_b8 v0, v8; ds_read_i8_d16_hi v8, v0", |_| 0xffdd_0000),
        ("v_lshlrev_b32 v1, 2, v0; ds_write2_b32 v1, v0, v1 offset0:3 offset1:3; ds_read_b32 v8, v1 offset:12", |lane| lane),
        ("v_mov_b32 v1, 1020; ds_write_b32 v1, v1; ds_read_b64 v[8:9], v1", |_| 0),
        // 1000 bytes are granted as 1024; past them, stores are dropped and loads give 0.
        ("v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v8 offset:1000; ds_read_b32 v8, v1 offset:1000", |lane| if lane < 6 { UNTOUCHED } else { 0 }),
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; ds_append v8; s_mov_b64 exec, 7; ds_consume v8; ds_append v8", |lane| if lane < 3 { 61 } else { 0 }),
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_mov_b32 v2, 4; ds_inc_rtn_u32 v8, v1, v2", |lane| lane % 5),
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_add_u32 v2, 1, v0; ds_cmpst_rtn_b32 v8, v1, v0, v2", |lane| lane),
        ("v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v8; v_mov_b32 v2, 0xff; ds_mskor_b32 v1, v2, v0; ds_read_b32 v8, v1", |lane| 0xdddd_dd00 | lane),
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_mov_b32 v2, 4; ds_dec_rtn_u32 v8, v1, v2", |lane| (65 - lane) % 5),
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_mov_b32 v2, 4; ds_rsub_rtn_u32 v8, v1, v2", |lane| lane % 2 * 4),
        ("v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_mov_b32 v2, 2; v_mov_b32 v3, 4; ds_wrap_rtn_b32 v8, v1, v2, v3", |lane| [0, 4, 2][lane as usize % 3]),
        ("v_mul_u32_u24 v1, 12, v0; v_mov_b32 v2, v0; ds_write_b96 v1, v[0:2]; ds_read_b96 v[6:8], v1", |lane| lane),
        ("v_lshlrev_b32 v1, 4, v0; ds_write2_b64 v1, v[2:3], v[0:1] offset1:1; ds_read2_b64 v[6:9], v1 offset1:1", |lane| lane),
        ("v_lshlrev_b32 v1, 3, v0; ds_write_b64 v1, v[0:1]; ds_condxchg32_rtn_b64 v[2:3], v1, v[4:5]; ds_read_b32 v8, v1", |_| 0x5ddd_dddd),
        ("v_lshlrev_b32 v1, 3, v0; ds_write2_b32 v1, v1, v0 offset1:1; ds_wrxchg2_rtn_b32 v[8:9], v1, v2, v3 offset0:1", |lane| lane),
    ]);
}

#[test]
fn without_error_correction_a_half_load_keeps_the_other_half() {
    let mut rig = Rig::new("global_load_short_d16_hi v8, v0, s[0:1]");
    rig.dispatch.sram_ecc = false;
    rig.restart();
    assert_eq!(rig.finish().wave().vector(8)[0], 0x0100_dddd);
}

#[test]
fn each_part_of_a_scalar_address_is_aligned_by_itself() {
    let source = "s_add_u32 s0, s0, 3; s_mov_b32 s2, 3; s_load_dword s8, s[0:1], s2 offset:7";
    assert_eq!(Rig::new(source).finish().wave().scalar(8), word_at(4));
}

#[test]
#[rustfmt::skip]
fn cases_that_are_not_modelled_are_named() {
    check_refusals(&[
        ("s_mov_b32 s3, 0x80020000; buffer_load_dword v8, off, s[0:3], 0", "descriptor of another type"),
        ("s_mov_b32 s3, 1 << 23; buffer_load_dword v8, v0, s[0:3], 0 idxen", "idxen and add_tid"),
        ("s_mov_b32 s3, 0x20000; s_bitset1_b32 s1, 31; buffer_load_dword v8, off, s[0:3], 0", "without add_tid"),
        ("ds_add_u32 v0, v0", "misaligned atomic"),
        ("ds_wrxchg2_rtn_b32 v[8:9], v0, v0, v0", "(ds_wrxchg2_rtn_b32)"),
        ("v_mov_b32 v2, 0; v_mov_b32 v3, 0x20000; flat_atomic_add_x2 v[2:3], v[0:1]", "64-bit flat atomic"),
        // The rig gives each lane 64 bytes of scratch.
        ("v_mov_b32 v2, 62; v_mov_b32 v3, 0x20000; flat_load_dword v8, v[2:3]", "read of address 0x200000000003e"),
        // LLVM assembles none of these: the gds bit, s_load_dwordx2 to s[1:2], and an offset of -4.
        (".quad 0xd81b0000", "(ds_write_b32)"),
        (".quad 0xc0060040", "(s_load_dwordx2)"),
        (".quad 0x001ffffcc0220200", "negative offset"),
    ]);
}

#[test]
fn a_fault_names_address_instruction_and_lane() {
    let end = DATA + 2 * PAGE;
    for (source, address, access, lane) in [
        ("v_add_u32 v1, 0xffe0, v0; global_load_dword v8, v1, s[0:1]", end, AccessKind::Read, 29),
        (
            "s_getpc_b64 s[2:3]; s_nop 0; global_store_byte v0, v0, s[2:3]",
            CODE + 4,
            AccessKind::Write,
            0,
        ),
        ("s_nop 0; s_nop 0; global_atomic_or v0, v0, s[0:1]", DATA + 1, AccessKind::Atomic, 1),
        (
            "s_mov_b64 exec, 4; s_nop 0; s_load_dwordx4 s[4:7], s[0:1], 0xfff8",
            end,
            AccessKind::Read,
            2,
        ),
    ] {
        let kind = FaultKind::Memory { address, access };
        assert_eq!(
            Rig::new(source).run(),
            Outcome::Fault(Fault { kind, pc: CODE + 8, wave: 0, lane })
        );
    }
}

#[test]
fn translations_are_kept_until_invalidated() {
    let mut rig = Rig::new("global_load_dword v8, v0, s[0:1]; s_load_dword s2, s[0:1]").finish();
    let mut rerun = |invalidate: bool| {
        if invalidate {
            rig.core.invalidate_translations();
        }
        rig.gpu.translations = 0;
        rig.restart();
        assert_eq!(rig.run(), Outcome::Done);
        rig.gpu.translations
    };
    assert_eq!([rerun(false), rerun(true)], [0, 1]);
}
