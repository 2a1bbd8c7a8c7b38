//! What is known of a workgroup from its start to its end.

mod lds;
mod waits;

use std::sync::Arc;

pub(crate) use self::lds::SharedMemory;
pub(crate) use self::waits::{Poll, Stall};
use crate::order::{Order, Task};
use crate::races::{Accessor, Group, Kind, Record, Sight};
use crate::report::Spot;
use crate::unset::Origin;

/// A time that stands for whenever a wave next passes a barrier.
const LATER: u64 = u64::MAX;

pub(crate) struct Crew {
    /// As the wave that [`Self::select`] has chosen.
    pub by: Accessor,
    pub waves: Vec<Wave>,
    pub lds: SharedMemory,
    /// Another task whose atomic one of its own has followed, and when that was. It counts from the
    /// next fence on.
    met: Option<(Arc<Task>, u64)>,
    /// Where its waves were at the end of its latest turn, if they all waited.
    waiting: Vec<sim_isa::Whereabouts>,
}

#[derive(Clone, Default)]
pub(crate) struct Wave {
    sight: Sight,
    /// The time of its first store that it has not waited for.
    pub unwaited: Option<u64>,
    pub has_fenced: bool,
    pub poll: Option<Poll>,
    /// Where the unset bytes in its registers are likeliest to have come from.
    pub origin: Option<Arc<Origin>>,
}

impl Crew {
    /// `lds` may have been another workgroup's.
    pub fn new(
        task: Arc<Task>,
        id: [u32; 3],
        [floor, now]: [u64; 2],
        mut lds: SharedMemory,
    ) -> Self {
        let dispatch = task.dispatch.get().expect("only a dispatch has workgroups");
        let waves = vec![Wave::default(); dispatch.waves_per_workgroup() as usize];
        lds.reset(dispatch.group_segment_size);
        let by = Accessor {
            group: Group::new(task, id),
            wave: 0,
            floor,
            barrier: now,
            sight: Sight::default(),
        };
        Self { by, waves, lds, met: None, waiting: Vec::new() }
    }

    #[inline(always)]
    pub fn select(&mut self, wave: u32) -> &mut Wave {
        let own = &mut self.waves[wave as usize];
        (self.by.wave, self.by.sight) = (wave as u8, own.sight);
        own
    }

    pub fn spot(&self, wave: u32, lane: Option<u32>, pc: u64) -> Spot {
        Spot { task: self.by.task().clone(), workgroup: self.by.group.id, wave, lane, pc }
    }

    /// The selected wave stores to global memory. That may be a flag, if it is atomic or follows a wait.
    #[inline]
    pub fn stores(&mut self, kind: Kind, time: u64) {
        let wave = &mut self.waves[usize::from(self.by.wave)];
        if kind != Kind::Write || wave.unwaited.is_none() {
            self.by.publish(wave.unwaited.unwrap_or(time), time);
        }
        if kind == Kind::Write {
            wave.unwaited.get_or_insert(time);
            self.by.sight.acquired = wave.sight.acquired.max(wave.sight.polled);
        }
    }

    /// The selected wave reads `flag`, with an access of this `kind`.
    pub fn sees(&mut self, flag: &Record, kind: Kind, order: &mut Order) {
        let sight = &mut self.by.sight;
        if Arc::ptr_eq(&self.by.group, &flag.group) {
            sight.nearby = sight.nearby.max(flag.time);
        }
        sight.seen = sight.seen.max(flag.time);
        if kind == Kind::Poll {
            sight.polled = sight.polled.max(flag.time);
        }
        self.waves[usize::from(self.by.wave)].sight = *sight;
        match kind {
            _ if self.by.shares_task_with(flag) => {}
            Kind::Poll => order.meet(self.by.task(), &flag.group.task, flag.time),
            _ => self.met = Some((flag.group.task.clone(), flag.time)),
        }
    }

    /// What the selected wave has seen counts at once.
    pub fn trust_flags(&mut self) {
        self.by.sight.acquired = self.by.sight.acquired.max(self.by.sight.seen);
        self.waves[usize::from(self.by.wave)].sight = self.by.sight;
    }

    /// A wave has a fence of agent or system scope.
    pub fn acquire(&mut self, wave: u32, order: &mut Order) {
        let Wave { sight, has_fenced, .. } = &mut self.waves[wave as usize];
        (sight.acquired, *has_fenced) = (sight.acquired.max(sight.seen), true);
        if let Some((other, time)) = self.met.take() {
            order.meet(self.by.task(), &other, time);
        }
    }

    /// A wave comes to the grid's barrier, which does for it what a flag and a fence would.
    pub fn meet_grid(&mut self, wave: u32, time: u64) {
        self.select(wave).sight.acquired = LATER;
        self.stores(Kind::Swap, time);
    }

    /// Each wave now has seen what any had.
    pub fn pass_barrier(&mut self, now: u64) {
        let latest = |of: fn(&Sight) -> u64| {
            self.waves.iter().map(|wave| of(&wave.sight)).max().unwrap_or(0)
        };
        let sight = Sight {
            nearby: 0,
            seen: latest(|it| it.seen),
            polled: latest(|it| it.polled),
            acquired: latest(|it| it.acquired).min(now),
        };
        self.waves.iter_mut().for_each(|wave| wave.sight = sight);
        self.by.barrier = now;
        self.lds.pass_barrier();
    }
}
