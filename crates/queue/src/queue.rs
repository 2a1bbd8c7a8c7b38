//! One hardware queue, and everything that its lanes share.

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hsa::Priority;
use parking_lot::Mutex;
use signal::{Completion, Held, SignalPool, Timeline};
use slab::Slab;
use smallvec::SmallVec;

use crate::kernarg::KernargRing;
use crate::lane::Tail;
use crate::off_ring::OffRing;
use crate::packet::Packet;
use crate::ring::{Ring, RingMemory};
use crate::{Context, CuMask, HostcallBuffer, Request, Result, Writer};

/// The sizes tried for a ring, in packets: the first, then each half down to the second.
const RING_PACKETS: [u32; 2] = [16384, 64];

/// A short list of things to wait for.
pub type Completions = SmallVec<[Completion; 4]>;

/// A hardware queue. Whoever drops the last reference has waited for its work.
pub struct Queue {
    // First, so that the GPU has stopped before the memory below is freed.
    pub(crate) ring: Ring<hsa::Queue>,
    pub(crate) context: Arc<Context>,
    pub(crate) state: Mutex<State>,
    /// Cleared only when all work is known to be finished, so that idle queues need no lock.
    pub(crate) busy: AtomicBool,
    hostcall: OnceLock<Arc<HostcallBuffer>>,
    device: usize,
}

pub(crate) struct State {
    pub kernargs: KernargRing,
    pub signals: SignalPool,
    pub timeline: Timeline,
    pub off_ring: OffRing,
    pub tails: Slab<Tail>,
    /// The position of the last packet.
    pub written: u64,
    /// The lane that wrote last, and the position at which it took over from another.
    pub writer: (usize, u64),
    /// The host epoch of the last system-scope acquire; `None` if one is owed regardless.
    pub acquired: Option<u64>,
    /// The position of the last kernel of the program's, and the registrations made by then.
    pub last_kernel: (u64, u64),
}

impl Queue {
    /// Creates the queue that `request` describes on GPU `device`.
    pub fn new(context: &Arc<Context>, device: usize, request: &Request) -> Result<Self> {
        let topology = context.memory.topology();
        let gpu = &topology.gpus[device];
        let kernargs = KernargRing::new(context, device)?;
        let raw = match request {
            Request::Cooperative => hsa::Queue::cooperative(gpu.agent)?,
            Request::Shared(priority) => create(context, device, *priority, None)?,
            Request::Masked(priority, mask) => create(context, device, *priority, Some(mask))?,
        };
        tracing::info!(target: "rocdev::queue", "device {device}: new queue for {request:?}");
        let state = State {
            kernargs,
            signals: SignalPool::new(topology.system),
            timeline: Timeline::default(),
            off_ring: OffRing::default(),
            tails: Slab::new(),
            written: 0,
            writer: (0, 0),
            acquired: None,
            last_kernel: (0, 0),
        };
        Ok(Self {
            ring: Ring::new(raw),
            context: context.clone(),
            state: Mutex::new(state),
            busy: AtomicBool::new(false),
            hostcall: OnceLock::new(),
            device,
        })
    }

    /// The address of the queue's descriptor, which some kernels take as a hidden argument.
    pub fn address(&self) -> usize {
        self.ring.memory().address()
    }

    /// The queue's hostcall buffer. The first call allocates it, with `doorbell` as the signal
    /// that kernels ring, and gives it to `serve` before any kernel can have it.
    #[inline]
    pub fn hostcall_buffer(
        &self,
        doorbell: &'static hsa::Signal,
        serve: impl FnOnce(&Arc<HostcallBuffer>),
    ) -> Result<&HostcallBuffer> {
        if let Some(buffer) = self.hostcall.get() {
            return Ok(buffer);
        }
        // Of threads that race here, all but one drop their buffer unused.
        let buffer = Arc::new(HostcallBuffer::new(&self.context.memory, self.device, doorbell)?);
        Ok(self.hostcall.get_or_init(|| {
            serve(&buffer);
            buffer
        }))
    }

    /// Whether any of its lanes' work may be unfinished.
    #[inline]
    pub fn may_be_busy(&self) -> bool {
        self.busy.load(Ordering::Acquire) && !self.retire(&mut self.state.lock())
    }

    /// Adds to `list` what completes when all work submitted so far has.
    #[inline]
    pub fn collect_all(&self, list: &mut Completions) -> Result<()> {
        if self.may_be_busy() {
            let state = &mut *self.state.lock();
            list.extend(self.cover(state, state.written)?);
            list.extend(state.off_ring.completions().cloned());
        }
        Ok(())
    }

    /// Adds to `list` the work that may use a registered range: copies that hold it, and kernels
    /// launched since it became registration number `registration`.
    pub fn collect_users(
        &self,
        range: &Held,
        registration: u64,
        list: &mut Completions,
    ) -> Result<()> {
        if self.may_be_busy() {
            let state = &mut *self.state.lock();
            let (kernel, registrations) = state.last_kernel;
            let kernel = (registrations >= registration).then_some(kernel);
            if let Some(position) = state.timeline.last_holder(range).max(kernel) {
                list.extend(self.cover(state, position)?);
            }
            list.extend(state.off_ring.holders(range).cloned());
        }
        Ok(())
    }

    /// Lets go of everything that finished work holds.
    pub fn release_finished(&self) {
        if self.may_be_busy() {
            self.state.lock().off_ring.sweep();
        }
    }

    /// What stands where a kernel object would in the packets that may be running, and the number
    /// of packets behind them. The GPU leaves a consumed packet's body as it was, so a fault can be
    /// explained without any record being kept at launch.
    pub fn running_kernel_objects(&self) -> Option<(Vec<u64>, u64)> {
        // The lock's holder may be inside ROCr, waiting for an engine that the fault has stopped.
        let state = &mut *self.state.try_lock_for(Duration::from_millis(500))?;
        let raw = self.ring.memory();
        let read = raw.read_index();
        // Hardware gives a slot back when its packet starts, or later; and a packet starts only
        // after the one before it has ended.
        let running =
            read.saturating_sub(1).max(state.timeline.retire())..state.written.min(read + 1);
        let kernel_object = |index: u64| {
            let slot = slot(raw, (index % raw.capacity()) as usize);
            // SAFETY: the word pair is inside the slot and aligned, and the lock keeps writers out.
            unsafe { slot.add(Packet::KERNEL_OBJECT_WORD).cast::<u64>().read_volatile() }
        };
        Some((running.map(kernel_object).collect(), state.written.saturating_sub(read + 1)))
    }

    /// What completes when `position` has retired, or `None` if it has. Places a marker only if no
    /// packet from there on carries a signal.
    #[inline]
    pub(crate) fn cover(&self, state: &mut State, position: u64) -> Result<Option<Completion>> {
        if position > state.timeline.marked() {
            return Writer::marker_only(self, state).mark().map(Some);
        }
        if position <= state.timeline.retire() {
            return Ok(None);
        }
        Ok(state.timeline.mark_covering(position).cloned())
    }

    /// Returns whether all work is finished.
    #[inline]
    fn retire(&self, state: &mut State) -> bool {
        let idle = state.off_ring.retire() & (state.timeline.retire() == state.written);
        if idle {
            self.busy.store(false, Ordering::Release);
        }
        idle
    }
}

impl State {
    #[inline]
    pub fn arm_signal(&mut self) -> hsa::Result<Completion> {
        self.signals.arm(|| {
            self.timeline.retire();
            self.off_ring.retire();
        })
    }
}

fn create(
    context: &Context,
    device: usize,
    priority: Priority,
    mask: Option<&CuMask>,
) -> Result<hsa::Queue> {
    let (gpu, on_error) = (&context.memory.topology().gpus[device], context.on_error);
    let mut packets = RING_PACKETS[0].min(gpu.agent.get(hsa::Query::MAX_QUEUE_PACKETS)?);
    let queue = loop {
        match hsa::Queue::new(gpu.agent, packets, move |status| on_error(device, status)) {
            Err(_) if packets > RING_PACKETS[1] => packets /= 2,
            created => break created?,
        }
    };
    if priority != Priority::Normal {
        queue.set_priority(priority)?;
    }
    let global = context.options.global_cu_mask.as_ref();
    if global.or(mask).is_some() {
        let mask = CuMask::effective(gpu.properties.compute_units, global, mask);
        let paired = gpu.properties.architecture.pairs_compute_units();
        queue.set_cu_mask(if paired { mask.doubled() } else { mask }.words())?;
    }
    Ok(queue)
}

#[inline]
fn slot(queue: &hsa::Queue, slot: usize) -> *mut u32 {
    queue.slots().as_ptr().cast::<[u32; 16]>().wrapping_add(slot).cast()
}

impl RingMemory for hsa::Queue {
    #[inline]
    fn capacity(&self) -> u64 {
        self.slots().len() as u64
    }

    #[inline]
    fn read_index(&self) -> u64 {
        self.read_index()
    }

    #[inline]
    fn exchange_write_index(&self, expected: u64, new: u64) -> u64 {
        self.exchange_write_index(expected, new)
    }

    #[inline]
    unsafe fn write(&self, at: usize, packet: &[u32; 16], ordering: Ordering) {
        let header = slot(self, at);
        // SAFETY: the caller owns the slot's body; its header is shared, and only used atomically.
        unsafe {
            ptr::copy_nonoverlapping(packet[1..].as_ptr(), header.add(1), packet.len() - 1);
            AtomicU32::from_ptr(header).store(packet[0], ordering);
        }
    }
}
