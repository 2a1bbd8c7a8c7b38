//! One hardware queue, and everything that its strands share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quick_lock::Mutex;
use signal::{Chain, Completion, Held, SignalPool, Timeline, Waiter};
use slab::Slab;
use smallvec::SmallVec;
use trace::QueueTrace;

use crate::hardware::HardwareQueue;
use crate::kernarg::KernargRing;
use crate::off_ring::OffRing;
use crate::ring::Ring;
use crate::strand::Tail;
use crate::{Coherence, Context, HostcallBuffer, Request, Result, Writer};

/// A short list of things to wait for.
pub type Completions = SmallVec<[Completion; 4]>;

/// A hardware queue. Whoever drops the last reference has waited for its work.
pub struct Queue {
    // First, so that the GPU has stopped before the memory below is freed.
    pub(crate) ring: Ring<HardwareQueue>,
    pub(crate) context: Arc<Context>,
    pub(crate) state: Mutex<State>,
    pub(crate) coherence: Coherence,
    /// The chain of the signals that its packets lower.
    pub(crate) marks: Chain,
    /// Cleared only when all work is known to be finished, so that idle queues need no lock.
    pub(crate) busy: AtomicBool,
    hostcall: OnceLock<Arc<HostcallBuffer>>,
    pub(crate) device: usize,
}

pub(crate) struct State {
    pub kernargs: KernargRing,
    pub signals: SignalPool,
    pub timeline: Timeline,
    pub off_ring: OffRing,
    pub tails: Slab<Tail>,
    /// The position of the last packet.
    pub written: u64,
    /// The strand that wrote last, and the position at which it took over from another.
    pub writer: (usize, u64),
    /// The host epoch of the last system-scope acquire; `None` if one is owed regardless.
    pub acquired: Option<u64>,
    /// The position of the dispatch that made that acquire.
    pub acquired_at: u64,
    /// The position of the last kernel of the program's, and the registrations made by then.
    pub last_kernel: (u64, u64),
    pub trace: Option<Box<QueueTrace>>,
}

impl Queue {
    /// Creates the queue that `request` describes on GPU `device`.
    pub fn new(context: &Arc<Context>, device: usize, request: &Request) -> Result<Self> {
        let topology = context.memory.topology();
        let kernargs = KernargRing::new(context, device)?;
        let hardware = HardwareQueue::new(context, device, request)?;
        let at = hardware.raw.address();
        tracing::info!(target: "rocdev::queue", "device {device}: new queue for {request:?} at {at:#x}");
        let state = State {
            kernargs,
            signals: SignalPool::new(topology.system),
            timeline: Timeline::default(),
            off_ring: OffRing::default(),
            tails: Slab::new(),
            written: 0,
            writer: (0, 0),
            acquired: None,
            acquired_at: 0,
            last_kernel: (0, 0),
            trace: crate::traced::queue_trace(context, device, request),
        };
        Ok(Self {
            ring: Ring::new(hardware),
            context: context.clone(),
            state: Mutex::new(state),
            coherence: context.coherence[device],
            marks: Chain::unique(),
            busy: AtomicBool::new(false),
            hostcall: OnceLock::new(),
            device,
        })
    }

    /// The address of the queue's descriptor, which some kernels take as a hidden argument.
    pub fn address(&self) -> usize {
        self.ring.memory().raw.address()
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

    /// Whether any of its strands' work may be unfinished.
    #[inline]
    pub fn may_be_busy(&self) -> bool {
        self.busy.load(Ordering::Acquire) && !self.retire(&mut self.state.lock())
    }

    /// The number of packets whose slots the GPU has given back.
    pub fn progress(&self) -> u64 {
        self.ring.memory().raw.read_index()
    }

    /// Whether an error has stopped a queue of normal priority. Asking about one that is running
    /// interrupts the GPU's work for a moment.
    pub fn is_stopped(&self) -> bool {
        self.ring.memory().raw.is_stopped()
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
    /// of packets behind them. A fault is explained from the ring itself, so launches keep no record.
    pub fn running_kernel_objects(&self) -> Option<(Vec<u64>, u64)> {
        // The lock's holder may be inside ROCr, waiting for an engine that the fault has stopped.
        let state = &mut *self.state.try_lock_for(Duration::from_millis(100))?;
        let hardware = self.ring.memory();
        let read = hardware.raw.read_index();
        // Hardware gives a slot back when its packet starts, or later; and a packet starts only
        // after the one before it has ended.
        let running =
            read.saturating_sub(1).max(state.timeline.retire())..state.written.min(read + 1);
        // SAFETY: the lock keeps writers out.
        let kernel_object = |index| unsafe { hardware.kernel_object(index) };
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
    /// A program that waits between bursts then uses the same few pages of arguments again and
    /// again, and they stay in the caches and TLBs of both sides.
    ///
    /// Using them again takes an acquire at system scope. So it is done only when one is due anyway,
    /// and not each time that the GPU catches up with the host.
    #[inline]
    pub fn rewind_arguments_if_idle(&mut self, waiter: &Waiter) {
        if self.timeline.marked() == self.written
            && self.kernargs.is_worth_rewinding()
            && self.acquired != Some(waiter.host_epoch())
            && self.timeline.retire() == self.written
        {
            self.kernargs.rewind();
            self.acquired = None;
        }
    }

    #[inline]
    pub fn arm_signal(&mut self, chain: Chain) -> hsa::Result<Completion> {
        self.signals.arm_in(chain, || {
            self.timeline.retire();
            self.off_ring.retire();
        })
    }
}
