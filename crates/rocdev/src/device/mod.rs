//! One GPU.

mod allocate;
mod heap;
mod reset;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, ptr};

pub use allocate::{MemoryUsage, Placement};
use memory::BarFlush;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use properties::Gpu;
use queue::{Completions, Lane, Queue, QueuePool, Request};
use signal::Completion;

use crate::builtin::Builtins;
use crate::copy::Staging;
use crate::graph::{CapturingFollowers, GraphMemory};
use crate::launch::CooperativeLane;
use crate::module::Modules;
use crate::stream::{NullStream, host_function};
use crate::{Error, Properties, Result, Route, Runtime, Settings, WaitPolicy};

const DEFAULT_STACK_BYTES: u32 = 1024;

/// A GPU. The handle is free to copy, and valid for the rest of the process.
#[derive(Clone, Copy)]
pub struct Device {
    runtime: &'static Runtime,
    state: &'static DeviceState,
}

pub(crate) struct DeviceState {
    index: usize,
    pub queues: QueuePool<Queue>,
    pub null_stream: NullStream,
    pub capturing_followers: CapturingFollowers,
    pub graph_memory: GraphMemory,
    pub cooperative_lane: OnceCell<CooperativeLane>,
    pub builtins: OnceCell<Builtins>,
    pub modules: Modules,
    pub staging: Staging,
    /// How the CPU's writes to this GPU's memory are flushed, if it may make any.
    pub bar_flush: Option<BarFlush>,
    heap: Mutex<heap::Heap>,
    stack_bytes: AtomicU32,
    wait_policy: AtomicU32,
}

impl DeviceState {
    pub fn new(index: usize, gpu: &Gpu, settings: &Settings) -> Self {
        Self {
            index,
            queues: QueuePool::new(settings.max_hardware_queues),
            null_stream: NullStream::new(),
            capturing_followers: CapturingFollowers::default(),
            graph_memory: GraphMemory::default(),
            cooperative_lane: OnceCell::new(),
            builtins: OnceCell::new(),
            modules: Modules::default(),
            staging: Staging::new(settings.staging_bytes),
            bar_flush: BarFlush::deferrable(gpu),
            heap: Mutex::new(heap::Heap::new(settings.heap_bytes)),
            stack_bytes: AtomicU32::new(DEFAULT_STACK_BYTES),
            wait_policy: AtomicU32::new(WaitPolicy::Brief as u32),
        }
    }
}

impl Device {
    #[inline]
    pub(crate) fn new(runtime: &'static Runtime, state: &'static DeviceState) -> Self {
        Self { runtime, state }
    }

    /// The runtime that it belongs to.
    #[inline]
    pub fn runtime(self) -> &'static Runtime {
        self.runtime
    }

    /// Its position among the visible devices.
    #[inline]
    pub fn index(self) -> usize {
        self.state.index
    }

    /// What it is.
    #[inline]
    pub fn properties(self) -> &'static Properties {
        &self.gpu().properties
    }

    /// How it reaches the memory of `peer`.
    pub fn route_to(self, peer: Self) -> Route {
        self.gpu().peer_routes[peer.index()]
    }

    /// How it reaches the memory of its nearest CPU node.
    pub fn route_to_host(self) -> Route {
        self.gpu().host_route
    }

    /// The addresses of its memory and register HDP flush registers, for programs that write to
    /// VRAM themselves.
    pub fn hdp_registers(self) -> Option<[usize; 2]> {
        self.gpu().hdp.map(hsa::HdpRegisters::addresses)
    }

    /// Lets its kernels use all present and future memory of `peer`. Returns whether that is a
    /// change. Copies and typed buffers do not need this: they map what they use.
    pub fn enable_peer_access(self, peer: Self) -> Result<bool> {
        Ok(self.runtime.memory().enable_peer_access(self.index(), peer.index())?)
    }

    /// Ends [`Self::enable_peer_access`] for future memory. Returns whether that is a change.
    pub fn disable_peer_access(self, peer: Self) -> bool {
        self.runtime.memory().disable_peer_access(self.index(), peer.index())
    }

    /// Waits for all work submitted so far to any of its streams.
    #[inline]
    pub fn synchronize(self) -> Result<()> {
        let work = self.outstanding()?;
        if !work.is_empty() && host_function::runs_for_device(self) {
            return Err(Error::WouldDeadlock);
        }
        self.wait(&work).map(|()| self.runtime.pools.settle())
    }

    /// How threads wait for it, unless an event says otherwise.
    #[inline]
    pub fn wait_policy(self) -> WaitPolicy {
        match self.state.wait_policy.load(Relaxed) {
            policy if policy == WaitPolicy::Blocking as u32 => WaitPolicy::Blocking,
            policy if policy == WaitPolicy::Active as u32 => WaitPolicy::Active,
            _ if self.runtime.settings().active_wait => WaitPolicy::Active,
            _ => WaitPolicy::Brief,
        }
    }

    /// Sets how threads wait for it. [`Settings::active_wait`] turns a brief spin into an endless
    /// one, but never overrides blocking.
    pub fn set_wait_policy(self, policy: WaitPolicy) {
        self.state.wait_policy.store(policy as u32, Relaxed);
    }

    /// The stack of each work-item, for kernels whose need the compiler could not bound.
    #[inline]
    pub fn stack_bytes(self) -> u32 {
        self.state.stack_bytes.load(Relaxed)
    }

    /// Sets [`Self::stack_bytes`], to at most [`Properties::max_stack_bytes`].
    pub fn set_stack_bytes(self, bytes: usize) -> Result<()> {
        let most = self.properties().max_stack_bytes();
        let bytes = u32::try_from(bytes).ok().filter(|bytes| *bytes <= most);
        let bytes = bytes.ok_or(Error::InvalidValue("the stack is larger than hardware allows"))?;
        self.state.stack_bytes.store(bytes, Relaxed);
        Ok(())
    }

    #[inline]
    pub(crate) fn state(self) -> &'static DeviceState {
        self.state
    }

    #[inline]
    pub(crate) fn gpu(self) -> &'static Gpu {
        &self.runtime.memory().topology().gpus[self.index()]
    }

    pub(crate) fn new_lane(self, request: Request) -> Result<Lane> {
        self.runtime.check()?;
        let create = |request: &Request| Queue::new(&self.runtime.context, self.index(), request);
        Ok(Lane::new(self.state.queues.acquire(request, create)?))
    }

    /// What completes when all work submitted so far has. Costs one look at each hardware queue,
    /// however many streams there are.
    #[inline]
    pub(crate) fn outstanding(self) -> Result<Completions> {
        self.runtime.check()?;
        let mut work = Completions::new();
        self.state.queues.try_for_each(|queue| queue.collect_all(&mut work))?;
        Ok(work)
    }

    /// Whether all of its work is known to be finished. Asking places no marker.
    pub(crate) fn is_idle(self) -> bool {
        self.state
            .queues
            .try_for_each(|queue| if queue.may_be_busy() { Err(()) } else { Ok(()) })
            .is_ok()
    }

    pub(crate) fn release_finished(self) {
        let _ = self.state.queues.try_for_each(|queue| {
            queue.release_finished();
            Ok::<_, ()>(())
        });
    }

    #[inline]
    pub(crate) fn wait<'a>(self, work: impl IntoIterator<Item = &'a Completion>) -> Result<()> {
        let _span = trace::Span::wait();
        Ok(self.runtime.context.waiter.wait(work, self.wait_policy())?)
    }

    #[inline]
    pub(crate) fn expect_own(self, what: &'static str, found: Self) -> Result<()> {
        match found == self {
            true => Ok(()),
            false => Err(Error::WrongDevice { what, found: found.index(), expected: self.index() }),
        }
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.state, other.state)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {} ({})", self.index(), self.properties().name)
    }
}
