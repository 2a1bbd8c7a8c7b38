//! Dispatches that are built once and submitted many times.
//!
//! A [`Run`] reads its arguments from [`ArgumentMemory`](crate::ArgumentMemory). Submitting one
//! therefore writes no argument: it reserves its slots in one step, copies its packets and rings the
//! doorbell.

use crate::coherence::Purpose;
use crate::packet::Packet;
use crate::ring::RingMemory;
use crate::{Coherence, Dispatch, Result, Room, Strand, Writer};

/// A run goes in parts of at most this fraction of the ring, so that it never has to find the
/// whole ring empty.
const PARTS_PER_RING: u64 = 4;

/// A dispatch, and the address of its arguments.
pub type Staged = (Dispatch, usize);

/// Dispatches that run one after another.
pub struct Run {
    coherence: Coherence,
    /// `None` for one that is left out.
    dispatches: Vec<Option<Staged>>,
    /// The same as packets, with the fences that suffice in the middle of a run.
    packets: Vec<Packet>,
}

impl Run {
    /// An empty run for a GPU with these rules, which can take `count` dispatches without growing.
    pub fn new(coherence: Coherence, count: usize) -> Self {
        Self {
            coherence,
            dispatches: Vec::with_capacity(count),
            packets: Vec::with_capacity(count),
        }
    }

    /// Adds a dispatch at the end, and returns its index.
    #[inline]
    pub fn push(&mut self, dispatch: Option<Staged>) -> usize {
        self.packets.push(self.packet(&dispatch));
        self.dispatches.push(dispatch);
        self.dispatches.len() - 1
    }

    /// Changes one dispatch for later submissions, or with `None` leaves it out.
    pub fn replace(&mut self, index: usize, dispatch: Option<Staged>) {
        self.packets[index] = self.packet(&dispatch);
        self.dispatches[index] = dispatch;
    }

    #[inline]
    fn packet(&self, dispatch: &Option<Staged>) -> Packet {
        let Some((dispatch, arguments)) = dispatch else {
            return Packet::barrier(self.coherence.fences(Purpose::Wait), 0, 0);
        };
        let purpose = Purpose::Dispatch { reads_outside: dispatch.reads_host, is_announced: false };
        Packet::dispatch(dispatch, *arguments, self.coherence.fences(purpose), 0)
    }
}

impl Strand {
    /// Submits `run` after the strand's earlier work.
    ///
    /// # Safety
    /// Its kernels and arguments, and whatever the kernels touch, stay valid until it has finished.
    #[inline]
    pub unsafe fn replay(&self, run: &Run) -> Result<()> {
        let most = (self.queue().ring.memory().capacity() / PARTS_PER_RING) as usize;
        for (dispatches, packets) in run.dispatches.chunks(most).zip(run.packets.chunks(most)) {
            let room = Room { packets: packets.len(), kernarg_bytes: 0 };
            // SAFETY: promised by the caller.
            self.submit(room, |writer| unsafe { writer.replay(dispatches, packets) })?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// The ends are written like any dispatch: the first may owe an acquire, and the last may have
    /// to carry a signal. For a trace or a tool, all are.
    ///
    /// # Safety
    /// As for [`Strand::replay`].
    #[inline]
    unsafe fn replay(&mut self, dispatches: &[Option<Staged>], packets: &[Packet]) -> Result<()> {
        let first = dispatches.iter().position(Option::is_some);
        let Some((first, last)) = first.zip(dispatches.iter().rposition(Option::is_some)) else {
            return Ok(());
        };
        let ready_made = if self.state.trace.is_none() && self.line.is_none() && first < last {
            first + 1..last
        } else {
            0..0
        };
        let mut at = first;
        while at <= last {
            if let Some((dispatch, arguments)) = &dispatches[at] {
                // SAFETY: promised by the caller.
                unsafe { self.dispatch(dispatch, *arguments)? };
            }
            at += 1;
            if at == ready_made.start {
                self.push_all(&packets[ready_made.clone()]);
                at = ready_made.end;
            }
        }
        self.note_program_kernel();
        Ok(())
    }

    #[inline]
    fn push_all(&mut self, packets: &[Packet]) {
        let (ring, first) = (&self.queue.ring, self.state.written);
        let end = first + packets.len() as u64;
        if ring.memory().has_other_writers || !ring.has_room_until(end) {
            return packets.iter().for_each(|packet| _ = self.push(packet));
        }
        // SAFETY: the slots are free, and the lock keeps the queue's only writers out.
        unsafe { ring.memory().write_all(first, packets) };
        self.state.written = end;
    }
}
