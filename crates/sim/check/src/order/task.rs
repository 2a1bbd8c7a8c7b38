//! One kernel, copy or stretch of the host's work, and what it comes after.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use sim_isa::Dispatch;

use super::clock::{Clock, Moment};
use crate::host::Stack;
use crate::report::Kernel;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Doer {
    /// A kernel of the program's, or any work that nobody has announced.
    Gpu,
    /// A copy or a fill, with the device layer's words for it.
    Transfer(Arc<str>),
    /// The program's own code.
    Host,
    /// A free in a stream's order.
    Free,
}

pub(crate) struct Task {
    pub doer: Doer,
    /// `None` if no device layer has announced it, so that only what really overlapped is unordered.
    pub moment: Option<Moment>,
    pub stream: Option<Arc<str>>,
    /// Where the host asked for it.
    pub stack: Option<Stack>,
    pub packet: OnceLock<Packet>,
    pub dispatch: OnceLock<Dispatch>,
    pub life: Mutex<Life>,
}

/// What the device knows a task by.
pub(crate) struct Packet {
    /// Nameless for a copy.
    pub kernel: Arc<Kernel>,
    pub queue: u32,
    pub gpu: usize,
    /// An SDMA queue runs one copy at a time, and has none.
    pub index: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Life {
    pub clock: Clock,
    pub begun: u64,
    pub ended: Option<u64>,
    /// The time of the latest store of another task's that it has read as a flag.
    pub heard: u64,
    /// Whether it exchanges flags with the host, whose atomics look like any other access.
    pub talks_to_host: bool,
}

impl Packet {
    pub fn describe(&self) -> String {
        let Self { queue, gpu, kernel, .. } = self;
        match self.index {
            Some(index) => {
                format!("{} (packet {index} of queue {queue} on GPU {gpu})", kernel.name)
            }
            None => format!("a copy engine (queue {queue} on GPU {gpu})"),
        }
    }
}

impl Task {
    pub fn new(doer: Doer, moment: Option<Moment>, clock: Clock) -> Self {
        let (life, (packet, dispatch)) =
            (Mutex::new(Life { clock, ..Life::default() }), Default::default());
        Self { doer, moment, stream: None, stack: None, packet, dispatch, life }
    }

    /// Whether it touches bytes only as plain data, never as flags.
    pub fn only_moves(&self) -> bool {
        matches!(self.doer, Doer::Transfer(_) | Doer::Free)
    }

    /// Whether what `earlier`, another task, did at `time` comes before what this one does now.
    pub fn follows(&self, earlier: &Self, time: u64) -> bool {
        let (own, other) = (self.life.lock(), earlier.life.lock());
        let is_asked_for =
            self.moment.and(earlier.moment).is_none_or(|moment| own.clock.covers(moment));
        if self.packet.get().is_none() || earlier.packet.get().is_none() {
            let with_host = |a: &Self, b: &Life, c: &Self| {
                a.doer == Doer::Host && (b.talks_to_host || c.doer == Doer::Host)
            };
            return is_asked_for
                || with_host(self, &other, earlier)
                || with_host(earlier, &own, self);
        }
        // A runtime might fail to keep the order that it has announced.
        is_asked_for && (other.ended.is_some_and(|ended| ended < own.begun) || time <= own.heard)
    }
}
