//! Who made an access, and whether another comes after it.
//!
//! Within a dispatch there are too many waves for vector clocks, so order goes by the times of the
//! accesses. A wave *publishes* what it has done when it stores a flag after waiting for its stores,
//! and another *acquires* all that was published by the time of a flag that it has read, at its next
//! fence. Which flag that is does not count, which can hide a race but never invents one.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::order::{Doer, Task};

/// A workgroup keeps this many publications apart. The oldest are merged.
const MOST_PUBLICATIONS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Write,
    /// An atomic or volatile load.
    Poll,
    /// An atomic store, exchange or compare-and-swap. Before gfx942 the atomic loads and stores that
    /// go with one look like plain ones.
    Swap,
    /// Any other atomic.
    Update,
}

impl Kind {
    /// That of an atomic with this effect.
    pub fn of_atomic(update: &dyn Fn(u64) -> u64) -> Self {
        let samples =
            [2, 0x7fff_fffd, 0x8000_0002].map(|old: u32| (old, update(old.into()) as u32));
        let is_swap = samples.iter().all(|(old, new)| old == new)
            || samples.iter().all(|(_, new)| *new == samples[0].1);
        if is_swap { Self::Swap } else { Self::Update }
    }

    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::Poll)
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read | Self::Poll => "reads it",
            Self::Write => "writes it",
            Self::Swap | Self::Update => "updates it atomically",
        }
    }
}

/// A workgroup, or all of a task that has none.
pub(crate) struct Group {
    pub task: Arc<Task>,
    pub id: [u32; 3],
    publications: Mutex<Vec<Publication>>,
}

#[derive(Clone, Copy)]
struct Publication {
    /// A bit for each wave whose accesses before `own` it covers.
    waves: u32,
    own: u64,
    /// It covers those of all waves before this.
    all: u64,
    time: u64,
}

/// One instruction's accesses, or all those of a copy.
#[derive(Clone)]
pub(crate) struct Record {
    pub group: Arc<Group>,
    pub pc: u64,
    pub time: u64,
    pub wave: u8,
    /// The bytes of each lane, or 0 if it has no lanes.
    pub lane_size: u8,
    pub kind: Kind,
}

/// The times up to which a wave has seen others' accesses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sight {
    /// The latest flag that it has read of its own workgroup's, which needs no fence.
    pub nearby: u64,
    /// The latest of any workgroup's, and the same as of its latest fence.
    pub seen: u64,
    pub acquired: u64,
    /// The latest that it has polled for. A fence would only drop cached data, so a store needs none.
    pub polled: u64,
}

/// A wave, a copy engine or the host, as it is about to make an access.
pub(crate) struct Accessor {
    pub group: Arc<Group>,
    pub wave: u8,
    /// All accesses before this time come before its own.
    pub floor: u64,
    /// When its workgroup's latest barrier opened.
    pub barrier: u64,
    pub sight: Sight,
}

impl Group {
    pub fn new(task: Arc<Task>, id: [u32; 3]) -> Arc<Self> {
        Arc::new(Self { task, id, publications: Mutex::default() })
    }
}

impl Accessor {
    pub fn alone(task: Arc<Task>, floor: u64) -> Self {
        Self {
            group: Group::new(task, [0; 3]),
            wave: 0,
            floor,
            barrier: 0,
            sight: Sight::default(),
        }
    }

    pub fn task(&self) -> &Arc<Task> {
        &self.group.task
    }

    pub fn shares_task_with(&self, record: &Record) -> bool {
        Arc::ptr_eq(self.task(), &record.group.task)
    }

    pub fn shares_group_with(&self, record: &Record) -> bool {
        Arc::ptr_eq(&self.group, &record.group)
    }

    /// At `time`, it stores what may be a flag. Its stores before `own` have completed.
    pub fn publish(&self, own: u64, time: u64) {
        let mut all = self.group.publications.lock();
        if all.len() == MOST_PUBLICATIONS {
            let (first, second) = (all.remove(0), &mut all[0]);
            (second.waves, second.own, second.time) =
                (first.waves | second.waves, first.own.max(second.own), first.time);
        }
        all.push(Publication { waves: 1 << self.wave, own, all: self.barrier, time });
    }

    #[inline]
    pub fn follows(&self, record: &Record) -> bool {
        if record.time < self.floor {
            return true;
        }
        if self.shares_group_with(record) {
            let is_near = record.wave == self.wave
                || record.time < self.barrier
                || record.time <= self.sight.nearby;
            if is_near {
                return true;
            }
        } else if !self.shares_task_with(record) {
            return self.task().follows(&record.group.task, record.time);
        }
        let is_published = || {
            let covers = |it: &Publication| {
                record.time < it.all || (it.waves >> record.wave & 1 != 0 && record.time < it.own)
            };
            record
                .group
                .publications
                .lock()
                .iter()
                .any(|it| it.time <= self.sight.acquired && covers(it))
        };
        // An atomic needs no publishing.
        record.time <= self.sight.acquired && (record.kind == Kind::Update || is_published())
    }

    /// Whether an access of this `kind` and an unordered `earlier` one could change a result. Either
    /// may be a store of what was there already.
    pub fn clashes(&self, kind: Kind, earlier: &Record, [is_idle, was_idle]: [bool; 2]) -> bool {
        let tasks = [self.task(), &earlier.group.task];
        match (kind, earlier.kind) {
            (Kind::Poll, _) | (_, Kind::Poll) | (Kind::Read, Kind::Read) => false,
            (Kind::Swap | Kind::Update, Kind::Swap | Kind::Update) => false,
            (Kind::Swap, _) | (_, Kind::Swap) => {
                tasks.iter().any(|task| task.only_moves())
                    && tasks.iter().all(|task| task.doer != Doer::Host)
            }
            (Kind::Write, Kind::Write) => !is_idle,
            (Kind::Write, Kind::Read) | (Kind::Read, Kind::Write) => {
                !((is_idle || was_idle) && self.shares_task_with(earlier))
            }
            _ => true,
        }
    }
}
