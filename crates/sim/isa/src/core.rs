//! Runs a workgroup's waves in turns.

use std::mem;

use crate::code::CodeCache;
use crate::execute::{Arrival, Context, Memory, Staging, Stop, Translations, preload};
use crate::host::{FloatEnvironment, Simd};
use crate::wave::State;
use crate::{Device, Fault, Workgroup, lanes};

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
        let _ieee = FloatEnvironment::enter(0);
        self.code.set_target(workgroup.target);
        let limit = self.instructions.saturating_add(budget);
        // Turns in a row in which a wave could not run, chose to sleep or only polled.
        let mut idle = 0;
        while workgroup.live > 0 {
            if idle == workgroup.wave_count {
                return Outcome::Waiting;
            }
            if self.instructions >= limit {
                return Outcome::Yielded;
            }
            let index = workgroup.turn;
            workgroup.turn = if index + 1 == workgroup.wave_count { 0 } else { index + 1 };
            match self.take_turn(workgroup, index, device, limit) {
                Ok(progressed) => idle = if progressed { 0 } else { idle + 1 },
                Err(fault) => return Outcome::Fault(fault),
            }
        }
        Outcome::Done
    }

    /// Gives one wave its turn, and tells whether it got on.
    fn take_turn(
        &mut self,
        workgroup: &mut Workgroup,
        index: usize,
        device: &mut dyn Device,
        limit: u64,
    ) -> Result<bool, Fault> {
        let wave = &mut workgroup.waves[index];
        match wave.state {
            State::Ready | State::Preloading { .. } => {}
            State::AtGlobalSync(ticket)
                if device.global_wave_sync().is_some_and(|unit| unit.redeem(ticket)) => {}
            _ => return Ok(false),
        }
        let width = wave.width;
        let mut context = Context {
            wave,
            lds: &mut workgroup.lds,
            memory: Memory::new(device, &mut self.translations, index as u32, width),
            staging: &mut self.staging,
            simd: self.simd,
        };
        context.simd.width = width;
        let limit = limit.min(self.instructions + TURN);
        let mut stop = run_wave(&mut context, &mut self.code, &mut self.instructions, limit);
        let pc = context.memory.pc;
        if let Stop::Fault(fault) = &mut stop {
            self.code.name_in(&mut fault.kind, pc, &mut context.memory);
        }
        let touched = context.memory.touched;
        if let Some(watch) = &mut workgroup.watch {
            watch.note_turn(wave, touched, &stop);
        }
        let repeats = mem::replace(&mut wave.touched, touched) == touched;
        let spins = repeats && touched.polled.is_some() && matches!(stop, Stop::Jump(_));
        let stop = wave.undeclared.map_or(stop, Stop::wave_fault);
        wave.state = match stop {
            Stop::Jump(_) | Stop::Sleep | Stop::Stall => State::Ready,
            Stop::GlobalSync(ref ticket) => State::AtGlobalSync(**ticket),
            Stop::Arrive(arrival) => {
                let is_first = workgroup.barrier.arrive(wave);
                if arrival == Arrival::Asking {
                    wave.scc = is_first;
                }
                if arrival == Arrival::Waiting { State::AtBarrier } else { State::Ready }
            }
            Stop::Barrier => State::AtBarrier,
            Stop::End => {
                workgroup.barrier.forget(wave);
                workgroup.live -= 1;
                State::Ended
            }
            Stop::Fault(fault) => {
                let lane = fault.lane.unwrap_or(lanes::first(wave.exec())) as u32;
                wave.pc = pc;
                return Err(Fault { kind: fault.kind, pc, wave: index as u32, lane });
            }
        };
        workgroup
            .barrier
            .open_if_full(workgroup.live, &mut workgroup.waves[..workgroup.wave_count]);
        Ok(!spins && !matches!(stop, Stop::Sleep))
    }
}

/// Runs until the wave stops or `count` reaches `limit`, which gives [`Stop::Jump`].
fn run_wave(context: &mut Context, code: &mut CodeCache, count: &mut u64, limit: u64) -> Stop {
    if let State::Preloading { address, first, words } = context.wave.state {
        context.memory.pc = context.wave.pc;
        if let Err(stop) = preload(context, address, first, words.into()) {
            return stop;
        }
    }
    'blocks: while *count < limit {
        context.memory.pc = context.wave.pc;
        let block = match code.block(context.wave.pc, &mut context.memory) {
            Ok(block) => block,
            Err(stop) => return stop,
        };
        for step in &block.steps {
            context.memory.pc = step.pc;
            let Err(stop) = (step.operation)(context) else { continue };
            *count += u64::from(step.count);
            if let Stop::Jump(target) = stop {
                context.wave.pc = target;
                continue 'blocks;
            }
            context.wave.pc = step.pc.wrapping_add(step.size.into());
            return stop;
        }
        *count += u64::from(block.count);
        context.wave.pc = block.end;
    }
    Stop::Jump(context.wave.pc)
}
