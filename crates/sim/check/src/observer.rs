//! What the checking mode hears from the device, and how it steers it.

use std::ops::Range;

use sim_gpu::{
    AddressSpace, Bus, Delay, Observer, Packet, Phase, Queue, QueueKind, Region, SdmaPacket,
};
use sim_isa::{Checker, Dispatch, Fault};

use crate::Check;
use crate::memory::Turn;

impl Observer for Check {
    fn unmapped(&self, gpu: usize, range: Range<u64>, region: &Region) {
        let mut state = self.state.lock();
        let [start, end] = [range.start, range.end].map(|at| at.wrapping_add(region.host_offset));
        state.caches[gpu].evict(start..end);
        state.recent.clear();
        state.check_unused(&range, Some(gpu));
    }

    fn stopped(&self, queue: &Queue, faulted: bool) {
        let (mut state, id) = (self.state.lock(), queue.layout().id);
        if faulted {
            state.has_faulted = true;
            state.report_queue_fault(queue);
        }
        state.running.retain(|work| work.queue != id);
        state.note_progress();
        state.rings.remove(&id);
        state.signals.forget_queue(id);
    }

    fn wants_polling(&self) -> bool {
        true
    }

    fn poll(&self, bus: &mut Bus<'_>, queue: &Queue, has_work: bool) {
        let mut state = self.state.lock();
        match queue.layout().kind {
            QueueKind::Aql => state.poll_ring(bus, queue, has_work),
            QueueKind::Sdma => state.check_sdma_dependency(bus, queue),
        }
        state.judge_host();
        crate::host::reclaim_from_device();
        if has_work {
            state.look_for_deadlock();
            state.age_cache(bus.memory(), queue.layout().gpu);
        }
    }

    fn delay(&self, queue: &Queue, position: u64, phase: Phase) -> Option<Delay> {
        let nth = match queue.layout().kind {
            QueueKind::Aql if !self.state.lock().is_worth_pausing(queue, position) => return None,
            QueueKind::Aql => position,
            // A copy and the packets around it take at least as many bytes as an AQL packet.
            QueueKind::Sdma => position / Packet::BYTES,
        };
        Some(self.schedule.delay(queue.layout().id, nth, phase))
    }

    fn packet_started(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {
        self.state.lock().start_packet(bus, queue, index, packet);
    }

    fn packet_finished(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {
        self.state.lock().finish_packet(bus, queue, index, packet);
    }

    fn sdma_announced(&self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {
        self.state.lock().watch_sdma_signals(bus, queue, packet);
    }

    fn sdma_started(&self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {
        let mut state = self.state.lock();
        state.follow_sdma_signals(bus, queue, packet);
        match packet {
            SdmaPacket::Copy { .. } | SdmaPacket::Fill { .. } => {
                state.check_transfer(bus, queue, packet)
            }
            // Either may tell somebody that the copy is done.
            SdmaPacket::AtomicAdd { .. } | SdmaPacket::Fence { .. } => state.end_work(queue, 0),
            _ => {}
        }
    }

    fn residency(&self, queue: &Queue, dispatch: &Dispatch, room: u32) -> u32 {
        let total = dispatch.workgroup_count().into_iter().fold(1, u32::saturating_mul);
        if queue.wave_sync().is_none() || total <= room {
            return room;
        }
        let state = &mut *self.state.lock();
        let Some(work) = state.find_work(queue, dispatch.dispatch_id) else { return room };
        let work = &state.running[work];
        state.reporter.finding("a cooperative grid cannot be resident", work.kernel.object, || {
            format!("{} has {total} workgroups, and the GPU holds {room} of them", work.describe())
        });
        // Hardware would hang at the grid's first barrier. Let the program end, within reason.
        total.min(room.saturating_mul(4))
    }

    fn workgroup_order(&self, nth: u64, total: u64, residency: u32) -> u64 {
        self.schedule.workgroup(nth, total, residency)
    }

    fn checker<'a>(
        &'a self,
        memory: &'a AddressSpace,
        queue: &'a Queue,
        dispatch: &'a Dispatch,
        workgroup: [u32; 3],
    ) -> Option<Box<dyn Checker + 'a>> {
        let state = self.state.lock();
        let work = state.find_work(queue, dispatch.dispatch_id)?;
        Some(Box::new(Turn::new(state, memory, work, dispatch, workgroup)))
    }

    fn faulted(&self, queue: &Queue, dispatch: &Dispatch, workgroup: [u32; 3], fault: &Fault) {
        let mut state = self.state.lock();
        if let Some(work) = state.find_work(queue, dispatch.dispatch_id) {
            state.report_wave_fault(work, dispatch, workgroup, fault);
        }
    }

    fn unsimulated(&self, gpu: usize) {
        self.state.lock().report_unsimulated(gpu);
    }
}
