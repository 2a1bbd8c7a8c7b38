//! A small GPU on which to run a few instructions.

use super::llvm;
use crate::lanes::Lanes;
use crate::wave::Wave;
use crate::{
    Access, CacheOperation, Checker, Core, Device, Dispatch, GlobalWaveSync, KernelDescriptor,
    Mapping, Outcome, Placement, Refused, Target, Width, Workgroup,
};

/// Read-only.
pub const CODE: u64 = 0x7000_0000_0000;
/// Two pages, mapped separately. The second is fine-grained.
pub const DATA: u64 = 0x12_3400_0000;
pub const PAGE: u64 = 0x8000;
/// What registers hold before a test writes them.
pub const UNTOUCHED: u32 = 0xdddd_dddd;

pub struct Gpu {
    pub code: Vec<u8>,
    pub data: Vec<u64>,
    pub interrupts: Vec<u32>,
    pub translations: usize,
    pub sync: Option<GlobalWaveSync>,
    pub recorder: Option<Recorder>,
}

// SAFETY: tests do not resize `code` or `data` under a core that has seen them.
unsafe impl Device for Gpu {
    fn translate(&mut self, address: u64) -> Option<Mapping> {
        self.translations += 1;
        let (code, data) = (self.code.as_mut_ptr(), self.data.as_mut_ptr().cast::<u8>());
        let page = |at| Mapping {
            start: DATA + at,
            len: PAGE,
            host: data.wrapping_add(at as usize),
            writable: true,
            fine_grained: at != 0,
        };
        [
            Mapping {
                start: CODE,
                len: self.code.len() as u64,
                host: code,
                writable: false,
                ..page(0)
            },
            page(0),
            page(PAGE),
        ]
        .into_iter()
        .find(|mapping| address.wrapping_sub(mapping.start) < mapping.len)
    }

    fn shader_clock(&mut self) -> u64 {
        0x1111_0000_2222
    }

    fn real_time_clock(&mut self) -> u64 {
        0x3333_0000_4444
    }

    fn interrupt(&mut self, payload: u32) {
        self.interrupts.push(payload);
    }

    fn global_wave_sync(&self) -> Option<&GlobalWaveSync> {
        self.sync.as_ref()
    }

    fn checker(&mut self) -> Option<&mut dyn Checker> {
        self.recorder.as_mut().map(|recorder| recorder as _)
    }
}

/// A checker with memory of its own at `DATA`.
#[derive(Default)]
pub struct Recorder {
    pub bytes: Vec<u8>,
    /// With their lengths.
    pub accesses: Vec<(Access, usize)>,
    pub caches: Vec<CacheOperation>,
}

impl Recorder {
    fn range(&mut self, access: &Access, len: usize) -> Result<&mut [u8], Refused> {
        self.accesses.push((*access, len));
        let refused = Refused { address: access.address.max(DATA + self.bytes.len() as u64) };
        self.bytes
            .get_mut((access.address - DATA) as usize..)
            .and_then(|b| b.get_mut(..len))
            .ok_or(refused)
    }
}

impl Checker for Recorder {
    fn load(&mut self, access: &Access, data: &mut [u8]) -> Result<(), Refused> {
        self.range(access, data.len()).map(|bytes| data.copy_from_slice(bytes))
    }

    fn store(&mut self, access: &Access, data: &[u8]) -> Result<(), Refused> {
        self.range(access, data.len()).map(|bytes| bytes.copy_from_slice(data))
    }

    fn atomic(&mut self, access: &Access, update: &dyn Fn(u64) -> u64) -> Result<u64, Refused> {
        let bytes = self.range(access, access.lane_size as usize)?;
        let old = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        bytes.copy_from_slice(&update(old).to_le_bytes()[..bytes.len()]);
        Ok(old)
    }

    fn cache(&mut self, _: u32, operation: CacheOperation) {
        self.caches.push(operation);
    }
}

/// Waves start as compiled HIP does, with `v0` the work-item id, `s[0:1]` = `DATA`, and 1000 bytes
/// of LDS. Byte `n` of the data is `n % 256`.
pub struct Rig {
    pub gpu: Gpu,
    pub core: Core,
    pub dispatch: Dispatch,
    pub workgroup: Workgroup,
}

impl Rig {
    pub fn new(source: &str) -> Self {
        Self::on(Target::Gfx90a, source)
    }

    pub fn on(target: Target, source: &str) -> Self {
        Self::with_code(target, llvm::assemble(target, &format!("{source};s_endpgm")))
    }

    pub fn with_code(target: Target, code: Vec<u8>) -> Self {
        let word =
            |index: u64| u64::from_le_bytes(std::array::from_fn(|n| (index * 8 + n as u64) as u8));
        let data = (0..2 * PAGE / 8).map(word).collect();
        let dispatch = Dispatch {
            target,
            sram_ecc: !target.is_rdna(),
            kernel: KernelDescriptor {
                entry: CODE,
                rsrc1: 0xaf_033f,
                rsrc2: 2 << 1,
                rsrc3: if target.is_rdna() { 0 } else { 0x3f },
                properties: 1 << 3,
                ..Default::default()
            },
            grid_size: [64, 1, 1],
            workgroup_size: [64, 1, 1],
            group_segment_size: 1000,
            kernarg_address: DATA,
            scratch_descriptor: [DATA as u32, (DATA >> 32) as u32, 0, 0],
            scratch_wave_bytes: 4096,
            shared_aperture: 1 << 48,
            private_aperture: 2 << 48,
            ..Default::default()
        };
        let gpu =
            Gpu { code, data, interrupts: Vec::new(), translations: 0, sync: None, recorder: None };
        let mut rig =
            Self { gpu, core: Core::default(), dispatch, workgroup: Workgroup::default() };
        rig.set_width(if target.is_rdna() { Width::Wave32 } else { Width::Wave64 });
        rig
    }

    /// Starts again, as one wave of this width.
    pub fn set_width(&mut self, width: Width) {
        self.dispatch.kernel.properties = 1 << 3 | u32::from(width == Width::Wave32) << 10;
        self.dispatch.workgroup_size[0] = width.lanes() as u16;
        self.dispatch.grid_size[0] = width.lanes() as u32;
        self.restart();
    }

    pub fn with_waves(mut self, waves: u16) -> Self {
        self.dispatch.workgroup_size[0] = self.dispatch.kernel.width().lanes() as u16 * waves;
        self.dispatch.grid_size[0] = self.dispatch.workgroup_size[0].into();
        self.restart();
        self
    }

    pub fn restart(&mut self) {
        self.workgroup.start(&self.dispatch, [0; 3], Placement::default());
        for register in 1..16 {
            *self.wave().vector_mut(register) = Lanes([UNTOUCHED; 64]);
            self.wave().set_scalar(register as u8 + 1, UNTOUCHED);
        }
    }

    pub fn wave(&mut self) -> &mut Wave {
        &mut self.workgroup.waves[0]
    }

    pub fn run(&mut self) -> Outcome {
        self.core.run(&mut self.workgroup, &mut self.gpu, 100_000)
    }

    pub fn finish(mut self) -> Self {
        assert_eq!(self.run(), Outcome::Done);
        self
    }
}

/// Runs each source as its own program, and gives `check` the finished wave.
pub fn run_each<T>(
    target: Target,
    cases: &[T],
    source: impl Fn(&T) -> &str,
    prepare: impl Fn(&T, &mut Wave),
    check: impl Fn(&T, &Wave) -> Result<(), String>,
) {
    const SPACING: u64 = 512;
    let program = |case| format!("{};s_endpgm;.balign {SPACING};", source(case));
    let code = llvm::assemble(target, &cases.iter().map(program).collect::<String>());
    let mut failures = Vec::new();
    for (index, case) in (0..).zip(cases) {
        let mut rig = Rig::with_code(target, code.clone());
        rig.wave().pc += index * SPACING;
        prepare(case, rig.wave());
        let result = match rig.run() {
            Outcome::Done => check(case, rig.wave()),
            outcome => Err(format!("{outcome:x?}")),
        };
        failures.extend(result.err().map(|problem| format!("{}: {problem}", source(case))));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// A program, and what it leaves in `v8` of each lane.
pub type PerLane = (&'static str, fn(u32) -> u32);

pub fn check_lanes(cases: &[PerLane]) {
    check_lanes_on(Target::Gfx90a, cases);
}

pub fn check_lanes_on(target: Target, cases: &[PerLane]) {
    run_each(
        target,
        cases,
        |case| case.0,
        |_, _| (),
        |(_, want), wave| {
            let mut lanes = (0..wave.width.lanes() as u32).zip(wave.vector(8).0);
            match lanes.find(|&(lane, got)| got != want(lane)) {
                Some((lane, got)) => Err(format!("lane {lane} is {got:#x}, not {:#x}", want(lane))),
                None => Ok(()),
            }
        },
    );
}

/// Each program must stop with a fault whose message has these words.
pub fn check_refusals(cases: &[(&str, &str)]) {
    for (source, words) in cases {
        let Outcome::Fault(fault) = Rig::new(source).run() else { panic!("{source} ran") };
        assert!(fault.to_string().contains(words), "{source}: {fault}");
    }
}
