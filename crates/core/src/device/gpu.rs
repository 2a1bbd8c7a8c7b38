//! One GPU.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, ptr};

use memory::Grain;
use properties::{Gpu, Properties, Route};
use queue::{Coherence, Completions, Queue, QueuePool, Request, Strand};
use signal::{Completion, WaitPolicy};

use super::code::Code;
use super::runtime::{DEFAULT_STACK_BYTES, GpuState, Runtime};
use crate::error::{Error, Result};

/// A GPU. The handle is free to copy, and valid for the rest of the process.
#[derive(Clone, Copy)]
pub struct Device {
    runtime: &'static Runtime,
    state: &'static GpuState,
}

/// How full a device's memory is, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// What can still be allocated, other processes' use deducted.
    pub free: u64,
    /// All of it.
    pub total: u64,
}

impl Runtime {
    /// Every visible GPU. There is at least one.
    pub fn devices(&'static self) -> impl ExactSizeIterator<Item = Device> + Clone {
        self.gpus.iter().map(move |state| Device { runtime: self, state })
    }

    /// The GPU with this index.
    #[inline]
    pub fn device(&'static self, index: usize) -> Result<Device> {
        match self.gpus.get(index) {
            Some(state) => Ok(Device { runtime: self, state }),
            None => Err(Error::NoSuchDevice { index, count: self.gpus.len() }),
        }
    }
}

impl Device {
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
    pub fn route_to(self, peer: impl Into<Self>) -> Route {
        self.gpu().peer_routes[peer.into().index()]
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
    pub fn enable_peer_access(self, peer: impl Into<Self>) -> Result<bool> {
        Ok(self.runtime.memory().enable_peer_access(self.index(), peer.into().index())?)
    }

    /// Ends [`Self::enable_peer_access`] for future memory. Returns whether that is a change.
    pub fn disable_peer_access(self, peer: impl Into<Self>) -> bool {
        self.runtime.memory().disable_peer_access(self.index(), peer.into().index())
    }

    /// Whether its own memory can be had fine-grained.
    pub fn has_fine_grained_memory(self) -> bool {
        self.gpu().pool(Grain::Fine).is_some()
    }

    /// How full its memory is.
    pub fn memory_usage(self) -> Result<MemoryUsage> {
        self.runtime().check()?;
        let total = self.properties().memory_bytes;
        let free = self.gpu().agent.get(hsa::Query::AVAILABLE_MEMORY)?;
        let hidden = self.runtime().settings().hidden_free_bytes as u64;
        Ok(MemoryUsage { free: free.min(total).saturating_sub(hidden), total })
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

    /// Sets how threads wait for it. [`active_wait`](crate::Settings::active_wait) turns a brief spin into an endless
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

    /// The most scratch memory that a queue keeps between launches, and the most that this can be
    /// set to. A launch that needs more gets it for that launch alone. `None` before ROCm 7.
    pub fn scratch_limits(self) -> Option<[usize; 2]> {
        let get = |query| self.gpu().agent.get(query).ok().map(|bytes: u64| bytes as usize);
        Some([get(hsa::Query::SCRATCH_LIMIT)?, get(hsa::Query::MAX_SCRATCH_LIMIT)?])
    }

    /// Sets the first of [`Self::scratch_limits`].
    pub fn set_scratch_limit(self, bytes: usize) -> Result<()> {
        let refusal = |_| Error::InvalidValue("the GPU cannot have that scratch limit");
        self.gpu().agent.set_scratch_limit(bytes).map_err(refusal)
    }

    /// Puts the stack size and the wait policy back to their defaults.
    pub(crate) fn reset_limits(self) {
        self.state.stack_bytes.store(DEFAULT_STACK_BYTES, Relaxed);
        self.set_wait_policy(WaitPolicy::Brief);
    }

    #[inline]
    pub(crate) fn queues(self) -> &'static QueuePool<Queue> {
        &self.state.queues
    }

    #[inline]
    pub(crate) fn coherence(self) -> &'static Coherence {
        &self.runtime.context.coherence[self.index()]
    }

    /// Lets fault reports name the kernels of `code`, for as long as it is loaded.
    pub(crate) fn note_loaded(self, code: &Arc<Code>) {
        let mut loaded = self.state.code.lock();
        loaded.retain(|code| code.strong_count() > 0);
        loaded.push(Arc::downgrade(code));
    }

    /// The demangled name of the kernel whose descriptor is at `object`.
    pub(super) fn kernel_name(self, object: u64) -> Option<String> {
        self.state.code.lock().iter().find_map(|code| code.upgrade()?.kernel_name(object))
    }

    #[inline]
    pub(crate) fn gpu(self) -> &'static Gpu {
        &self.runtime.memory().topology().gpus[self.index()]
    }

    pub(crate) fn new_strand(self, request: Request) -> Result<Strand> {
        self.runtime.check()?;
        let create = |request: &Request| Queue::new(&self.runtime.context, self.index(), request);
        Ok(Strand::new(self.state.queues.acquire(request, create)?))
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

    pub(crate) fn release_finished(self) {
        let _ = self.state.queues.try_for_each(|queue| {
            queue.release_finished();
            Ok::<_, ()>(())
        });
    }

    #[inline]
    pub(crate) fn wait<'a>(self, work: impl IntoIterator<Item = &'a Completion>) -> Result<()> {
        self.wait_with(work, self.wait_policy())
    }

    #[inline]
    pub(crate) fn wait_with<'a>(
        self,
        work: impl IntoIterator<Item = &'a Completion>,
        policy: WaitPolicy,
    ) -> Result<()> {
        let _span = trace::Span::wait();
        Ok(self.runtime.context.waiter.wait(work, policy)?)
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
