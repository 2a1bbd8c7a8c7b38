//! A workgroup's barrier. A wave first arrives and then waits, which before gfx12 is one instruction.

use crate::wave::{Phase, State, Wave};

#[derive(Default)]
pub(crate) struct Barrier {
    arrived: usize,
}

impl Barrier {
    /// Tells whether `wave` is the first.
    pub fn arrive(&mut self, wave: &mut Wave) -> bool {
        wave.barrier = Phase::Arrived;
        self.arrived += 1;
        self.arrived == 1
    }

    /// Waves that have ended do not hold the others up, nor stand in for them.
    pub fn forget(&mut self, wave: &mut Wave) {
        self.arrived -= usize::from(std::mem::take(&mut wave.barrier) == Phase::Arrived);
    }

    /// Whether all `live` waves have arrived.
    #[inline]
    pub fn is_full(&self, live: usize) -> bool {
        self.arrived > 0 && self.arrived >= live
    }

    /// Lets the waves go.
    pub fn open(&mut self, waves: &mut [Wave]) {
        self.arrived = 0;
        for wave in waves.iter_mut().filter(|wave| wave.barrier == Phase::Arrived) {
            wave.barrier = Phase::Released;
            if matches!(wave.state, State::AtBarrier) {
                wave.state = State::Ready;
                wave.pass_barrier();
            }
        }
    }
}
