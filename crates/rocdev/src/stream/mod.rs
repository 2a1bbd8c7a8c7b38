//! Streams: sequences of work that run in order.

pub(crate) mod host_function;
mod null;
mod value;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

pub(crate) use null::NullStream;
use queue::{Completions, Engine, Lane, Request};
pub use value::{Condition, Word};

use crate::graph::Membership;
use crate::pool::FreeOrder;
use crate::workers::Sequence;
use crate::{CuMask, Device, Error, Location, Priority, Result, Serialize};

/// What kind of stream to make.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamOptions {
    /// How the hardware ranks its queue.
    pub priority: Priority,
    /// The compute units that its kernels are confined to. Such a stream has a queue of its own.
    pub cu_mask: Option<CuMask>,
    /// Whether its work and that of the [null stream](Device::null_stream) wait for each other, as
    /// in HIP's "blocking" streams.
    pub follows_null_stream: bool,
}

impl StreamOptions {
    /// The same, with [`Self::priority`] set.
    #[must_use]
    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// The same, with [`Self::cu_mask`] set.
    #[must_use]
    pub fn with_cu_mask(self, cu_mask: Option<CuMask>) -> Self {
        Self { cu_mask, ..self }
    }

    /// The same, with [`Self::follows_null_stream`] set.
    #[must_use]
    pub fn following_null_stream(self, follows_null_stream: bool) -> Self {
        Self { follows_null_stream, ..self }
    }
}

/// A sequence of work on one device. Clones are the same stream, and may be used from any thread.
///
/// Dropping the last clone does not wait: the work already submitted still runs.
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

struct Shared {
    id: u64,
    device: Device,
    options: StreamOptions,
    is_null: bool,
    /// Shared with the null stream's list, which must not keep the stream itself alive.
    order: Arc<null::Order>,
    host_functions: OnceLock<Arc<Sequence>>,
    free_order: FreeOrder,
    membership: Membership,
}

/// A reference that does not keep a stream alive.
pub(crate) struct WeakStream(Weak<Shared>);

impl WeakStream {
    pub fn upgrade(&self) -> Option<Stream> {
        self.0.upgrade().map(Stream)
    }
}

impl Device {
    /// A stream of normal priority that is independent of all others.
    pub fn new_stream(self) -> Result<Stream> {
        self.new_stream_with(StreamOptions::default())
    }

    /// A stream with these options. Unless it has a CU mask it is cheap: it borrows a hardware
    /// queue from the pool and owns nothing else.
    pub fn new_stream_with(self, options: StreamOptions) -> Result<Stream> {
        Stream::new(self, options, false)
    }
}

impl Stream {
    fn new(device: Device, options: StreamOptions, is_null: bool) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let request = match &options.cu_mask {
            Some(mask) => Request::Masked(options.priority, mask.clone()),
            None => Request::Shared(options.priority),
        };
        let (lane, id) = (device.new_lane(request)?, NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let name = || if is_null { "null stream".into() } else { format!("stream {id}") };
        tracing::debug!(
            target: "rocdev::queue",
            "device {}: {} runs on the queue at {:#x}", device.index(), name(), lane.queue().address()
        );
        Ok(Self(Arc::new(Shared {
            order: Arc::new(null::Order::new(lane.traced_as(name))),
            id,
            device,
            options,
            is_null,
            host_functions: OnceLock::new(),
            free_order: FreeOrder::default(),
            membership: Membership::default(),
        })))
    }

    /// A number that no other stream of this process has or will have.
    #[inline]
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// What it was made with.
    pub fn options(&self) -> &StreamOptions {
        &self.0.options
    }

    /// Whether this is its device's null stream.
    #[inline]
    pub fn is_null(&self) -> bool {
        self.0.is_null
    }

    /// The compute units that its kernels may use, once the device's size and
    /// [`Settings::global_cu_mask`](crate::Settings::global_cu_mask) are taken into account.
    pub fn cu_mask(&self) -> CuMask {
        let global = self.device().runtime().settings().global_cu_mask.as_ref();
        let units = self.device().properties().compute_units;
        CuMask::effective(units, global, self.options().cu_mask.as_ref())
    }

    /// Waits for the work submitted so far. Other threads can go on submitting meanwhile.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        if host_function::runs_for_stream(self) {
            return Err(Error::WouldDeadlock);
        }
        self.device().wait(&self.outstanding()?).map(|()| self.device().runtime().pools.settle())
    }

    /// Whether all work submitted so far has finished.
    pub fn is_idle(&self) -> Result<bool> {
        Ok(self.device().runtime().context.waiter.poll(&self.outstanding()?)?)
    }

    /// Moves the managed pages that hold `size` bytes at `address` to `target`, in stream order.
    /// The host does not wait. Where memory cannot migrate, this does nothing.
    pub fn prefetch_raw(&self, address: usize, size: usize, target: Location) -> Result<()> {
        let (device, memory) = (self.device(), self.device().runtime().memory());
        let Some((pages, agent)) = memory.plan_prefetch(device.index(), address, size, target)?
        else {
            return device.runtime().check();
        };
        self.ordered(|lane| {
            lane.submit_off_ring(Engine::Other, [None, None], |after, done| {
                // SAFETY: the lane holds both signals until the job is done.
                Ok(unsafe { pages.prefetch(agent, after.map(|it| it.signal()), done.signal()) }?)
            })
            .map(drop)
        })
    }

    #[inline]
    pub(crate) fn lane(&self) -> &Lane {
        &self.0.order.lane
    }

    #[inline]
    pub(crate) fn free_order(&self) -> &FreeOrder {
        &self.0.free_order
    }

    #[inline]
    pub(crate) fn membership(&self) -> &Membership {
        &self.0.membership
    }

    pub(crate) fn downgrade(&self) -> WeakStream {
        WeakStream(Arc::downgrade(&self.0))
    }

    /// Has `submit` add work to the lane, after whatever the null stream's rules put first.
    #[inline]
    pub(crate) fn ordered<T>(&self, submit: impl FnOnce(&Lane) -> Result<T>) -> Result<T> {
        self.device().runtime().check()?;
        self.check_uncaptured()?;
        let ruled = self.is_null() || self.options().follows_null_stream;
        let null = &self.device().state().null_stream;
        let _turn = ruled.then(|| null.take_turn(&self.0.order, self.is_null())).transpose()?;
        submit(self.lane())
    }

    /// Like [`Self::ordered`], with the waits that the user has asked for around such work.
    #[inline]
    pub(crate) fn serialized(
        &self,
        waits: Serialize,
        submit: impl FnOnce(&Lane) -> Result<()>,
    ) -> Result<()> {
        if waits.before {
            self.synchronize()?;
        }
        self.ordered(submit)?;
        if waits.after { self.synchronize() } else { Ok(()) }
    }

    /// The null stream is not idle while a stream that it would wait for is busy.
    #[inline]
    fn outstanding(&self) -> Result<Completions> {
        self.device().runtime().check()?;
        self.check_uncaptured()?;
        let mut work = Completions::from_iter(self.lane().completion()?);
        if self.is_null() {
            self.device().state().null_stream.collect_followers(&mut work)?;
        }
        Ok(work)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.membership.abandon(self.id);
        let runtime = self.device.runtime();
        // After a fault, or a fork, a queue can be neither waited for nor safely destroyed.
        if runtime.check().is_err() {
            return std::mem::forget(self.order.clone());
        }
        self.device.state().null_stream.forget(&self.order);
        if self.options.cu_mask.is_some() {
            let mut work = Completions::new();
            let collected = self.order.lane.queue().collect_all(&mut work);
            runtime
                .release_after(collected.map(|()| work).map_err(Error::from), self.order.clone());
        }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream {} on {:?}", self.id(), self.device())
    }
}
