//! The order that the program has asked for, between its streams and its host threads.
//!
//! The device layer announces it in terms of *lines*. A line is a stream, a graph's node, or just a
//! record of how far one of those had got. All host threads count as one, since their locks are not
//! seen: what one has waited for, all have.

mod clock;
mod news;
mod task;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::clock::{Clock, HOST_CHAIN, Moment};
pub use self::news::HOST_LINE;
pub(crate) use self::task::{Doer, Packet, Task};
use crate::host::Stack;

#[derive(Default)]
pub(crate) struct Order {
    now: u64,
    lines: FxHashMap<u64, Line>,
    /// What the host has seen finish.
    host: Clock,
    /// What all the work of each device comes after.
    devices: FxHashMap<u32, Clock>,
    /// The latest task of each chain.
    ends: Clock,
    /// The latest that have begun.
    begun: Clock,
    /// For a chain, the first of its tasks that waited for a flag, and what they have all waited for.
    bridges: FxHashMap<usize, (Moment, Clock)>,
    /// Announced dispatches that have not begun, by their packets' addresses.
    packets: FxHashMap<u64, Arc<Task>>,
    copies: VecDeque<Copy>,
}

#[derive(Clone, Default)]
struct Line {
    name: Option<Arc<str>>,
    device: u32,
    clock: Clock,
    /// The host work that it stands for.
    work: Option<Arc<Task>>,
}

/// An announced copy, as far as no engine has come to it.
struct Copy {
    task: Arc<Task>,
    to: Range<u64>,
    from: u64,
}

impl Order {
    /// A time later than all before.
    #[inline]
    pub fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    /// Whether the host has seen the end of all that it has asked for.
    pub fn is_settled(&self) -> bool {
        self.ends.moments().all(|end| self.host.covers(end))
    }

    /// The next task of `line`.
    fn submit(&mut self, line: u64, doer: Doer, stack: Stack) -> Option<Arc<Task>> {
        let time = self.tick();
        let line = self.lines.get_mut(&line)?;
        line.clock.join(&self.host);
        let moment = Moment { chain: self.ends.chain_for(&line.clock), time };
        line.clock.add(Moment { chain: HOST_CHAIN, time });
        line.clock.add(moment);
        self.ends.add(moment);
        self.devices.entry(line.device).or_default().join(&line.clock);
        let task = Task::new(doer, Some(moment), line.clock.clone());
        Some(Arc::new(Task { stream: line.name.clone(), stack: Some(stack), ..task }))
    }

    /// The host has seen all that `clock` covers finish.
    fn observe(&mut self, mut clock: Clock) {
        self.cross_bridges(&mut clock);
        self.host.join(&clock);
        if self.is_settled() {
            self.bridges.clear();
            // ROCr does some with a kernel of its own.
            self.copies.clear();
        }
    }

    fn cross_bridges(&self, clock: &mut Clock) {
        for (first, awaited) in self.bridges.values() {
            if clock.covers(*first) {
                clock.join(awaited);
            }
        }
    }

    /// The task of the dispatch whose packet is at `address`.
    pub fn claim_packet(&mut self, address: u64) -> Arc<Task> {
        self.packets.remove(&address).unwrap_or_else(unannounced)
    }

    /// The task of an engine's copy of `size` bytes.
    pub fn claim_copy(&mut self, to: u64, from: u64, size: u64) -> Arc<Task> {
        let is_next =
            |copy: &Copy| (copy.to.start, copy.from) == (to, from) && to + size <= copy.to.end;
        let Some(at) = self.copies.iter().position(is_next) else { return unannounced() };
        let copy = &mut self.copies[at];
        (copy.to.start, copy.from) = (to + size, from + size);
        let task = copy.task.clone();
        if copy.to.is_empty() {
            self.copies.remove(at);
        }
        task
    }

    /// Starts `task`. Returns whether it comes after all the announced work that has begun.
    pub fn begin(&mut self, task: &Task) -> bool {
        let mut life = task.life.lock();
        life.begun = self.tick();
        self.cross_bridges(&mut life.clock);
        let Some(moment) = task.moment else { return true };
        self.begun.add(moment);
        self.begun.moments().all(|other| life.clock.covers(other))
    }

    /// What the host does now, as part of the host work with this line if there is any.
    pub fn host_task(&mut self, work: u64) -> Task {
        match self.work_of(work) {
            Some(work) => Task {
                stream: work.stream.clone(),
                ..Task::new(Doer::Host, work.moment, work.life.lock().clock.clone())
            },
            None => Task::new(
                Doer::Host,
                Some(Moment { chain: HOST_CHAIN, time: self.tick() }),
                self.host.clone(),
            ),
        }
    }

    pub fn work_of(&self, line: u64) -> Option<Arc<Task>> {
        self.lines.get(&line)?.work.clone()
    }

    /// `task` has read as a flag what `other` stored at `time`. From here on it follows that task, and
    /// so does whatever follows it.
    pub fn meet(&mut self, task: &Task, other: &Task, time: u64) {
        let mut clock = other.life.lock().clock.clone();
        other.moment.into_iter().for_each(|moment| clock.add(moment));
        self.bridge(task, &clock, time);
    }

    /// The same for a flag that the host may have stored.
    pub fn meet_host(&mut self, task: &Task) {
        let (mut clock, time) = (self.host.clone(), self.tick());
        clock.add(Moment { chain: HOST_CHAIN, time });
        self.bridge(task, &clock, time);
    }

    /// `task` has stored a flag that the host may read.
    pub fn tell_host(&mut self, task: &Task) {
        self.host.join(&task.life.lock().clock);
    }

    fn bridge(&mut self, task: &Task, clock: &Clock, time: u64) {
        let mut life = task.life.lock();
        life.clock.join(clock);
        life.heard = life.heard.max(time);
        if let Some(moment) = task.moment {
            self.bridges.entry(moment.chain).or_insert((moment, Clock::default())).1.join(clock);
        }
    }
}

pub(crate) fn unannounced() -> Arc<Task> {
    Arc::new(Task::new(Doer::Gpu, None, Clock::default()))
}
