//! Atomics on floats: NaNs, denormals, and the memory on which they work.

use super::rig::{PAGE, Recorder, Rig};
use crate::Target::{self, Gfx90a, Gfx942};
use crate::lanes::join;
use crate::wave::mode;

const ONE: u64 = 0x3f80_0000;
const MINUS_ZERO: u64 = 1 << 31;
const QUIET_NAN: u64 = 0x7fc0_0001;
const SIGNALLING_NAN: u64 = 0x7f80_0002;

/// One lane's atomic at `v1` with the operands `v[2:3]` and `v[4:5]`, on the value in `v[6:7]`.
fn prepare(target: Target, source: &str, address: u64, values: [u64; 3]) -> Rig {
    let mut rig = Rig::on(target, &format!("s_mov_b64 exec, 1; {source}"));
    rig.wave().vector_mut(1)[0] = address as u32;
    for (register, value) in [6, 2, 4].into_iter().zip(values) {
        rig.wave().vector_mut(register)[0] = value as u32;
        rig.wave().vector_mut(register + 1)[0] = (value >> 32) as u32;
    }
    rig
}

fn pair(rig: &mut Rig, register: u16) -> u64 {
    join(rig.wave().vector(register)[0], rig.wave().vector(register + 1)[0])
}

#[test]
#[rustfmt::skip]
fn lds_follows_the_denormal_mode_and_orders_nans() {
    const KEEP: u32 = mode::DENORMALS;
    for (atomic, denormals, values, want) in [
        ("ds_add_f32 v1, v2", KEEP, [1, 1, 0], 2),
        ("ds_add_f32 v1, v2", mode::F32_OUTPUT_DENORMALS, [1, 0x80_0000, 0], 0x80_0000),
        ("ds_add_f32 v1, v2", mode::F32_INPUT_DENORMALS, [1, 1, 0], 0),
        ("ds_add_f32 v1, v2", KEEP, [SIGNALLING_NAN, QUIET_NAN, 0], 0x7fc0_0002),
        ("ds_add_f64 v1, v[2:3]", 0, [1, 1, 0], 2),
        ("ds_pk_add_f16 v1, v2", 0, [0x3c00_0001, 0x3c00_0001, 0], 0x4000_0000),
        ("ds_min_f32 v1, v2", KEEP, [0, MINUS_ZERO, 0], MINUS_ZERO),
        ("ds_max_f32 v1, v2", KEEP, [MINUS_ZERO, 0, 0], 0),
        ("ds_min_f32 v1, v2", KEEP, [QUIET_NAN, ONE, 0], ONE),
        ("ds_max_f32 v1, v2", KEEP, [ONE, SIGNALLING_NAN, 0], 0x7fc0_0002),
        ("ds_min_f32 v1, v2", 0, [ONE, 5, 0], 5),
        ("ds_cmpst_f32 v1, v2, v4", KEEP, [0, MINUS_ZERO, ONE], ONE),
        ("ds_cmpst_f32 v1, v2, v4", KEEP, [1, 2, ONE], 1),
        ("ds_cmpst_f32 v1, v2, v4", 0, [1, 2, ONE], ONE),
        ("v_mov_b32 v10, 0; v_mov_b32 v11, 0x10000; flat_atomic_add_f32 v[10:11], v2", 0, [1, 1, 0], 0),
    ] {
        let source = format!("ds_write_b64 v1, v[6:7]; {atomic}; ds_read_b64 v[8:9], v1");
        let mut rig = prepare(Gfx942, &source, 0, values);
        rig.wave().mode = denormals;
        assert_eq!(pair(&mut rig.finish(), 8), want, "{atomic} on {values:x?}");
    }
}

#[test]
fn gfx90a_drops_them_on_fine_grained_memory() {
    let [one, two] = [1.0, 2.0].map(f64::to_bits);
    for (atomic, old, operand, new) in [
        ("add_f32 v10, v1, v2", ONE, ONE, 0x4000_0000),
        ("pk_add_f16 v10, v1, v2", 0x3c00, 0x3c00, 0x4000),
        ("add_f64 v[10:11], v1, v[2:3]", one, one, two),
        ("min_f64 v[10:11], v1, v[2:3]", two, one, one),
        ("max_f64 v[10:11], v1, v[2:3]", one, two, two),
    ] {
        for (target, address, checked, want) in [
            (Gfx90a, 0, false, [old, new]),
            (Gfx90a, PAGE, false, [0, old]),
            (Gfx90a, PAGE, true, [0, old]),
            (Gfx942, PAGE, false, [old, new]),
        ] {
            let returns = if target == Gfx90a { "glc" } else { "sc0" };
            let source = format!(
                "v_mov_b32 v11, 0; global_store_dwordx2 v1, v[6:7], s[0:1]
                 global_atomic_{atomic}, s[0:1] {returns}; global_load_dwordx2 v[8:9], v1, s[0:1]"
            );
            let mut rig = prepare(target, &source, address, [old, operand, 0]);
            rig.gpu.recorder = checked
                .then(|| Recorder { bytes: vec![0; 2 * PAGE as usize], ..Default::default() });
            let mut rig = rig.finish();
            assert_eq!([pair(&mut rig, 10), pair(&mut rig, 8)], want, "{atomic} on {target}");
        }
    }
}
