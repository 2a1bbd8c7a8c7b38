//! A stream's work, from its submission until its times are known.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use hsa::Agent;
use signal::Completion;

use crate::event::{self, Details, Events, Flow, Label, Time};
use crate::track::{self, Track};

/// A dispatch, as its packet describes it.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The address of its descriptor, which [`name_kernel`](crate::name_kernel) has been told.
    pub object: u64,
    /// Work-items along each axis.
    pub items: [u32; 3],
    /// Work-items in a workgroup along each axis.
    pub group: [u16; 3],
    /// Shared memory for each workgroup.
    pub shared_bytes: u32,
}

/// Whose memory one end of a copy is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The host's.
    Host,
    /// That of the GPU with this index.
    Gpu(u16),
}

/// A copy or a fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// What it writes.
    pub to: Place,
    /// What it reads, unless it is a fill.
    pub from: Option<Place>,
    /// How much it writes.
    pub bytes: usize,
}

impl Transfer {
    pub(crate) fn details(self, by: &str) -> Details<'_> {
        Details { bytes: Some(self.bytes), by: Some(by), ..Details::default() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Gpu(index) => write!(f, "GPU {index}"),
        }
    }
}

impl fmt::Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.from {
            Some(from) => write!(f, "copy {from} to {}", self.to),
            None => write!(f, "fill {}", self.to),
        }
    }
}

pub(crate) enum Task {
    Kernel(Kernel, Option<Arc<str>>),
    Transfer(Transfer),
    Wait,
    HostFunction,
}

/// Who does a piece of work, and where its times will be found.
pub(crate) enum Clock {
    Gpu(Agent, Completion),
    Engine(Completion),
    Host(Arc<OnceLock<Range<Time>>>),
}

pub(crate) struct Work {
    pub task: Task,
    pub clock: Clock,
    pub stream: Track,
    pub queue: Option<Track>,
    pub flow: u64,
    pub submitted: Time,
    /// Whether the file says already that it is unfinished.
    pub is_noted: bool,
}

impl Work {
    fn tracks(&self) -> impl Iterator<Item = &track::Shared> {
        [Some(&self.stream), self.queue.as_ref()].into_iter().flatten().map(|track| &*track.0)
    }

    /// When it ran, if it has.
    fn time(&self) -> Option<Range<Time>> {
        let ticks = match &self.clock {
            Clock::Host(time) => return time.get().cloned(),
            Clock::Gpu(_, done) | Clock::Engine(done) if !done.is_complete() => return None,
            Clock::Gpu(gpu, done) => done.signal().packet_ticks(*gpu),
            Clock::Engine(done) => done.signal().copy_ticks(),
        };
        // The clocks agree only roughly, and nothing has happened later than now.
        let (system, now) = (self.stream.0.system, event::now());
        let time = |ticks| (system.duration_of(ticks).as_nanos() as Time).min(now);
        Some(ticks.map_or(0..0, |ticks| time(ticks.start)..time(ticks.end)))
    }

    fn describe(&self) -> (&'static str, Cow<'_, str>, Details<'_>) {
        match &self.task {
            Task::Kernel(Kernel { items, group, shared_bytes, .. }, name) => {
                let details = Details {
                    grid: Some([0, 1, 2].map(|axis| items[axis].div_ceil(group[axis].into()))),
                    block: Some(*group),
                    shared_bytes: Some(*shared_bytes),
                    ..Details::default()
                };
                ("kernel", name.as_deref().unwrap_or("kernel").into(), details)
            }
            Task::Transfer(transfer) => {
                let by = match self.clock {
                    Clock::Gpu(..) => "kernel",
                    Clock::Engine(_) => "DMA engine",
                    Clock::Host(_) => "CPU",
                };
                let category = if transfer.from.is_some() { "copy" } else { "fill" };
                (category, transfer.to_string().into(), transfer.details(by))
            }
            Task::Wait => ("wait", "wait".into(), Details::default()),
            Task::HostFunction => ("host_function", "host function".into(), Details::default()),
        }
    }

    fn draw(&self, events: &mut Events, time: Range<Time>) {
        // A wait begins as soon as its turn has come, whenever hardware may stamp its start.
        let start = if matches!(self.task, Task::Wait) { 0 } else { time.start };
        let time = track::after(self.submitted, start..time.end);
        let (category, name, details) = self.describe();
        let label = Label::new(self.stream.0.row, category, &name);
        let queue = self.queue.as_ref().map(|queue| queue.0.name.as_str());
        let flow = Some(Flow::In(self.flow));
        let on_stream = Label { details: Details { queue, ..details }, flow, ..label };
        self.stream.draw(events, on_stream, time.clone());
        if let Some(queue) = &self.queue {
            let details = Details { stream: Some(&self.stream.0.name), ..details };
            queue.draw(events, Label { category: "queue", details, ..label }, time);
        }
    }

    fn note_unfinished(&mut self, events: &mut Events) {
        self.is_noted = true;
        self.stream.introduce(events);
        let (_, name, details) = self.describe();
        let name = format!("unfinished: {name}");
        let label = Label::new(self.stream.0.row, "unfinished", &name);
        events.instant(Label { details, ..label }, event::now());
    }
}

/// Work that is not known to be finished, oldest first.
#[derive(Default)]
pub(crate) struct Backlog {
    work: Vec<Work>,
    sweeps: u64,
}

impl Backlog {
    pub fn push(&mut self, work: Work) {
        self.work.push(work);
    }

    /// Draws finished work, each track's in order. Notes the work at which a stream has stood since
    /// `overdue` or longer.
    pub fn write_finished(&mut self, events: &mut Events, overdue: Time) {
        self.sweeps += 1;
        let is_held_up = |track: &track::Shared| track.held_up_in.load(Relaxed) == self.sweeps;
        self.work.retain_mut(|work| {
            if !work.tracks().any(is_held_up)
                && let Some(time) = work.time()
            {
                work.draw(events, time);
                return false;
            }
            let stream = &work.stream.0;
            let since = work.submitted.max(stream.free_from.load(Relaxed));
            if !is_held_up(stream) && !work.is_noted && since <= overdue {
                work.note_unfinished(events);
            }
            work.tracks().for_each(|track| track.held_up_in.store(self.sweeps, Relaxed));
            true
        });
    }
}
