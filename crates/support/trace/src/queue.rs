//! The packets of a hardware queue.

use std::sync::atomic::{AtomicU32, Ordering};

use hsa::{Agent, System};
use signal::{Completion, SignalPool};

use crate::recorder::Recorder;
use crate::span::Submitter;
use crate::track::Track;
use crate::work::{Clock, Kernel, Task, Transfer};

/// What a dispatch packet is drawn as.
#[derive(Clone, Copy, Debug)]
pub enum Dispatch {
    /// A kernel, by its name.
    Kernel(Kernel),
    /// What a built-in kernel does.
    Transfer(Transfer),
}

/// What one queue records. It lives under the queue's lock, and so sees packets in their order.
///
/// A GPU writes a packet's times into its signal, so each packet that is drawn needs one. They are
/// not the queue's own signals: nobody waits on them, so tracing changes no fence and no marker.
pub struct QueueTrace {
    gpu: Agent,
    index: usize,
    track: Track,
    signals: SignalPool,
    /// The stream that each strand writes for, by the strand's key.
    streams: Vec<Option<Track>>,
}

impl QueueTrace {
    /// The row of a new queue on `gpu`, which has this index, if there is a trace.
    pub fn new(system: System, gpu: Agent, index: usize, kind: &str) -> Option<Box<Self>> {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let recorder = Recorder::get()?;
        let name = format!("queue {} ({kind})", NEXT.fetch_add(1, Ordering::Relaxed));
        let track = Track::new(recorder, system, index, name);
        let signals = SignalPool::without_interrupts(system);
        Some(Box::new(Self { gpu, index, track, signals, streams: Vec::new() }))
    }

    /// The row of a new stream, whose packets `strand` will write.
    pub fn new_stream(&mut self, strand: usize, name: String) -> Track {
        let stream = Track::new(self.track.0.recorder, self.track.0.system, self.index, name);
        self.assign(strand, &stream);
        stream
    }

    /// Draws what `strand` writes from now on under `stream` too.
    pub fn assign(&mut self, strand: usize, stream: &Track) {
        self.streams.resize(self.streams.len().max(strand + 1), None);
        self.streams[strand] = Some(stream.clone());
    }

    /// Records the next packet as a dispatch, and returns the signal that it must carry, which is
    /// `own` if it has one anyway.
    pub fn dispatch(
        &mut self,
        strand: usize,
        what: Dispatch,
        own: Option<Completion>,
    ) -> hsa::Result<Completion> {
        let names = &self.track.0.recorder.kernels;
        let task = match what {
            Dispatch::Kernel(kernel) => {
                Task::Kernel(kernel, names.read().get(&kernel.object).cloned())
            }
            Dispatch::Transfer(transfer) => Task::Transfer(transfer),
        };
        self.packet(strand, task, own)
    }

    /// Records the next packet as a wait, and returns the signal that it must carry.
    pub fn wait(&mut self, strand: usize) -> hsa::Result<Completion> {
        self.packet(strand, Task::Wait, None)
    }

    fn packet(
        &mut self,
        strand: usize,
        task: Task,
        own: Option<Completion>,
    ) -> hsa::Result<Completion> {
        let done = own.map_or_else(|| self.signals.arm(), Ok)?;
        if let Some(Some(stream)) = self.streams.get(strand) {
            let (by, clock) =
                (Submitter::now(stream.0.recorder), Clock::Gpu(self.gpu, done.clone()));
            stream.submit(by, task, clock, Some(self.track.clone()));
        }
        Ok(done)
    }
}
