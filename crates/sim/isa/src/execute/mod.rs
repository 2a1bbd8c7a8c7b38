//! What instructions do. Each is bound once to a closure that carries it out for a whole wave.

mod gang;
mod memory;
mod scalar;
mod source;
mod vector;

pub(crate) use gang::{GANG_LANES, Gang};
pub(crate) use memory::{Lds, Memory, Tape, Translations, preload};

use crate::FaultKind;
use crate::gws::Ticket;
use crate::host::Simd;
use crate::instruction::{Fields, Instruction};
use crate::wave::Wave;

/// Carries out one instruction in each wave, and tells whether any has stopped.
pub(crate) type Operation = Box<dyn Fn(&mut Gang) -> bool + Send>;

/// `Ok(None)` for an instruction that is not executed, and `Err` naming a feature that is not.
type Binding = Result<Option<Operation>, &'static str>;

/// `Ok` goes on to the next instruction.
pub(crate) type Flow = Result<(), Stop>;

/// Why a wave leaves straight-line code. Small enough to be returned in registers.
pub(crate) enum Stop {
    Jump(u64),
    Sleep,
    /// It waits for a load, and the other waves get their turn.
    Stall,
    Arrive(Arrival),
    /// It waits at a barrier that it has arrived at earlier.
    Barrier,
    GlobalSync(Box<Ticket>),
    End,
    /// It has loaded bytes that were never set, and runs the instruction here again with a twin.
    Fork(u64),
    /// A twin's access goes elsewhere than the wave's, in this lane.
    Parted(usize),
    Fault(Box<LaneFault>),
}

/// What a wave does as it arrives at its barrier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    Waiting,
    GoingOn,
    /// It goes on, with SCC set if it was the first.
    Asking,
}

pub(crate) struct LaneFault {
    pub kind: FaultKind,
    /// `None` if it concerns the whole wave.
    pub lane: Option<usize>,
}

impl Stop {
    #[cold]
    pub fn wave_fault(kind: FaultKind) -> Self {
        Self::Fault(Box::new(LaneFault { kind, lane: None }))
    }

    /// The core adds the instruction's name.
    #[cold]
    pub fn not_modelled(what: &'static str) -> Self {
        Self::wave_fault(FaultKind::NotModelled { what, mnemonic: None })
    }

    #[cold]
    fn lane_fault(kind: FaultKind, lane: usize) -> Self {
        Self::Fault(Box::new(LaneFault { kind, lane: Some(lane) }))
    }
}

/// All that one wave's instruction can touch.
pub(crate) struct Context<'a, 'turn> {
    pub wave: &'a mut Wave,
    pub lds: &'a mut Lds,
    pub memory: &'a mut Memory<'turn>,
    pub staging: &'a mut Staging,
    pub simd: Simd,
}

impl<'turn> Context<'_, 'turn> {
    /// Another of the same, for a call that is not inlined. This one can then stay in registers.
    #[inline(always)]
    fn again(&mut self) -> Context<'_, 'turn> {
        let Self { wave, lds, memory, staging, simd } = self;
        Context { wave, lds, memory, staging, simd: *simd }
    }
}

/// Working space that lives from one instruction to the next only to spare initialising it.
#[derive(Default)]
pub(crate) struct Staging {
    alu: vector::Staging,
    memory: memory::Staging,
}

/// Binds an instruction that is followed by address `next`. `illegal` is its fault, should it turn
/// out not to be allowed when it runs. `None` if there is nothing to do.
pub(crate) fn bind(
    instruction: &Instruction,
    next: u64,
    illegal: FaultKind,
) -> Result<Option<Operation>, FaultKind> {
    let (name, target) = (instruction.meaning, instruction.target);
    let lacking = |what| FaultKind::NotModelled { what, mnemonic: Some(instruction.mnemonic) };
    if instruction.reads_trap_registers() {
        return Err(lacking("a trap handler's register"));
    }
    let operation = match &instruction.fields {
        Fields::Scalar(fields) if scalar::is_idle(name, fields, target) => return Ok(None),
        Fields::Scalar(fields) if name.contains("_f16") || name.contains("_f32") => {
            vector::bind_for_scalar_unit(name, fields, target).map_err(lacking)?
        }
        Fields::Scalar(fields) => scalar::bind(name, fields, target, next).map_err(lacking)?,
        Fields::Vector(fields) => vector::bind(name, fields, target).map_err(lacking)?,
        Fields::Dual(operations) => vector::bind_dual(operations, target).map_err(lacking)?,
        Fields::ScalarMemory(fields) => memory::bind_scalar(name, *fields),
        Fields::Lds(fields) => memory::bind_lds(name, *fields, target, illegal),
        Fields::Flat(fields) => memory::bind_flat(name, *fields, target),
        Fields::Buffer(fields) => memory::bind_buffer(name, *fields, target),
        Fields::Image(fields) => memory::bind_image(name, *fields, target, illegal),
    };
    operation.map(Some).ok_or(illegal)
}

/// Whether the next instruction is likely to be entered on its own, or not to be code at all.
pub(crate) fn ends_block(mnemonic: &str) -> bool {
    ["s_branch", "s_setpc", "s_swappc", "s_call", "s_endpgm", "s_barrier"]
        .iter()
        .any(|family| mnemonic.starts_with(family))
}

fn operation(run: impl Fn(&mut Context) -> Flow + Send + 'static) -> Option<Operation> {
    Some(Box::new(move |gang| {
        gang.each(
            #[inline(always)]
            |context| run(context),
        )
    }))
}

/// An operation that is compiled for the host's vector instructions. `run` must be `#[inline(always)]`.
fn vectorised(run: impl Fn(&mut Context) -> Flow + Send + 'static) -> Option<Operation> {
    Some(Box::new(move |gang| {
        let run = &run;
        gang.simd.run_knowing(
            gang,
            #[inline(always)]
            move |simd, gang| {
                gang.each(
                    #[inline(always)]
                    |context| {
                        context.simd = simd;
                        run(context)
                    },
                )
            },
        )
    }))
}

/// The same for one wave.
fn vectorised_for_one(run: impl Fn(&mut Context) -> Flow) -> impl Fn(&mut Context) -> Flow {
    move |context| {
        context.simd.run_knowing(
            context,
            #[inline(always)]
            |simd, context| run(&mut Context { simd, ..context.again() }),
        )
    }
}

/// An operation that only changes the wave's registers.
fn on_wave(run: impl Fn(&mut Wave) + Send + 'static) -> Option<Operation> {
    operation(move |context| {
        run(context.wave);
        Ok(())
    })
}

fn nothing() -> Option<Operation> {
    on_wave(|_| ())
}
