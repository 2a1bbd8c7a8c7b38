//! Writing packets, with the fences that each needs.

use std::ops::Add;
use std::sync::atomic::Ordering;
use std::thread;

use signal::{Completion, Held};

use crate::coherence::Purpose;
use crate::kernarg::BLOCK_ALIGN;
use crate::packet::{Fences, Packet};
use crate::queue::State;
use crate::{Dispatch, Line, Queue, Result};

/// Without barrier sync, dispatches past this many in flight carry no signal. The driver has few
/// interrupts to give, and one barrier packet at the end of so long a run costs nothing.
const MAX_SIGNALLED_DISPATCHES: usize = 256;
/// Held values that may wait for a marker before one is placed to release them.
const MAX_UNMARKED_HOLDS: usize = 256;

/// What a submission needs. It is made sure of first, so that writing never waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    pub(crate) packets: usize,
    pub(crate) kernarg_bytes: usize,
}

impl Room {
    /// Room for [`Writer::mark`] or [`Writer::shield_other_strands`].
    pub const MARKER: Self = Self { packets: 1, kernarg_bytes: 0 };
    /// Room for [`Writer::wait_for`].
    pub const WAIT: Self = Self { packets: 2, kernarg_bytes: 0 };
    /// Room for [`Writer::dispatch`].
    pub const DISPATCH: Self = Self { packets: 1, kernarg_bytes: 0 };

    /// Room for [`Writer::arguments`].
    #[inline]
    pub const fn arguments(size: usize, align: usize) -> Self {
        let padding = if align > BLOCK_ALIGN { align } else { BLOCK_ALIGN };
        Self { packets: 0, kernarg_bytes: size + padding }
    }
}

impl Add for Room {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            packets: self.packets + other.packets,
            kernarg_bytes: self.kernarg_bytes + other.kernarg_bytes,
        }
    }
}

/// A locked queue with room to write in. Dropping it rings the doorbell, once.
pub struct Writer<'a> {
    pub(crate) queue: &'a Queue,
    pub(crate) state: &'a mut State,
    rung: u64,
    /// What a tool knows its dispatches by.
    pub(crate) line: Option<Line>,
}

impl<'a> Writer<'a> {
    #[inline]
    pub(crate) fn for_strand(queue: &'a Queue, state: &'a mut State, strand: usize) -> Self {
        if state.writer.0 != strand {
            state.writer = (strand, state.written);
        }
        Self::marker_only(queue, state)
    }

    /// Every submission leaves room for one marker after it, so this needs no check.
    #[inline]
    pub(crate) fn marker_only(queue: &'a Queue, state: &'a mut State) -> Self {
        Self { queue, rung: state.written, state, line: None }
    }

    /// Has `fill` write `size` bytes for the next dispatches to read, and returns their address.
    /// `align` is a power of two. The bytes that `fill` is given hold anything.
    #[inline]
    pub fn arguments(&mut self, size: usize, align: usize, fill: impl FnOnce(&mut [u8])) -> usize {
        self.state.kernargs.push(size, align, fill)
    }

    /// Dispatches a kernel after all earlier packets.
    ///
    /// # Safety
    /// The kernel stays loaded, and whatever it touches stays valid, until it has finished.
    #[inline(always)]
    pub unsafe fn dispatch(&mut self, dispatch: &Dispatch, arguments: usize) -> Result<()> {
        let context = &self.queue.context;
        let done = if context.options.barrier_sync { None } else { self.dispatch_signal()? };
        let signal = match self.state.trace {
            None => done.as_ref().map_or(0, |done| done.signal().handle()),
            Some(_) => self.trace_dispatch(dispatch.traced(), done.clone())?,
        };
        let epoch = Some(context.waiter.host_epoch());
        let stale = std::mem::replace(&mut self.state.acquired, epoch) != epoch;
        if stale {
            self.state.acquired_at = self.state.written + 1;
        }
        let reads_outside = stale | dispatch.reads_host;
        let fences = self.fences(Purpose::Dispatch { reads_outside, is_announced: done.is_some() });
        // First, since a GPU that is busy with the queue may not wait for the doorbell.
        if let Some(line) = self.line {
            let transfer =
                dispatch.transfer.map(|it| if it.from.is_some() { c"a copy" } else { c"a fill" });
            line.announce_packet(
                self.queue.ring.memory().packet_address(self.state.written),
                transfer,
            );
        }
        let position = self.push(&Packet::dispatch(dispatch, arguments, fences, signal));
        if let Some(done) = done {
            self.state.timeline.add_mark(position, done);
        }
        Ok(())
    }

    /// Notes that the last dispatch is the program's own, and so may touch any memory it knows of.
    #[inline]
    pub fn note_program_kernel(&mut self) {
        self.state.last_kernel = (self.state.written, self.queue.context.memory.registrations());
    }

    /// Places a marker: a packet that completes after all earlier ones, makes their writes visible
    /// to the host and other engines, and records the time.
    #[inline]
    pub fn mark(&mut self) -> Result<Completion> {
        let done = self.state.arm_signal(self.queue.marks)?;
        let marker = Packet::barrier(self.fences(Purpose::Marker), 0, done.signal().handle());
        let position = self.push(&marker);
        self.state.timeline.add_mark(position, done.clone());
        Ok(done)
    }

    /// Holds later packets back until `dependency` completes, and lets them see its writes.
    #[inline]
    pub fn wait_for(&mut self, dependency: &Completion) -> Result<()> {
        self.acquire_next();
        self.hold_back(dependency.clone())
    }

    /// Holds later packets back until `dependency` completes.
    #[inline]
    pub(crate) fn hold_back(&mut self, dependency: Completion) -> Result<()> {
        if !dependency.is_complete() {
            self.shield_other_strands()?;
            let (fences, done) = (self.fences(Purpose::Wait), self.trace_wait()?);
            self.push(&Packet::barrier(fences, dependency.signal().handle(), done));
            self.hold(dependency.into_held());
        }
        Ok(())
    }

    /// Makes the next dispatch see what the host, other engines and other GPUs have written.
    #[inline]
    pub fn acquire_next(&mut self) {
        self.state.acquired = None;
    }

    /// Call before a packet that may hold the queue for long. Other strands' earlier work then has a
    /// marker in front of that packet, and waiting for it does not mean waiting for this strand.
    #[inline]
    pub fn shield_other_strands(&mut self) -> Result<()> {
        if self.state.writer.1 > self.state.timeline.marked() {
            self.mark()?;
        }
        Ok(())
    }

    /// Keeps `value` alive until the last packet written has finished.
    #[inline]
    pub fn hold(&mut self, value: Held) {
        self.state.timeline.hold(self.state.written, value);
    }

    /// Makes sure that held values are let go of in the end, whatever the program does next.
    #[inline]
    pub(crate) fn bound_holds(&mut self) -> Result<()> {
        if self.state.timeline.holds_unmarked(MAX_UNMARKED_HOLDS) {
            self.mark()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fences(&self, purpose: Purpose) -> Fences {
        self.queue.coherence.fences(purpose)
    }

    fn dispatch_signal(&mut self) -> Result<Option<Completion>> {
        self.state.timeline.retire();
        let wanted = self.state.timeline.marks_in_flight() < MAX_SIGNALLED_DISPATCHES;
        Ok(wanted.then(|| self.state.arm_signal(self.queue.marks)).transpose()?)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, packet: &Packet) -> u64 {
        loop {
            if let Some(index) = self.queue.ring.try_push(self.state.written, &packet.0) {
                self.state.written = index + 1;
                return index + 1;
            }
            self.make_way();
        }
    }

    /// Another client of ROCr has taken our room in the cooperative queue.
    #[cold]
    fn make_way(&mut self) {
        self.ring_doorbell();
        thread::yield_now();
    }

    #[inline]
    fn ring_doorbell(&mut self) {
        if self.rung != self.state.written {
            self.rung = self.state.written;
            self.queue.busy.store(true, Ordering::Release);
            self.queue.ring.memory().raw.ring_doorbell(self.rung - 1);
        }
    }
}

impl Drop for Writer<'_> {
    #[inline]
    fn drop(&mut self) {
        self.ring_doorbell();
    }
}
