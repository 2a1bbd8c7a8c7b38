//! Runs a workgroup's waves in turns. Neighbours that are at the same instruction take theirs
//! together, as a [`Gang`].

use std::mem;
use std::ops::Range;

use crate::code::{CodeCache, Step};
use crate::execute::{
    Arrival, GANG_LANES, Gang, LaneFault, Memory, Staging, Stop, Tape, Translations, preload,
};
use crate::host::{FloatEnvironment, Simd};
use crate::watch::Touched;
use crate::wave::{State, Wave};
use crate::{Device, Fault, Workgroup, lanes, twin};

/// Instructions in one wave's turn: enough to hide the switch, and a few microseconds lost when
/// the wave only spins on another.
const TURN: u64 = 512;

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

/// One thread's executor for one GPU, with its decoded code and cached translations.
pub struct Core {
    code: CodeCache,
    translations: Translations,
    staging: Box<Staging>,
    tape: Tape,
    simd: Simd,
    instructions: u64,
}

impl Default for Core {
    fn default() -> Self {
        Self { simd: Simd::detect(), ..Self::baseline() }
    }
}

impl Core {
    /// A core that uses none of the host's optional vector instructions.
    pub(crate) fn baseline() -> Self {
        Self {
            code: CodeCache::default(),
            translations: Translations::default(),
            staging: Box::default(),
            tape: Tape::default(),
            simd: Simd::BASELINE,
            instructions: 0,
        }
    }

    /// Forgets decoded code.
    pub fn invalidate_code(&mut self) {
        self.code.clear();
    }

    /// Forgets every [`Mapping`](crate::Mapping).
    pub fn invalidate_translations(&mut self) {
        self.translations.clear();
    }

    /// The wave instructions executed since the last call.
    pub fn take_instruction_count(&mut self) -> u64 {
        mem::take(&mut self.instructions)
    }

    /// Runs `workgroup` for about `budget` wave instructions.
    pub fn run(
        &mut self,
        workgroup: &mut Workgroup,
        device: &mut dyn Device,
        budget: u64,
    ) -> Outcome {
        let outcome = self.take_turns(workgroup, device, budget);
        if let Some(checker) = device.checker() {
            checker.paused(outcome, &mut workgroup.whereabouts());
        }
        outcome
    }

    fn take_turns(
        &mut self,
        workgroup: &mut Workgroup,
        device: &mut dyn Device,
        budget: u64,
    ) -> Outcome {
        let _ieee = FloatEnvironment::enter(0);
        self.code.set_target(workgroup.target);
        let limit = self.instructions.saturating_add(budget);
        // Turns in a row in which a wave could not run, chose to sleep or only polled.
        let mut idle = 0;
        while workgroup.live > 0 {
            if idle >= workgroup.wave_count {
                return Outcome::Waiting;
            }
            if self.instructions >= limit {
                return Outcome::Yielded;
            }
            let Some(members) = next_gang(workgroup, device) else {
                idle += 1;
                continue;
            };
            match self.take_turn(workgroup, members.clone(), device, limit) {
                Ok(progressed) => idle = if progressed { 0 } else { idle + members.len() },
                Err(fault) => return Outcome::Fault(fault),
            }
        }
        Outcome::Done
    }

    /// Gives some waves their turn, and tells whether any got on.
    fn take_turn(
        &mut self,
        workgroup: &mut Workgroup,
        members: Range<usize>,
        device: &mut dyn Device,
        limit: u64,
    ) -> Result<bool, Fault> {
        let waves = &mut workgroup.waves[members.clone()];
        let mut simd = self.simd;
        simd.width = waves[0].width;
        let mut memory =
            Memory::new(device, &mut self.translations, &mut self.tape, members.start as u32, simd);
        let mut gang = Gang {
            waves,
            stops: Default::default(),
            lds: &mut workgroup.lds,
            memory: &mut memory,
            staging: &mut self.staging,
            simd,
        };
        let limit = limit.min(self.instructions + TURN * members.len() as u64);
        let (code, count) = (&mut self.code, &mut self.instructions);
        if gang.waves[0].twin.is_none() {
            run_gang(&mut gang, code, count, limit, |gang, step| (step.operation)(gang));
        } else {
            let mut twin = gang.waves[0].twin.take();
            run_gang(&mut gang, code, count, limit, |gang, step| twin::run(gang, step, &mut twin));
            gang.waves[0].twin = twin.filter(|twin| !twin.has_registers_of(&gang.waves[0]));
        }

        let stops = gang.stops;
        let mut progressed = false;
        for (index, (stop, touched)) in members.zip(stops.into_iter().zip(memory.touched)) {
            progressed |=
                end_turn(workgroup, index, stop, touched, memory.pc).map_err(|mut fault| {
                    self.code.name_in(&mut fault.kind, memory.pc, &mut memory);
                    let wave = &mut workgroup.waves[index];
                    let lane = fault.lane.unwrap_or(lanes::first(wave.exec())) as u32;
                    wave.pc = memory.pc;
                    Fault { kind: fault.kind, pc: memory.pc, wave: index as u32, lane }
                })?;
        }
        if workgroup.barrier.is_full(workgroup.live) {
            memory.tell(|checker, _| checker.barrier(&mut workgroup.whereabouts()));
            workgroup.barrier.open(&mut workgroup.waves[..workgroup.wave_count]);
        }
        Ok(progressed)
    }
}

/// The wave whose turn it is, if it can run, and those after it that are at the same instruction.
fn next_gang(workgroup: &mut Workgroup, device: &dyn Device) -> Option<Range<usize>> {
    let first = workgroup.turn;
    let (leader, others) = workgroup.waves[first..workgroup.wave_count].split_first()?;
    let is_along = |wave: &&Wave| {
        matches!(wave.state, State::Ready) && wave.pc == leader.pc && wave.twin.is_none()
    };
    let room = GANG_LANES / leader.width.lanes() - 1;
    let size = match leader.state {
        State::Ready if leader.twin.is_some() => 1,
        State::Ready => 1 + others.iter().take(room).take_while(is_along).count(),
        State::Preloading { .. } => 1,
        State::AtGlobalSync(ticket) => {
            device.global_wave_sync().is_some_and(|unit| unit.redeem(ticket)).into()
        }
        State::AtBarrier | State::Ended => 0,
    };
    let next = first + size.max(1);
    workgroup.turn = if next == workgroup.wave_count { 0 } else { next };
    (size > 0).then_some(first..next)
}

/// Runs until a wave stops, the waves part ways, or `count` reaches `limit`. Each is then left at its
/// next instruction, and any stop other than a jump is in `stops`.
fn run_gang(
    gang: &mut Gang,
    code: &mut CodeCache,
    count: &mut u64,
    limit: u64,
    mut run: impl FnMut(&mut Gang, &Step) -> bool,
) {
    let (mut pc, size) = (gang.waves[0].pc, gang.waves.len() as u64);
    gang.memory.pc = pc;
    if let State::Preloading { address, first, words } = gang.waves[0].state {
        gang.each(|context| preload(context, address, first, words.into()));
        return;
    }
    while *count < limit {
        gang.memory.pc = pc;
        let block = match code.block(pc, gang.memory) {
            Ok(block) => block,
            Err(stop) => {
                gang.stops[0] = Some(stop);
                break;
            }
        };
        let last = block.steps.iter().find(|step| {
            gang.memory.pc = step.pc;
            run(gang, step)
        });
        *count += size * u64::from(last.map_or(block.count, |step| step.count));
        pc = last.map_or(block.end, |step| step.pc.wrapping_add(step.size.into()));
        if last.is_some() {
            let Some(target) = gang.take_common_jump() else { break };
            pc = target;
        }
    }
    for (wave, stop) in gang.waves.iter_mut().zip(&mut gang.stops) {
        wave.pc = match stop.take_if(|stop| matches!(stop, Stop::Jump(_))) {
            Some(Stop::Jump(target)) => target,
            _ => pc,
        };
    }
}

/// Acts on why a wave's turn has ended, at `pc`, and tells whether it got on.
fn end_turn(
    workgroup: &mut Workgroup,
    index: usize,
    stop: Option<Stop>,
    touched: Touched,
    pc: u64,
) -> Result<bool, Box<LaneFault>> {
    let wave = &mut workgroup.waves[index];
    let is_asleep = matches!(stop, Some(Stop::Sleep));
    if let Some(watch) = &mut workgroup.watch {
        watch.note_turn(wave, touched, is_asleep);
    }
    let repeats = mem::replace(&mut wave.touched, touched) == touched;
    let spins = repeats && touched.polled.is_some() && stop.is_none();
    wave.state = match wave.undeclared.map(Stop::wave_fault).or(stop) {
        None | Some(Stop::Jump(_) | Stop::Sleep | Stop::Stall | Stop::Parted(_)) => State::Ready,
        Some(Stop::Fork(again)) => {
            (wave.pc, wave.twin) = (again, Some(Box::new(wave.clone())));
            State::Ready
        }
        Some(Stop::GlobalSync(ticket)) => {
            wave.barrier_pc = pc;
            State::AtGlobalSync(*ticket)
        }
        Some(Stop::Arrive(arrival)) => {
            wave.barrier_pc = pc;
            let is_first = workgroup.barrier.arrive(wave);
            if arrival == Arrival::Asking {
                wave.scc = is_first;
            }
            if arrival == Arrival::Waiting { State::AtBarrier } else { State::Ready }
        }
        Some(Stop::Barrier) => State::AtBarrier,
        Some(Stop::End) => {
            workgroup.barrier.forget(wave);
            workgroup.live -= 1;
            State::Ended
        }
        Some(Stop::Fault(fault)) => return Err(fault),
    };
    Ok(!spins && !is_asleep)
}
