//! Dispatches that are built once and submitted many times.
//!
//! A [`Run`] reads its arguments from an [`ArgumentStore`](crate::ArgumentStore). Submitting one
//! therefore writes no argument: it reserves its slots in one step, copies its packets and rings the
//! doorbell.

use std::sync::atomic::Ordering;

use crate::packet::{Packet, Scope};
use crate::ring::RingMemory;
use crate::{Context, Dispatch, Lane, Result, Room, Writer};

/// A run goes in parts of at most this fraction of the ring, so that it never has to find the
/// whole ring empty.
const PARTS_PER_RING: u64 = 4;

/// Dispatches that run one after another.
pub struct Run {
    /// Each with the address of its arguments.
    dispatches: Vec<(Dispatch, usize)>,
    /// The same as packets, with the fences that suffice between two kernels of one GPU.
    packets: Vec<Packet>,
}

impl Run {
    /// A run of `dispatches`, each with the address of its arguments.
    pub fn new(context: &Context, dispatches: Vec<(Dispatch, usize)>) -> Self {
        let scope = if context.options.always_system_scope { Scope::System } else { Scope::Agent };
        let packet =
            |(dispatch, arguments): &_| Packet::dispatch(dispatch, *arguments, [scope; 2], 0);
        Self { packets: dispatches.iter().map(packet).collect(), dispatches }
    }
}

impl Lane {
    /// Submits `run` after the lane's earlier work.
    ///
    /// # Safety
    /// Its kernels and arguments, and whatever the kernels touch, stay valid until it has finished.
    #[inline]
    pub unsafe fn replay(&self, run: &Run) -> Result<()> {
        let most = (self.queue().ring.memory().capacity() / PARTS_PER_RING) as usize;
        for (dispatches, packets) in run.dispatches.chunks(most).zip(run.packets.chunks(most)) {
            let room = Room { packets: packets.len(), kernarg_bytes: 0 };
            self.submit(room, |writer| {
                // The ends are written like any dispatch: the first may owe an acquire, and the
                // last may have to carry a signal.
                // SAFETY: promised by the caller.
                unsafe {
                    writer.dispatch(&dispatches[0].0, dispatches[0].1)?;
                    if let ([_, middle @ .., _], [.., (last, arguments)]) = (packets, dispatches) {
                        match writer.state.trace {
                            None => writer.push_all(middle),
                            Some(_) => writer.push_all_traced(&dispatches[1..], middle)?,
                        }
                        writer.dispatch(last, *arguments)?;
                    }
                }
                writer.note_program_kernel();
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    #[inline]
    fn push_all(&mut self, packets: &[Packet]) {
        let (ring, first) = (&self.queue.ring, self.state.written);
        let (memory, end) = (ring.memory(), first + packets.len() as u64);
        if !ring.has_room_until(end) || memory.exchange_write_index(first, end) != first {
            // Another client of ROCr is writing to this queue too.
            return packets.iter().for_each(|packet| _ = self.push(packet));
        }
        let mask = memory.capacity() - 1;
        for (index, packet) in (first..).zip(packets) {
            // SAFETY: the exchange reserved this index, after its slot was seen to be free.
            unsafe { memory.write((index & mask) as usize, &packet.0, Ordering::Release) };
        }
        self.state.written = end;
    }
}
