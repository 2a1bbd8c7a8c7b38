//! Stream-ordered allocation.
//!
//! A pool keeps freed blocks whole, each with the point in its stream at which it was freed. That
//! stream can have the block again at once, and another only when it is sure to come later. Blocks
//! stay in the memory object map, hidden while free, so reuse needs no packet and no call into ROCr.
//!
//! Lock order: the list of pools, one pool, then the memory map or a queue.

mod allocate;
mod free;
mod order;
mod release;
mod shelf;

use std::fmt;
use std::sync::Arc;

pub(crate) use free::take_back;
use memory::MemoryObject;
pub(crate) use order::{FreeOrder, Frees};
use parking_lot::Mutex;
pub(crate) use release::Pools;

use crate::{Device, Permission, Result};

/// What a [`Pool`] keeps, and who may reuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolOptions {
    /// When the host has waited for a stream, event or device, a pool that holds more bytes than
    /// this gives free blocks back.
    pub release_threshold: u64,
    /// The most bytes that it may hold.
    pub limit: Option<usize>,
    /// Whether a stream may have a block if it has waited for an event recorded after the free.
    pub follow_events: bool,
    /// Whether any stream may have a block whose free happens to have been reached.
    pub opportunistic: bool,
    /// Whether a stream may be made to wait for another's free when memory has run out.
    pub insert_waits: bool,
}

impl Default for PoolOptions {
    fn default() -> Self {
        Self {
            release_threshold: 0,
            limit: None,
            follow_events: true,
            opportunistic: true,
            insert_waits: true,
        }
    }
}

impl PoolOptions {
    /// The same, with [`Self::release_threshold`] set.
    #[must_use]
    pub fn with_release_threshold(self, release_threshold: u64) -> Self {
        Self { release_threshold, ..self }
    }

    /// The same, with [`Self::limit`] set.
    #[must_use]
    pub fn with_limit(self, limit: Option<usize>) -> Self {
        Self { limit, ..self }
    }
}

/// A number of bytes, and the most that it has been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gauge {
    /// The bytes now.
    pub current: usize,
    /// The most since the pool was made, or this was [reset](Pool::reset_peak).
    pub peak: usize,
}

/// How much a [`Pool`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// What it has taken from its device.
    pub reserved: Gauge,
    /// What the program has asked for and not freed.
    pub used: Gauge,
}

/// A cache of one device's memory that is allocated and freed in stream order.
///
/// Dropping it gives its free blocks back, and each of the others when it is freed.
///
/// ```
/// use rocdev::raw::Kind;
///
/// let gpu = rocdev::Runtime::get()?.device(0)?;
/// let (pool, stream) = (gpu.new_pool(Default::default()), gpu.new_stream()?);
/// let first = pool.allocate(&stream, 1000)?.address();
/// stream.free_raw(first, &[Kind::Device])?;
/// assert_eq!(pool.allocate(&stream, 800)?.address(), first);
/// assert_eq!(pool.usage().used.current, 800);
/// # Ok::<(), rocdev::Error>(())
/// ```
pub struct Pool(Arc<Shared>);

struct Shared {
    device: Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    options: PoolOptions,
    usage: PoolUsage,
    shelf: shelf::Shelf<Block>,
    /// For each device.
    access: Vec<Permission>,
    /// Whether the [`Pool`] has been dropped.
    closed: bool,
}

struct Block {
    object: Arc<MemoryObject>,
    freed: order::Freed,
}

/// Whose block a memory object is.
struct Lender(Arc<Shared>);

impl Device {
    /// An empty pool of this device's memory.
    pub fn new_pool(self, options: PoolOptions) -> Pool {
        let mut access = vec![Permission::None; self.runtime().devices().len()];
        access[self.index()] = Permission::ReadWrite;
        let state = Mutex::new(State { options, access, ..Default::default() });
        let shared = Arc::new(Shared { device: self, state });
        self.runtime().pools.add(&shared);
        Pool(shared)
    }
}

impl Pool {
    /// The device whose memory it holds.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Its options.
    pub fn options(&self) -> PoolOptions {
        self.0.state.lock().options
    }

    /// Changes its options.
    pub fn configure<T>(&self, change: impl FnOnce(&mut PoolOptions) -> T) -> T {
        let state = &mut self.0.state.lock();
        self.device().runtime().pools.owe_settling();
        change(&mut state.options)
    }

    /// How much it holds.
    pub fn usage(&self) -> PoolUsage {
        self.0.state.lock().usage
    }

    /// Lowers the peak of the gauge that `which` picks to its current value.
    pub fn reset_peak(&self, which: impl FnOnce(&mut PoolUsage) -> &mut Gauge) {
        let usage = &mut self.0.state.lock().usage;
        let gauge = which(usage);
        gauge.peak = gauge.current;
    }

    /// Gives back blocks whose free has been reached, until it holds `keep` bytes at most.
    pub fn trim_to(&self, keep: usize) {
        self.0.trim_to(keep);
    }

    /// What kernels on `device` may do with its memory.
    pub fn access(&self, device: Device) -> Permission {
        self.0.state.lock().access[device.index()]
    }

    /// Lets kernels on another device use its present and future memory. The driver maps it for
    /// writing too, and what is mapped already stays so.
    pub fn set_access(&self, device: Device, permission: Permission) -> Result<()> {
        if device == self.device() {
            return Ok(());
        }
        let (memory, mut state) = (device.runtime().memory(), self.0.state.lock());
        if permission != Permission::None {
            let (from, owner) = (device.index(), self.device().index());
            device
                .route_to(self.device())
                .link()
                .ok_or(memory::Error::Unreachable { from, owner })?;
            for object in memory.objects(|object| self.owns(object)) {
                memory.grant_access(&object, from)?;
            }
        }
        state.access[device.index()] = permission;
        Ok(())
    }

    /// Whether `object` is one of its blocks.
    fn owns(&self, object: &MemoryObject) -> bool {
        matches!(object.lender(), Some(Lender(pool)) if Arc::ptr_eq(pool, &self.0))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Gauge {
    #[inline]
    fn add(&mut self, bytes: usize) {
        self.current += bytes;
        self.peak = self.peak.max(self.current);
    }

    /// A reset of the device zeroes the gauge, and may race with a free.
    #[inline]
    fn subtract(&mut self, bytes: usize) {
        self.current = self.current.saturating_sub(bytes);
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a pool of {:?}", self.device())
    }
}
