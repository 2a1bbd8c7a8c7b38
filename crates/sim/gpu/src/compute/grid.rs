//! The workgroups of one dispatch: which have started, and whose turn it is.
//!
//! A workgroup runs to its end if it can. One that waits, or runs for long, makes way for another,
//! up to as many as the real GPU would hold at once. So workgroups may wait for each other exactly
//! when they could on hardware, and an ordinary dispatch keeps few of them in memory.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use sim_isa::{Dispatch, Fault, Outcome, Placement, Waiting, Watch, Workgroup};
use sim_machine::Counter;

use crate::fault::Stop;
use crate::symbols::Code;
use crate::{Bus, Device, Queue};

/// The slices in a row that a busy workgroup gets. It may be spinning on another's result.
const PATIENCE: u32 = 4;

pub(crate) struct Grid {
    pub queue: Arc<Queue>,
    pub dispatch: Dispatch,
    kernel_object: u64,
    /// The compute units that it may use, if not all.
    units: Option<Arc<[u32]>>,
    counts: [u32; 3],
    total: u64,
    residency: u32,
    state: Mutex<State>,
    done: AtomicBool,
    fault: OnceLock<Fault>,
    /// Whether the worker threads know of it.
    pub(super) is_shared: AtomicBool,
}

#[derive(Default)]
struct State {
    started: u64,
    /// Workgroups that have started and not ended, whether running or parked.
    resident: u32,
    parked: VecDeque<Resident>,
    free_slots: Vec<u32>,
    /// Counts starts, ends, and signs of life from watched workgroups.
    moves: u64,
    /// Wave instructions that the counter, which the threads would contend for, has not been given.
    uncounted: u64,
    is_watched: bool,
    /// The most telling thing that a watched workgroup has been doing since the last move.
    waiting: Option<(Waiting, Option<u64>)>,
}

impl State {
    /// Takes note of what a workgroup's watch has seen, and starts or ends that.
    fn review(&mut self, watch: &mut Option<Watch>) {
        if !self.is_watched {
            (*watch, self.waiting) = (None, None);
            return;
        }
        match watch.get_or_insert_default().waiting() {
            None => (self.moves, self.is_watched) = (self.moves + 1, false),
            waiting => self.waiting = self.waiting.max(waiting),
        }
    }
}

/// A workgroup that has started.
pub(super) struct Resident {
    pub workgroup: Box<Workgroup>,
    pub id: [u32; 3],
    /// Its place among the resident workgroups, which decides its scratch memory.
    slot: u32,
    /// The slices that it has had in a row.
    streak: u32,
}

impl Grid {
    pub fn new(
        queue: Arc<Queue>,
        dispatch: Dispatch,
        kernel_object: u64,
        units: Option<Arc<[u32]>>,
        residency: u32,
    ) -> Self {
        let counts = dispatch.workgroup_count();
        let total = counts.iter().fold(1u64, |total, &count| total.saturating_mul(count.into()));
        Self {
            queue,
            dispatch,
            kernel_object,
            units,
            counts,
            total,
            residency,
            state: Mutex::default(),
            done: AtomicBool::new(total == 0),
            fault: OnceLock::new(),
            is_shared: AtomicBool::new(false),
        }
    }

    pub fn is_done(&self) -> bool {
        self.done.load(Acquire)
    }

    /// Whether it is done or has faulted.
    pub fn has_ended(&self) -> bool {
        self.is_done() || self.fault.get().is_some()
    }

    /// Whether a second thread would find a workgroup to run.
    pub(super) fn has_work_to_share(&self) -> bool {
        let state = self.state.lock();
        state.parked.len() > 1 || self.can_start(&state)
    }

    pub fn moves(&self) -> u64 {
        self.state.lock().moves
    }

    pub fn set_watched(&self, is_watched: bool) {
        self.state.lock().is_watched = is_watched;
    }

    /// What a watched grid that has made no move is doing.
    pub fn describe_wait(&self, bus: &mut Bus<'_>) -> String {
        let (waiting, unstarted) = {
            let state = self.state.lock();
            (state.waiting, self.total - state.started)
        };
        let (waiting, pc) = waiting.unwrap_or((Waiting::ForOtherGroups, None));
        let place = self.code().place(bus, pc);
        match unstarted {
            0 => format!("{place} {waiting}"),
            _ => format!(
                "{place} {waiting}, and {unstarted} of its {} workgroups have no room to start",
                self.total
            ),
        }
    }

    fn code(&self) -> Code {
        Code { kernel_object: self.kernel_object, entry: self.dispatch.kernel.entry }
    }

    fn can_start(&self, state: &State) -> bool {
        state.started < self.total && state.resident < self.residency
    }

    /// The workgroup whose turn it is, and whether it is new. A new one is made from `spare`.
    pub(super) fn take(
        &self,
        device: &Device,
        spare: impl FnOnce() -> Box<Workgroup>,
    ) -> Option<(Resident, bool)> {
        let mut state = self.state.lock();
        if !self.can_start(&state) || state.parked.front().is_some_and(|next| next.streak > 0) {
            return state.parked.pop_front().map(|resident| (resident, false));
        }
        let (nth, slot) = (state.started, state.free_slots.pop().unwrap_or(state.resident));
        state.started += 1;
        state.moves += 1;
        state.resident += 1;
        drop(state);

        let reorder = |nth, observer: &dyn crate::Observer| {
            observer.workgroup_order(nth, self.total, self.residency)
        };
        let id = self.id_of(device.observers.iter().map(Box::as_ref).fold(nth, reorder));
        let mut workgroup = spare();
        workgroup.start(&self.dispatch, id, self.placement(device, nth, slot));
        Some((Resident { workgroup, id, slot, streak: 0 }, true))
    }

    /// Takes a workgroup back after its turn. Returns its storage if it has ended.
    pub(super) fn give_back(
        &self,
        device: &Device,
        mut resident: Resident,
        outcome: Outcome,
        instructions: u64,
    ) -> Option<Box<Workgroup>> {
        let mut state = self.state.lock();
        state.review(&mut resident.workgroup.watch);
        state.uncounted += instructions;
        // Before the last workgroup ends, so the count is whole when the dispatch completes.
        if outcome != Outcome::Done || state.started == self.total {
            device.counters.add(Counter::WaveInstructions, mem::take(&mut state.uncounted));
        }
        match outcome {
            Outcome::Yielded if resident.streak + 1 < PATIENCE => {
                resident.streak += 1;
                state.parked.push_front(resident);
            }
            Outcome::Yielded | Outcome::Waiting => {
                resident.streak = 0;
                state.parked.push_back(resident);
            }
            Outcome::Done => {
                state.resident -= 1;
                state.moves += 1;
                if state.started < self.total {
                    state.free_slots.push(resident.slot);
                } else if state.resident == 0 {
                    self.done.store(true, Release);
                }
                return Some(resident.workgroup);
            }
            Outcome::Fault(fault) => _ = self.fault.set(fault),
        }
        None
    }

    fn id_of(&self, linear: u64) -> [u32; 3] {
        let [x, y, _] = self.counts.map(u64::from);
        if linear < x {
            return [linear as u32, 0, 0];
        }
        [linear % x, linear / x % y, linear / x / y].map(|id| id as u32)
    }

    /// Deals workgroups to compute units in turn. As in the driver's masks, consecutive units lie
    /// on consecutive dies, and then on consecutive shader engines.
    fn placement(&self, device: &Device, nth: u64, slot: u32) -> Placement {
        let gpu = &device.gpus()[self.queue.layout().gpu];
        let unit = match &self.units {
            Some(units) => units[nth as usize % units.len()],
            None => nth as u32 % gpu.compute_units,
        };
        // RDNA's masks have the two units of a pair side by side.
        let together = if self.dispatch.target.is_rdna() { 2 } else { 1 };
        let (member, unit) = (unit % together, unit / together);
        let first_wave = slot * self.dispatch.waves_per_workgroup();
        Placement {
            die: (unit % gpu.xccs) as u8,
            shader_engine: (unit % gpu.shader_engines / gpu.xccs) as u8,
            compute_unit: (unit / gpu.shader_engines * together + member) as u8,
            scratch_offset: u64::from(first_wave) * u64::from(self.dispatch.scratch_wave_bytes),
        }
    }

    /// Fails if a workgroup has faulted.
    #[inline]
    pub fn check(&self, bus: &mut Bus<'_>) -> Result<(), Stop> {
        let Some(fault) = self.fault.get() else { return Ok(()) };
        Err(Stop::of_wave(bus, fault, self.code()))
    }
}
