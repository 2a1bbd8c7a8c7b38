//! A pool as the program has it.

use std::fmt;
use std::sync::Arc;

use memory::{MemoryObject, Permission};
use quick_lock::Mutex;

use super::options::{Gauge, PoolOptions, PoolUsage};
use super::shared::Shared;
use super::stock::Stock;
use crate::alloc::room::{add_hoard, owe_settling};
use crate::device::Device;
use crate::error::Result;

/// A cache of one device's memory that is allocated and freed in stream order.
///
/// Dropping it gives each segment back as soon as that is empty.
///
/// ```
/// use rocdev_core::Kind;
///
/// let gpu = rocdev_core::Runtime::get()?.device(0)?;
/// let (pool, stream) = (gpu.new_pool(Default::default()), gpu.new_stream()?);
/// let first = pool.allocate(&stream, 1000)?.address();
/// stream.free_raw(first, &[Kind::Device])?;
/// assert_eq!(pool.allocate(&stream, 800)?.address(), first);
/// assert_eq!(pool.usage().used.current, 800);
/// # Ok::<(), rocdev_core::Error>(())
/// ```
pub struct Pool(pub(super) Arc<Shared>);

impl Device {
    /// An empty pool of this device's memory.
    pub fn new_pool(self, options: PoolOptions) -> Pool {
        let shared =
            Arc::new(Shared { device: self, stock: Mutex::new(Stock::new(self, options)) });
        add_hoard(self, Arc::<Shared>::downgrade(&shared));
        Pool(shared)
    }
}

impl Pool {
    /// The device whose memory it holds.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Whether `object` is one of its allocations.
    pub fn has_lent(&self, object: &MemoryObject) -> bool {
        object
            .lender()
            .is_some_and(|lender| std::ptr::addr_eq(Arc::as_ptr(lender), Arc::as_ptr(&self.0)))
    }

    /// Its options.
    pub fn options(&self) -> PoolOptions {
        self.0.stock.lock().options
    }

    /// Changes its options.
    pub fn configure<T>(&self, change: impl FnOnce(&mut PoolOptions) -> T) -> T {
        let stock = &mut self.0.stock.lock();
        owe_settling();
        change(&mut stock.options)
    }

    /// How much it holds.
    pub fn usage(&self) -> PoolUsage {
        self.0.stock.lock().usage
    }

    /// Lowers the peak of the gauge that `which` picks to its current value.
    pub fn reset_peak(&self, which: impl FnOnce(&mut PoolUsage) -> &mut Gauge) {
        let usage = &mut self.0.stock.lock().usage;
        let gauge = which(usage);
        gauge.peak = gauge.current;
    }

    /// Gives back empty segments whose frees have been reached, until it holds `keep` bytes at most.
    pub fn trim_to(&self, keep: usize) {
        self.0.trim_to(keep);
    }

    /// What kernels on `device` may do with its memory.
    pub fn access(&self, device: impl Into<Device>) -> Permission {
        self.0.stock.lock().access[device.into().index()]
    }

    /// Lets kernels on another device use its present and future memory. The driver maps it for
    /// writing too, and what is mapped already stays so.
    pub fn set_access(&self, device: impl Into<Device>, permission: Permission) -> Result<()> {
        let device = device.into();
        if device == self.device() {
            return Ok(());
        }
        let (memory, mut stock) = (device.runtime().memory(), self.0.stock.lock());
        if permission != Permission::None {
            let (from, owner) = (device.index(), self.device().index());
            device
                .route_to(self.device())
                .link()
                .ok_or(memory::Error::Unreachable { from, owner })?;
            for segment in stock.arena().segments() {
                memory.grant_access(segment, from)?;
            }
        }
        stock.access[device.index()] = permission;
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // After a fault or a fork, its memory may be in use and its lock held for good.
        if self.device().runtime().check().is_err() {
            return std::mem::forget(self.0.clone());
        }
        self.0.stock.lock().is_closed = true;
        owe_settling();
        self.0.clone().wind_down();
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a pool of {:?}", self.device())
    }
}
