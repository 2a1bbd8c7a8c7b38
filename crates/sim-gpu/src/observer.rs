//! The seam through which the packet log and the checking mode watch and steer the device.

use std::ops::Range;

use sim_isa::{Checker, Dispatch};

use crate::{Bus, Packet, Queue, Region, SdmaPacket};

/// Sees what the device does. Every method does nothing unless overridden.
///
/// `mapped` and `unmapped` run on the program's threads, `checker` on whichever thread runs the
/// workgroup, and the rest on the command processor.
#[allow(unused_variables)]
pub trait Observer: Send + Sync {
    /// A GPU's page table has gained `range`.
    fn mapped(&self, gpu: usize, range: Range<u64>, region: &Region) {}

    /// A GPU's page table has lost `range`. Its memory still exists, but no device thread uses it.
    fn unmapped(&self, gpu: usize, range: Range<u64>, region: &Region) {}

    /// Whether `queue`, which has work, takes a step in this round.
    fn may_step(&self, queue: &Queue) -> bool {
        true
    }

    /// An AQL packet has all that it waited for: its acquire fence and its work come next.
    fn packet_started(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {}

    /// An AQL packet's work is done: its release fence and its completion signal come next.
    fn packet_finished(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {}

    /// An SDMA packet is about to take effect; for a poll, its condition has been met.
    fn sdma_started(&self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {}

    /// Which of a dispatch's `total` workgroups starts `nth`. It must be a permutation.
    fn workgroup_order(&self, nth: u64, total: u64) -> u64 {
        nth
    }

    /// What performs the memory accesses of one turn of `workgroup`, in place of the page table.
    fn checker<'a>(
        &'a self,
        queue: &'a Queue,
        dispatch: &'a Dispatch,
        workgroup: [u32; 3],
    ) -> Option<Box<dyn Checker + 'a>> {
        None
    }
}
