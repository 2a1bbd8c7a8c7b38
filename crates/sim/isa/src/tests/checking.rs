//! What a [`Checker`](crate::Checker) sees.

use super::rig::{CODE, DATA, Recorder, Rig};
use crate::{Access, AccessKind, CacheOperation, Fault, FaultKind, Outcome, Path};

fn checked(source: &str) -> Rig {
    let mut rig = Rig::new(source);
    rig.gpu.recorder = Some(Recorder { bytes: vec![7; 1001], ..Recorder::default() });
    rig
}

#[test]
fn it_performs_every_access() {
    let mut rig = checked(
        "v_lshlrev_b32 v1, 3, v0; s_mov_b64 exec, 0x3b
         global_store_dwordx2 v1, v[0:1], s[0:1] slc
         s_load_dwordx2 s[2:3], s[0:1], 8 glc
         s_mov_b64 exec, 2; global_atomic_add v8, v1, v1, s[0:1] glc
         buffer_wbl2; buffer_invl2; buffer_wbinvl1_vol; s_dcache_inv; s_dcache_wb",
    )
    .finish();
    assert_eq!((rig.wave().scalar_pair(2), rig.wave().vector(8)[1]), (8 << 32 | 1, 1));
    assert_eq!(rig.gpu.data[1], 0x0f0e_0d0c_0b0a_0908, "real memory is left to the checker");

    let recorder = rig.gpu.recorder.unwrap();
    let store = Access {
        address: DATA,
        lane: 0,
        lane_size: 8,
        wave: 0,
        pc: CODE + 8,
        path: Path::Vector,
        glc: false,
    };
    let later = Access { address: DATA + 8, glc: true, ..store };
    let accesses = [
        (store, 16),
        (Access { address: DATA + 24, lane: 3, ..store }, 24),
        (Access { pc: CODE + 16, path: Path::Scalar, ..later }, 8),
        (Access { pc: CODE + 28, lane: 1, lane_size: 4, ..later }, 4),
    ];
    assert_eq!(recorder.accesses, accesses);
    assert_eq!(recorder.bytes[8..17], [9, 0, 0, 0, 8, 0, 0, 0, 7]);
    use CacheOperation::*;
    let caches = [WriteBackL2, InvalidateL2, InvalidateVectorL1, InvalidateScalar, WriteBackScalar];
    assert_eq!(recorder.caches, caches);
}

#[test]
fn refusals_and_lds_overruns_are_faults_of_one_lane() {
    let access = AccessKind::Read;
    for (source, kind) in [
        (
            "global_load_dword v8, v1, s[0:1] offset:900",
            FaultKind::Memory { address: DATA + 1001, access },
        ),
        (
            "ds_read_b32 v8, v1 offset:900",
            FaultKind::LdsOverrun { offset: 1000, size: 4, allocated: 1000, access },
        ),
    ] {
        let outcome = checked(&format!("v_lshlrev_b32 v1, 2, v0; {source}")).run();
        assert_eq!(outcome, Outcome::Fault(Fault { kind, pc: CODE + 4, wave: 0, lane: 25 }));
    }
}
