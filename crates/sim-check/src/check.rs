//! The checking mode's two faces: to the device, and to the tools that hear of allocations.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use sim_gpu::{
    AddressSpace, Bus, Counters, Delay, Observer, Packet, Phase, Queue, QueueKind, Region,
    SdmaPacket,
};
use sim_isa::{Checker, Dispatch, Fault, FaultKind};

use crate::Block;
use crate::memory::Turn;
use crate::memory::heap::Heap;
use crate::report::{Site, bytes, note};
use crate::schedule::Schedule;
use crate::state::State;

/// How many leaked allocations are named.
const MAX_LEAKS_LISTED: usize = 10;

/// The checking mode of one process. Its clones are the same checker.
///
/// The device must have no worker threads, or the order of work would not follow from the seed.
#[derive(Clone)]
pub struct Check {
    schedule: Schedule,
    state: Arc<Mutex<State>>,
}

impl Check {
    /// A checker of `gpus` GPUs. It prints findings on stderr, and counts them in `counters`.
    pub fn new(seed: u64, gpus: usize, counters: Counters) -> Self {
        Self {
            schedule: Schedule { seed },
            state: Arc::new(Mutex::new(State::new(gpus, counters))),
        }
    }

    fn change_heap<T>(&self, change: impl FnOnce(&mut Heap) -> T) -> T {
        let mut state = self.state.lock();
        state.recent.clear();
        change(&mut state.heap)
    }

    /// Holds accesses to the bounds of `block` from now on.
    pub fn allocated(&self, block: Block) {
        self.change_heap(|heap| heap.insert(block));
    }

    /// The live or quarantined block that holds `address`, if only in a red zone.
    pub fn block_at(&self, address: u64) -> Option<Block> {
        self.state.lock().heap.holder(address).cloned()
    }

    /// Quarantines the live block that starts at `address`, if there is one. Returns the blocks
    /// that leave the quarantine, which the caller must really free.
    pub fn freed(&self, address: u64) -> Option<Vec<Block>> {
        let mut state = self.state.lock();
        let range = state.heap.holder(address)?.range.clone();
        let released = state.heap.free(address)?;
        state.recent.clear();
        state.check_unused(&range, None);
        Some(released)
    }

    /// Ends every quarantine. The caller must really free the blocks.
    pub fn empty_quarantine(&self) -> Vec<Block> {
        self.change_heap(|heap| heap.release_while(|_| true))
    }

    /// Forgets every block, as ROCr does when it shuts down.
    pub fn forget_blocks(&self) {
        self.change_heap(|heap| *heap = Heap::default());
    }

    /// The block at `address` has been handed to the program, as this `kind` of memory.
    pub fn given_to_program(&self, address: u64, kind: String) {
        self.state.lock().heap.set_owned(address, Some(kind));
    }

    /// The program has given back the block at `address`, by a pointer `offset` bytes into it.
    pub fn taken_from_program(&self, address: u64, offset: u64) {
        let heap = &mut self.state.lock().heap;
        heap.set_owned(address, None);
        if offset != 0 && heap.holder(address).is_some() {
            note(&format!("free through an offset pointer\n{}", heap.locate(address + offset)));
        }
    }

    /// Notes what the program has not freed.
    pub fn exiting(&self) {
        let state = self.state.lock();
        let leaks = Vec::from_iter(state.heap.owned());
        if leaks.is_empty() {
            return;
        }
        let (count, total) = (leaks.len(), bytes(leaks.iter().map(|block| block.size()).sum()));
        let plural = if count == 1 { "" } else { "s" };
        let mut lines = vec![format!("{total} in {count} allocation{plural} not freed at exit")];
        lines.extend(leaks.iter().take(MAX_LEAKS_LISTED).map(|block| block.describe()));
        if count > MAX_LEAKS_LISTED {
            lines.push(format!("and {} more", count - MAX_LEAKS_LISTED));
        }
        note(&lines.join("\n"));
    }

    /// A code object is about to be loaded. If it has line numbers, reports will give them.
    pub fn loading(&self, image: &[u8]) {
        self.state.lock().kernels.add_image(image);
    }
}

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
        state.has_faulted |= faulted;
        state.running.retain(|work| work.queue != id);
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
        if has_work {
            state.age_cache(bus.memory(), queue.layout().gpu);
        }
    }

    fn delay(&self, queue: &Queue, position: u64, phase: Phase) -> Option<Delay> {
        let nth = match queue.layout().kind {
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
                let work = state.find_work(queue, 0);
                let work = work
                    .unwrap_or_else(|| state.begin_work(queue, 0, Arc::default(), [0..0, 0..0]));
                state.check_transfer(bus, work, packet);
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
        // A turn has reported the accesses that it refused, and a trap is the program's own doing.
        let FaultKind::LdsOverrun { offset, size, allocated, access } = fault.kind else { return };
        let state = &mut *self.state.lock();
        let Some(work) = state.find_work(queue, dispatch.dispatch_id) else { return };
        let (kernel, gpu) = (&*state.running[work].kernel, queue.layout().gpu);
        let &Fault { pc, wave, lane, .. } = fault;
        let site = Site { kernel, dispatch, gpu, workgroup, wave, lane: Some(lane), pc };
        state.reporter.once("LDS", pc, || {
            let [size, allocated] = [size, allocated].map(|count| bytes(count.into()));
            // An index below zero wraps.
            let offset = offset as i32;
            format!(
                "invalid {access} of {size}: out of bounds of shared memory (LDS)\n{}\n\
                 at offset {offset} of the workgroup's {allocated}",
                site.describe()
            )
        });
    }
}
