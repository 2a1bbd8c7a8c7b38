//! Waves that go through the same instructions together, so that finding each is paid for once.

use super::{Context, Flow, Lds, Memory, Staging, Stop};
use crate::host::Simd;
use crate::wave::Wave;

/// The most lanes in a gang. With more, its registers would not fit the host's first cache.
pub(crate) const GANG_LANES: usize = 128;
pub(super) const MOST_MEMBERS: usize = GANG_LANES / 32;

pub(crate) struct Gang<'a, 'turn> {
    pub waves: &'a mut [Wave],
    /// Why each has left straight-line code, if it has.
    pub stops: [Option<Stop>; MOST_MEMBERS],
    pub lds: &'a mut Lds,
    pub memory: &'a mut Memory<'turn>,
    pub staging: &'a mut Staging,
    pub simd: Simd,
}

impl<'turn> Gang<'_, 'turn> {
    /// Runs an instruction in each wave, and tells whether any has stopped.
    #[inline(always)]
    pub fn each(&mut self, run: impl Fn(&mut Context) -> Flow) -> bool {
        let mut any_stopped = false;
        for member in 0..self.waves.len() {
            if let Err(stop) = run(&mut self.context(member)) {
                (self.stops[member], any_stopped) = (Some(stop), true);
            }
        }
        any_stopped
    }

    #[inline(always)]
    pub fn context(&mut self, member: usize) -> Context<'_, 'turn> {
        self.memory.member = member;
        let Self { waves, lds, memory, staging, simd, .. } = self;
        Context { wave: &mut waves[member], lds, memory, staging, simd: *simd }
    }

    /// Where they all have jumped, if they have.
    #[inline]
    pub fn take_common_jump(&mut self) -> Option<u64> {
        let stops = &mut self.stops[..self.waves.len()];
        let Some(Stop::Jump(target)) = stops[0] else { return None };
        let is_common =
            stops.iter().all(|stop| matches!(stop, Some(Stop::Jump(own)) if *own == target));
        is_common.then(|| {
            stops.fill_with(|| None);
            target
        })
    }
}
