//! Packets while a trace is being recorded: the same ones, each with a signal to hold its times.

use signal::Completion;
use trace::{Dispatch as Traced, QueueTrace, Track};

use crate::{Context, Dispatch, Priority, Request, Result, Strand, Writer};

pub(crate) fn queue_trace(
    context: &Context,
    device: usize,
    request: &Request,
) -> Option<Box<QueueTrace>> {
    let kind = match request {
        Request::Shared(Priority::Low) => "low priority",
        Request::Shared(Priority::Normal) => "normal priority",
        Request::Shared(Priority::High) => "high priority",
        Request::Masked(..) => "CU mask",
        Request::Branch { .. } => "graph branch",
        Request::Cooperative => "cooperative",
    };
    let topology = context.memory.topology();
    QueueTrace::new(topology.system, topology.gpus[device].agent, device, kind)
}

impl Strand {
    /// The same strand, with a row of this name in the trace, if there is one.
    #[must_use]
    pub fn traced_as(mut self, name: impl FnOnce() -> String) -> Self {
        if trace::is_on()
            && let Some(queue) = &mut self.queue().clone().state.lock().trace
        {
            self.track = Some(queue.new_stream(self.key, name()));
        }
        self
    }

    /// Its row in the trace, for work that is not on the ring.
    #[inline]
    pub fn track(&self) -> Option<&Track> {
        self.track.as_ref()
    }
}

impl Writer<'_> {
    /// Has a trace or a tool take this strand's packets, from here on, for the work of `other`.
    pub fn act_for(&mut self, other: &Strand) {
        self.line = other.line();
        if let Some((queue, track)) = self.state.trace.as_mut().zip(other.track()) {
            queue.assign(self.state.writer.0, track);
        }
    }

    /// Records the next packet as a dispatch, and gives the handle of the signal that it must carry.
    #[cold]
    pub(crate) fn trace_dispatch(&mut self, what: Traced, own: Option<Completion>) -> Result<u64> {
        let Some(queue) = &mut self.state.trace else { return Ok(0) };
        Ok(queue.dispatch(self.state.writer.0, what, own)?.signal().handle())
    }

    /// The same for a wait. Without a trace, the handle is zero.
    #[inline]
    pub(crate) fn trace_wait(&mut self) -> Result<u64> {
        let Some(queue) = &mut self.state.trace else { return Ok(0) };
        Ok(queue.wait(self.state.writer.0)?.signal().handle())
    }
}

impl Dispatch {
    /// A copy, so that a launch need not keep its own in memory for the sake of a trace.
    #[inline(always)]
    pub(crate) fn traced(&self) -> Traced {
        let &Self { kernel_object: object, grid: items, group, lds_bytes: shared_bytes, .. } = self;
        let kernel = || Traced::Kernel(trace::Kernel { object, items, group, shared_bytes });
        self.transfer.map_or_else(kernel, Traced::Transfer)
    }
}
