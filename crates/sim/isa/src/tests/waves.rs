//! Starting, scheduling and ending waves.

use super::llvm::assemble;
use super::rig::{CODE, Rig};
use crate::{
    AccessKind, Dispatch, Fault, FaultKind, GlobalWaveSync, KernelDescriptor, Outcome, Placement,
    Target, Workgroup,
};

#[test]
fn registers_start_as_the_descriptor_asks() {
    let mut descriptor = assemble(
        Target::Gfx90a,
        "k: s_endpgm; .balign 64; .amdhsa_kernel k; .amdhsa_group_segment_fixed_size 12
         .amdhsa_user_sgpr_private_segment_buffer 1; .amdhsa_user_sgpr_queue_ptr 1
         .amdhsa_user_sgpr_kernarg_segment_ptr 1; .amdhsa_user_sgpr_flat_scratch_init 1
         .amdhsa_system_sgpr_private_segment_wavefront_offset 1
         .amdhsa_system_sgpr_workgroup_id_z 1; .amdhsa_system_vgpr_workitem_id 2
         .amdhsa_next_free_vgpr 20; .amdhsa_next_free_sgpr 16; .amdhsa_accum_offset 4
         .end_amdhsa_kernel",
    );
    // The entry offset is the linker's to fill in.
    descriptor[80..88].copy_from_slice(&(-64_i64).to_le_bytes());
    let kernel = KernelDescriptor::parse(CODE + 64, descriptor[64..].first_chunk().unwrap());
    assert_eq!((kernel.entry, kernel.group_segment_size), (CODE, 12));
    assert_eq!(
        (kernel.uses_scratch(), Dispatch { kernel, ..Dispatch::default() }.vector_registers()),
        (true, 24)
    );

    let dispatch = Dispatch {
        kernel,
        grid_size: [15, 4, 28],
        workgroup_size: [10, 4, 4],
        queue_address: 5,
        kernarg_address: 6,
        scratch_descriptor: [1, 0x8000_0002, 3, 4],
        scratch_wave_bytes: 1024,
        ..Dispatch::default()
    };
    assert_eq!((dispatch.workgroup_count(), dispatch.waves_per_workgroup()), ([2, 1, 7], 3));
    let mut workgroup = Workgroup::default();
    let placement = Placement { die: 0, shader_engine: 3, compute_unit: 9, scratch_offset: 4096 };
    workgroup.start(&dispatch, [1, 0, 6], placement);

    // The last workgroup in x is 5 wide, which makes 80 work-items.
    let [_, wave] = &workgroup.waves[..] else { panic!("not two waves") };
    let scalars: Vec<_> = (0..13).map(|register| wave.scalar(register)).collect();
    assert_eq!(scalars, [1, 0x8000_0002, 3, 4, 5, 0, 6, 0, 1, 2, 1, 6, 5120]);
    assert_eq!((wave.exec(), wave.hardware_id), (0xffff, 0x6910));
    assert_eq!(wave.vector(0)[..2], [4 | 3 << 20, 1 << 10 | 3 << 20]);
}

/// With 16 scalar registers, and 32 vector registers of which the last 16 are for accumulation.
fn with_few_registers(source: &str) -> Rig {
    let mut rig = Rig::new(source);
    rig.dispatch.kernel.rsrc1 = 0xaf_0003;
    rig.dispatch.kernel.rsrc3 = 3;
    rig.workgroup.start(&rig.dispatch, [0; 3], Placement::default());
    rig
}

#[test]
fn a_wave_has_only_the_registers_that_its_kernel_declares() {
    let source = "v_accvgpr_write_b32 a15, 7; v_add_u32 v8, v31, v32; s_mov_b32 s15, 0";
    assert_eq!(with_few_registers(source).finish().wave().vector(8)[..3], [7, 8, 9]);
    for (source, file, number) in [
        ("v_mov_b32 v32, 0", 'v', 32),
        ("global_load_dwordx4 a[14:17], v0, s[0:1]", 'a', 16),
        ("s_mov_b64 s[16:17], 0", 's', 16),
    ] {
        let Outcome::Fault(fault) = with_few_registers(source).run() else { panic!("{source}") };
        assert_eq!(fault.kind, FaultKind::UndeclaredRegister { file, number });
    }
}

#[test]
fn descriptor_settings_that_are_not_modelled_are_named() {
    let dispatch = Rig::new("s_nop 0").dispatch;
    let plain = dispatch.kernel;
    assert_eq!(dispatch.unmodelled_setting(), None);
    for (kernel, words) in [
        (KernelDescriptor { properties: 1 << 10, ..plain }, "32 lanes"),
        (KernelDescriptor { rsrc2: 1 << 26, ..plain }, "exceptions"),
        (KernelDescriptor { rsrc2: 17 << 1, ..plain }, "16 user registers"),
        (KernelDescriptor { preload: 3, ..plain }, "preloaded"),
    ] {
        assert!(
            Dispatch { kernel, ..dispatch }
                .unmodelled_setting()
                .is_some_and(|what| what.contains(words)),
            "{words}"
        );
    }
}

#[test]
fn preloaded_arguments_follow_the_user_registers_and_skip_the_header() {
    let mut rig = Rig::new("s_trap 2; .balign 256");
    rig.dispatch.kernel.preload = 3 << 7 | 2;
    rig.restart();
    assert_eq!(rig.finish().wave().scalar_pair(2), 0x1312_1110_0f0e_0d0c);
}

#[test]
fn a_budget_ends_a_run_and_instructions_are_counted() {
    let mut rig = Rig::new("s_mov_b32 s2, 1000; l: s_sub_u32 s2, s2, 1; s_cbranch_scc0 l");
    assert_eq!(rig.core.run(&mut rig.workgroup, &mut rig.gpu, 101), Outcome::Yielded);
    assert_eq!(rig.core.take_instruction_count(), 101);
    assert_eq!(rig.finish().core.take_instruction_count(), 1 + 2 * 1001 + 1 - 101);
}

#[test]
fn a_barrier_waits_for_every_wave_that_has_not_ended() {
    let mut rig = Rig::new(
        "v_readfirstlane_b32 s2, v0; v_mov_b32 v1, 0; s_cmp_eq_u32 s2, 64; s_cbranch_scc1 end
         l: s_sub_u32 s2, s2, 1; s_sleep 1; s_cbranch_scc0 l
         ds_max_u32 v1, v0; s_barrier; ds_read_b32 v8, v1; end:",
    )
    .with_waves(3);
    assert_eq!(
        std::iter::repeat_with(|| rig.run()).find(|o| *o != Outcome::Waiting),
        Some(Outcome::Done)
    );
    assert_eq!(rig.wave().vector(8)[0], 191);
}

#[test]
fn a_sleeping_workgroup_waits_for_the_outside() {
    let mut rig = Rig::new(
        "s_mov_b32 m0, 77; s_sendmsg sendmsg(MSG_INTERRUPT)
         l: s_sleep 1; s_load_dword s2, s[0:1] glc; s_cmp_eq_u32 s2, 0; s_cbranch_scc0 l",
    );
    assert_eq!([rig.run(), rig.run()], [Outcome::Waiting; 2]);
    rig.gpu.data[0] = 0;
    assert_eq!(rig.finish().gpu.interrupts, [77]);
}

#[test]
fn global_wave_sync_holds_workgroups_for_each_other() {
    let mut rig = Rig::new(
        "s_branch joiner; v_mov_b32 v2, 1; ds_gws_init v2 gds
         ds_gws_barrier v2 gds; ds_gws_barrier v2 gds; ds_gws_sema_p offset:1 gds; s_endpgm
         joiner: v_mov_b32 v2, 1; ds_gws_barrier v2 gds; ds_gws_barrier v2 gds; ds_gws_sema_v offset:1 gds",
    );
    rig.gpu.sync = Some(GlobalWaveSync::default());
    rig.wave().pc += 4;
    let mut joiner = Workgroup::default();
    joiner.start(&rig.dispatch, [0; 3], Placement::default());
    let join = |rig: &mut Rig, joiner: &mut Workgroup| rig.core.run(joiner, &mut rig.gpu, 1000);
    assert_eq!([rig.run(), rig.run()], [Outcome::Waiting; 2]);
    assert_eq!([join(&mut rig, &mut joiner), rig.run(), rig.run()], [Outcome::Waiting; 3]);
    assert_eq!([join(&mut rig, &mut joiner), rig.run()], [Outcome::Done; 2]);
}

#[test]
fn traps_and_bad_code_fault_only_when_reached() {
    let illegal = |encoding, mnemonic| FaultKind::IllegalInstruction { encoding, mnemonic };
    for (source, kind) in [
        ("s_trap 2", FaultKind::Trap { id: 2 }),
        (".quad -1", illegal([u32::MAX; 2], None)),
        ("s_setkill 1", illegal([0xbf8b_0001, 0], Some("s_setkill"))),
        ("ds_gws_sema_v gds", illegal([0xd935_0000, 0], Some("ds_gws_sema_v"))),
    ] {
        let outcome = Rig::new(&format!("s_trap 3; {source}")).run();
        assert_eq!(outcome, Outcome::Fault(Fault { kind, pc: CODE + 4, wave: 0, lane: 0 }));
        Rig::new(&format!("s_cbranch_execnz end; {source}; end:")).finish();
    }
    let kind = FaultKind::Memory { address: 0, access: AccessKind::Fetch };
    let outcome = Rig::new("s_mov_b64 s[2:3], 0; s_setpc_b64 s[2:3]").run();
    assert_eq!(outcome, Outcome::Fault(Fault { kind, pc: 0, wave: 0, lane: 0 }));
}

#[test]
fn code_is_decoded_once_until_invalidated() {
    let mut rig = Rig::new("s_movk_i32 s2, 1").finish();
    rig.gpu.code[0] = 2;
    for want in [1, 2] {
        rig.restart();
        assert_eq!((rig.run(), rig.wave().scalar(2)), (Outcome::Done, want));
        rig.core.invalidate_code();
    }
}

#[test]
fn a_descriptor_can_ask_for_clamped_overflows() {
    let mut rig = Rig::new("v_cvt_f16_f32 v8, 1e9");
    rig.dispatch.kernel.rsrc1 |= 1 << 26;
    rig.restart();
    assert_eq!(rig.finish().wave().vector(8)[0], 0x7bff);
}
