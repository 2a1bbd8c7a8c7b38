//! Giving pools' free blocks back to the device.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::order::Freed;
use super::{Block, PoolUsage, Shared, State};
use crate::release::Listed;
use crate::{Device, Result};

/// How long an allocation waits for frees that would make room. They may be behind a host function
/// that waits for this very thread, and then an error is better than a hang.
const PATIENCE: Duration = Duration::from_secs(10);

const OWED: u8 = 1;
const UNDER_WAY: u8 = 2;

/// Every pool of the process, for as long as it or any of its blocks exists.
#[derive(Default)]
pub(crate) struct Pools {
    list: Mutex<Vec<Weak<Shared>>>,
    /// [`OWED`], [`UNDER_WAY`], or zero if no pool has anything to do after a wait.
    settling: AtomicU8,
}

impl Pools {
    pub(super) fn add(&self, pool: &Arc<Shared>) {
        let mut list = self.list.lock();
        list.retain(|pool| pool.strong_count() > 0);
        list.push(Arc::downgrade(pool));
    }

    #[inline]
    pub(super) fn owe_settling(&self) {
        self.settling.store(OWED, Relaxed);
    }

    /// Applies the release thresholds. Call it when the host has waited for work.
    #[inline]
    pub fn settle(&self) {
        if self.settling.load(Relaxed) != 0 {
            self.settle_all();
        }
    }

    #[cold]
    fn settle_all(&self) {
        // Held throughout, so that no thread's wait ends while another still has its blocks.
        let list = self.list.lock();
        self.settling.store(UNDER_WAY, Relaxed);
        list.iter().filter_map(Weak::upgrade).for_each(|pool| pool.settle());
        self.settling.fetch_and(!UNDER_WAY, Relaxed);
    }

    fn of(&self, device: Device) -> Vec<Arc<Shared>> {
        self.list.lock().iter().filter_map(Weak::upgrade).filter(|it| it.device == device).collect()
    }
}

impl Device {
    /// Has `allocate` try again after pools and graphs have made what room they can for `size` bytes.
    #[inline]
    pub(crate) fn with_room<T>(self, size: usize, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match self.after_trimming(&allocate) {
            Err(error) if error.is_exhaustion() && self.await_frees(size)? => allocate(),
            result => result,
        }
    }

    /// Like [`Self::with_room`], with only the room that can be made without waiting.
    #[inline]
    pub(super) fn after_trimming<T>(self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(error)
                if error.is_exhaustion() && (self.trim_pools() | self.trim_graph_memory()) =>
            {
                allocate()
            }
            result => result,
        }
    }

    /// Gives back every block whose free has been reached, and returns whether there was one.
    fn trim_pools(self) -> bool {
        self.runtime().pools.of(self).iter().fold(false, |any, pool| pool.trim_to(0) | any)
    }

    /// If the frees still under way could make room for `size` bytes, waits for them and trims.
    pub(super) fn await_frees(self, size: usize) -> Result<bool> {
        let (mut work, mut bytes) = (Vec::new(), 0);
        for pool in self.runtime().pools.of(self) {
            for block in pool.state.lock().shelf.blocks() {
                work.extend(block.freed.point.completion()?);
                bytes += block.object.capacity() as u64;
            }
        }
        if bytes == 0 || bytes + self.memory_usage()?.free < size as u64 {
            return Ok(false);
        }
        let deadline = Instant::now() + PATIENCE;
        self.runtime().context.waiter.wait_for_condition(|| {
            while work.pop_if(|work| work.is_complete()).is_some() {}
            work.is_empty() || Instant::now() > deadline
        })?;
        Ok(self.trim_pools())
    }

    /// Forgets every block of its pools. The caller takes them out of the memory object map.
    pub(crate) fn reset_pools(self) {
        for pool in self.runtime().pools.of(self) {
            let mut state = pool.state.lock();
            (state.shelf, state.usage) = (Default::default(), PoolUsage::default());
        }
    }
}

impl Shared {
    /// Returns whether any block went.
    pub(super) fn trim_to(&self, keep: usize) -> bool {
        let mut state = self.state.lock();
        let excess = state.usage.reserved.current.saturating_sub(keep);
        let blocks = state.shelf.sweep(excess, Block::is_idle);
        drop(state);
        let any = !blocks.is_empty();
        self.release(blocks);
        any
    }

    /// Frees blocks that have been taken off the shelf, and that no work is using.
    pub(super) fn release(&self, blocks: Vec<Block>) {
        for Block { object, .. } in blocks {
            self.state.lock().usage.reserved.subtract(object.capacity());
            self.device.runtime().memory().remove(&object);
        }
    }

    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let blocks = state.shelf.sweep(usize::MAX, |_| true);
        drop(state);
        for Block { object, freed } in blocks {
            self.device.runtime().release_at(&freed.point, Listed(self.device, object));
        }
    }

    fn settle(&self) {
        let mut state = self.state.lock();
        if !state.needs_settling() {
            return;
        }
        let excess = state.usage.reserved.current.saturating_sub(state.threshold());
        let blocks = state.shelf.sweep(excess, |block| block.freed.point.has_passed());
        // What the host has waited for is any stream's to have, whatever the options.
        let mut pending = false;
        for Block { freed, .. } in state.shelf.blocks() {
            match freed.point.has_passed() {
                true => *freed = Freed::default(),
                false => pending = true,
            }
        }
        drop(state);
        if pending {
            self.device.runtime().pools.owe_settling();
        }
        self.release(blocks);
    }
}

impl State {
    #[inline]
    pub(super) fn needs_settling(&self) -> bool {
        self.usage.reserved.current > self.threshold() || !self.options.opportunistic
    }

    #[inline]
    fn threshold(&self) -> usize {
        self.options.release_threshold as usize
    }
}

impl Block {
    pub(super) fn is_idle(&self) -> bool {
        self.freed.is_reached()
    }
}
