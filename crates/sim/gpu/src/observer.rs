//! The seam through which the packet log and the checking mode watch and steer the device.

use std::ops::Range;

use sim_isa::{Checker, Dispatch, Fault};

use crate::{AddressSpace, Bus, Delay, Packet, Phase, Queue, Region, SdmaPacket};

/// Sees what the device does. Every method does nothing unless overridden.
///
/// `mapped`, `unmapped` and `stopped` may run on the program's threads, the methods about a
/// workgroup on whichever thread runs it, and the rest on the command processor.
#[allow(unused_variables)]
pub trait Observer: Send + Sync {
    /// A GPU's page table has gained `range`.
    fn mapped(&self, gpu: usize, range: Range<u64>, region: &Region) {}

    /// A GPU's page table has lost `range`. Its memory still exists, but no device thread uses it.
    fn unmapped(&self, gpu: usize, range: Range<u64>, region: &Region) {}

    /// `queue` has been destroyed or has `faulted`. Its unfinished packets never complete.
    fn stopped(&self, queue: &Queue, faulted: bool) {}

    /// A GPU whose code cannot be executed has been asked for an AQL queue.
    fn unsimulated(&self, gpu: usize) {}

    /// Whether [`Self::poll`] and [`Self::sdma_announced`] are wanted, which slow the device down.
    fn wants_polling(&self) -> bool {
        false
    }

    /// It is `queue`'s turn, whether or not its doorbell has given it work.
    fn poll(&self, bus: &mut Bus<'_>, queue: &Queue, has_work: bool) {}

    /// How long the packet at `position` pauses: an AQL index, or a byte position for SDMA.
    fn delay(&self, queue: &Queue, position: u64, phase: Phase) -> Option<Delay> {
        None
    }

    /// An AQL packet has all that it waited for: its acquire fence and its work come next.
    fn packet_started(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {}

    /// An AQL packet's work is done: its release fence and its completion signal come next.
    fn packet_finished(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {}

    /// The doorbell has announced an SDMA packet, which may wait behind others.
    fn sdma_announced(&self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {}

    /// An SDMA packet is about to take effect; for a poll, its condition has been met.
    fn sdma_started(&self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {}

    /// How many workgroups of `dispatch` may be resident at once, given that the GPU holds `room`.
    fn residency(&self, queue: &Queue, dispatch: &Dispatch, room: u32) -> u32 {
        room
    }

    /// Which of a dispatch's `total` workgroups starts `nth`. It must be a permutation.
    fn workgroup_order(&self, nth: u64, total: u64, residency: u32) -> u64 {
        nth
    }

    /// What performs the memory accesses of one turn of `workgroup`, in place of the page table.
    /// Nothing is unmapped from `memory` during the turn.
    fn checker<'a>(
        &'a self,
        memory: &'a AddressSpace,
        queue: &'a Queue,
        dispatch: &'a Dispatch,
        workgroup: [u32; 3],
    ) -> Option<Box<dyn Checker + 'a>> {
        None
    }

    /// A wave of `workgroup` has faulted. The host hears of it next.
    fn faulted(&self, queue: &Queue, dispatch: &Dispatch, workgroup: [u32; 3], fault: &Fault) {}
}
