//! One device thread's means of reaching memory and running waves.

use std::sync::Arc;

use sim_isa::{
    AccessKind, Checker, Core, Fault, FaultKind, GlobalWaveSync, Mapping, Outcome, Workgroup,
};

use super::Grid;
use crate::backoff::Progress;
use crate::memory::{Reader, TranslationCache};
use crate::{Bus, Device, MemoryFault, Queue, clock};

/// The wave instructions in a slice: a fraction of a millisecond, which is how long other queues,
/// and a host thread that unmaps memory, may have to wait.
const SLICE: u64 = 16_384;
/// What starting or resuming a workgroup costs, in wave instructions.
const TURN_COST: u64 = 16;
/// A slice in which this many turns end in a wait has nothing better to do.
const WAITS_PER_SLICE: u32 = 32;
/// The storage of this many ended workgroups is kept for reuse.
const MAX_SPARE: usize = 256;

#[allow(clippy::vec_box, reason = "workgroups move between lists, and are large")]
type Spare = Vec<Box<Workgroup>>;

pub(crate) struct Executor {
    device: &'static Device,
    reader: Reader,
    /// For each GPU that this thread has served.
    caches: Vec<Option<Box<Caches>>>,
    spare: Spare,
}

#[derive(Default)]
struct Caches {
    core: Core,
    translations: TranslationCache,
    generation: u64,
    code_generation: u64,
}

/// A stretch of work for one queue, during which no memory goes away.
pub(crate) struct Session<'a> {
    pub device: &'static Device,
    pub bus: Bus<'a>,
    core: &'a mut Core,
    spare: &'a mut Spare,
}

impl Executor {
    pub fn new(device: &'static Device) -> Self {
        let caches = device.gpus().iter().map(|_| None).collect();
        Self { device, reader: device.memory().reader(), caches, spare: Vec::new() }
    }

    /// Runs `work`, which must be brief, unless `queue` is suspended or stopped.
    pub fn on_behalf_of<R>(
        &mut self,
        queue: &Queue,
        work: impl FnOnce(&mut Session<'_>) -> R,
    ) -> Option<R> {
        let (device, gpu) = (self.device, queue.layout().gpu);
        let caches = &mut **self.caches[gpu].get_or_insert_default();
        self.reader.enter(|generation| {
            if !queue.is_runnable() {
                return None;
            }
            if caches.generation != generation {
                caches.generation = generation;
                caches.translations = TranslationCache::default();
                caches.core.invalidate_translations();
            }
            let code_generation = device.code_generation();
            if caches.code_generation != code_generation {
                caches.code_generation = code_generation;
                caches.core.invalidate_code();
            }
            // SAFETY: this is inside `enter`, and the cache has just been brought up to date.
            let bus = unsafe { Bus::new(device.memory(), gpu, &mut caches.translations) };
            Some(work(&mut Session { device, bus, core: &mut caches.core, spare: &mut self.spare }))
        })
    }
}

impl Session<'_> {
    /// Runs a slice of `grid`, and calls in the worker threads if much is left.
    pub fn run_and_share(&mut self, grid: &Arc<Grid>) -> Progress {
        let progress = self.run(grid);
        if progress == Progress::Busy && !grid.has_ended() {
            self.device.workers.share(self.device, grid);
        }
        progress
    }

    pub(super) fn run(&mut self, grid: &Grid) -> Progress {
        let device = self.device;
        let (mut executed, mut turns, mut waits, mut advanced) = (0, 0, 0, false);
        let spent = |executed, turns| executed + turns * TURN_COST >= SLICE;
        while !spent(executed, turns) && waits < WAITS_PER_SLICE && !grid.has_ended() {
            let spare = || self.spare.pop().unwrap_or_default();
            let Some((mut resident, is_new)) = grid.take(device, spare) else { break };
            let mut observers = device.observers.iter();
            let checker = observers.find_map(|each| {
                each.checker(device.memory(), &grid.queue, &grid.dispatch, resident.id)
            });
            let mut port = Port { device, bus: &mut self.bus, queue: &grid.queue, checker };
            let mut outcome = self.core.run(&mut resident.workgroup, &mut port, SLICE);
            drop(port);
            if let Outcome::Fault(fault) = &outcome {
                for observer in device.observers {
                    observer.faulted(&grid.queue, &grid.dispatch, resident.id, fault);
                }
            }
            if let Err(MemoryFault { address, .. }) = self.bus.confirm() {
                // Only the address is known, so observers hear no more than that the queue stops.
                let kind = FaultKind::Memory { address, access: AccessKind::Read };
                let pc = grid.dispatch.kernel.entry;
                outcome = Outcome::Fault(Fault { kind, pc, wave: 0, lane: 0 });
            }

            let instructions = self.core.take_instruction_count();
            executed += instructions;
            turns += 1;
            waits += u32::from(outcome == Outcome::Waiting);
            advanced |= is_new || outcome != Outcome::Waiting;
            let ended = grid.give_back(device, resident, outcome, instructions);
            self.spare.extend(ended.filter(|_| self.spare.len() < MAX_SPARE));
        }
        if advanced || spent(executed, turns) { Progress::Busy } else { Progress::WavesWaiting }
    }
}

/// The GPU, as one turn of a workgroup sees it.
struct Port<'a, 'bus> {
    device: &'a Device,
    bus: &'a mut Bus<'bus>,
    queue: &'a Queue,
    checker: Option<Box<dyn Checker + 'a>>,
}

// SAFETY: a core runs only within a session, which first drops its translations if any memory has
// been unmapped, and which holds off further unmapping. Pages that the program takes away unseen
// get placeholders.
unsafe impl sim_isa::Device for Port<'_, '_> {
    fn translate(&mut self, address: u64) -> Option<Mapping> {
        self.bus.translate(address)
    }

    fn shader_clock(&mut self) -> u64 {
        clock::cycles(self.device.gpus()[self.queue.layout().gpu].clock_mhz)
    }

    fn real_time_clock(&mut self) -> u64 {
        clock::ticks()
    }

    fn interrupt(&mut self, payload: u32) {
        self.device.host.interrupt(payload);
    }

    fn global_wave_sync(&self) -> Option<&GlobalWaveSync> {
        self.queue.wave_sync()
    }

    fn checker(&mut self) -> Option<&mut dyn Checker> {
        self.checker.as_mut().map(|checker| checker.as_mut() as &mut dyn Checker)
    }
}
