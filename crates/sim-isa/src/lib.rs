//! Decodes and executes AMDGPU gfx90a machine code, one workgroup at a time.
#![allow(dead_code)]

mod device;
mod dispatch;
mod fault;
mod gws;

pub use device::{Access, CacheOperation, Checker, Device, Mapping, Path, Refused};
pub use dispatch::{Dispatch, KernelDescriptor, Placement};
pub use fault::{AccessKind, Fault, FaultKind};
pub use gws::GlobalWaveSync;

/// Lanes in a wave.
pub const LANES: usize = 64;

/// Why [`Core::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every wave has ended.
    Done,
    /// The budget is spent.
    Yielded,
    /// Every wave sleeps or waits for something outside the workgroup. Run it again later.
    Waiting,
    /// The workgroup cannot go on.
    Fault(Fault),
}

/// The waves and LDS of one workgroup. Reuse it: starting it again allocates nothing.
#[derive(Default)]
pub struct Workgroup {
    pc: u64,
}

impl Workgroup {
    /// Makes this workgroup `id` of `dispatch`, at its first instruction.
    pub fn start(&mut self, dispatch: &Dispatch, _id: [u32; 3], _placement: Placement) {
        self.pc = dispatch.kernel.entry;
    }
}

/// One thread's executor for one GPU, with its decoded code and cached translations.
#[derive(Default)]
pub struct Core {
    instructions: u64,
}

impl Core {
    /// Runs `workgroup` for about `budget` wave instructions.
    pub fn run(&mut self, workgroup: &mut Workgroup, _: &mut dyn Device, _budget: u64) -> Outcome {
        let kind = FaultKind::IllegalInstruction { encoding: [0; 2], mnemonic: None };
        Outcome::Fault(Fault { kind, pc: workgroup.pc, wave: 0, lane: 0 })
    }

    /// Forgets decoded code.
    pub fn invalidate_code(&mut self) {}

    /// Forgets every [`Mapping`].
    pub fn invalidate_translations(&mut self) {}

    /// The wave instructions executed since the last call.
    pub fn take_instruction_count(&mut self) -> u64 {
        std::mem::take(&mut self.instructions)
    }
}
