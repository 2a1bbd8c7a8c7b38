//! The rows of streams and hardware queues, and a stream's work that is not on a queue.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use hsa::System;
use signal::Completion;

use crate::event::{self, Events, Label, Row, Time};
use crate::recorder::{Record, Recorder};
use crate::span::{Kind, Span, Submitter};
use crate::work::{Clock, Task, Transfer, Work};

/// The row of something that does one thing at a time. Clones are the same row.
#[derive(Clone)]
pub struct Track(pub(crate) Arc<Shared>);

/// Only the holder of the recorder's output changes any of this.
pub(crate) struct Shared {
    pub recorder: &'static Recorder,
    pub system: System,
    pub row: Row,
    pub name: String,
    /// A row that never gets any work is not written at all.
    is_named: AtomicBool,
    /// The end of its last slice.
    pub free_from: AtomicU64,
    /// The last sweep of the backlog that found unfinished work on it.
    pub held_up_in: AtomicU64,
}

impl Track {
    pub(crate) fn new(
        recorder: &'static Recorder,
        system: System,
        gpu: usize,
        name: String,
    ) -> Self {
        let (is_named, free_from, held_up_in) = Default::default();
        let row = recorder.new_row(gpu);
        Self(Arc::new(Shared { recorder, system, row, name, is_named, free_from, held_up_in }))
    }

    /// Has `start` give `transfer` to a DMA engine, which will lower `done`.
    pub fn by_engine<E>(
        &self,
        transfer: Transfer,
        done: &Completion,
        start: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        let submitter = Submitter::now(self.0.recorder);
        start()?;
        self.submit(submitter, Task::Transfer(transfer), Clock::Engine(done.clone()), None);
        Ok(())
    }

    /// Takes the next place for a copy that the CPU will do.
    pub fn by_cpu(&self, transfer: Transfer) -> HostWork {
        self.on_host(Task::Transfer(transfer), Kind::Copy(transfer))
    }

    /// Takes the next place for a host function.
    pub fn host_function(&self) -> HostWork {
        self.on_host(Task::HostFunction, Kind::HostFunction)
    }

    fn on_host(&self, task: Task, kind: Kind) -> HostWork {
        let time = Arc::<OnceLock<_>>::default();
        self.submit(Submitter::now(self.0.recorder), task, Clock::Host(time.clone()), None);
        HostWork { kind, time }
    }

    /// Work must be submitted to a track in the order that it runs.
    pub(crate) fn submit(&self, by: Submitter, task: Task, clock: Clock, queue: Option<Self>) {
        let mut inbox = self.0.recorder.inbox.lock();
        let (stream, flow) = (self.clone(), by.flow(&mut inbox));
        let work = Work { task, clock, stream, queue, flow, submitted: by.time, is_noted: false };
        self.0.recorder.add(inbox, Record::Submitted(work));
    }

    /// Draws a slice, or as much of it as follows the one before.
    pub(crate) fn draw(&self, events: &mut Events, label: Label, time: Range<Time>) {
        self.introduce(events);
        let time = after(self.0.free_from.load(Relaxed), time);
        self.0.free_from.store(time.end, Relaxed);
        events.slice(Label { row: self.0.row, ..label }, time);
    }

    pub(crate) fn introduce(&self, events: &mut Events) {
        if !self.0.is_named.swap(true, Relaxed) {
            events.name("thread_name", self.0.row, &self.0.name);
        }
    }
}

/// What is left of `time` after `limit`. ROCr's conversions of two stamps may disagree by a
/// microsecond, and a viewer takes slices that touch, or have no length, for nested ones.
pub(crate) fn after(limit: Time, time: Range<Time>) -> Range<Time> {
    let start = time.start.max(limit + 1);
    start..time.end.max(start + 1)
}

/// A stream's work that a thread of the host does.
pub struct HostWork {
    kind: Kind,
    time: Arc<OnceLock<Range<Time>>>,
}

impl HostWork {
    /// Does the work, which is drawn on its stream and on this thread if there is a trace.
    #[inline]
    pub fn run(traced: Option<Self>, work: impl FnOnce()) {
        let timed = traced.map(|traced| (Span::new(|| traced.kind), event::now(), traced));
        work();
        if let Some((_span, start, traced)) = timed {
            traced.time.get_or_init(|| start..event::now());
        }
    }
}

impl Drop for HostWork {
    /// Work that never ran must not hold up the drawing of its stream.
    fn drop(&mut self) {
        self.time.get_or_init(|| 0..0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_keeps_its_times_unless_it_would_touch_the_one_before() {
        assert_eq!(after(10, 20..30), 20..30);
        assert_eq!(after(25, 20..30), 26..30);
        assert_eq!(after(40, 20..30), 41..42);
    }
}
