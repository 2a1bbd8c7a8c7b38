//! Finding a block for a request.

use std::sync::Arc;

use memory::{Error as MemoryError, Kind, MemoryObject};

use super::shelf::{outgrown_by, serving};
use super::{Block, Lender, Pool, State};
use crate::{Error, Grain, Permission, Result, Stream};

/// ROCr allocates whole pages, so a block can serve any request that rounds to the same.
const PAGE: usize = 4096;

impl Pool {
    /// Allocates `size` bytes, uninitialised, for the later work of `stream` and whatever waits for
    /// that. They last until [`Stream::free_raw`] or [`Runtime::free`](crate::Runtime::free).
    ///
    /// A capturing stream gets a node that [allocates](crate::graph::Graph::allocate) instead.
    #[inline]
    pub fn allocate(&self, stream: &Stream, size: usize) -> Result<Arc<MemoryObject>> {
        self.device().runtime().check()?;
        if stream.is_capturing() {
            return self.capture_allocation(stream, size);
        }
        let capacity = match size.checked_next_multiple_of(PAGE) {
            Some(0) => return Err(MemoryError::InvalidRange { address: 0, size }.into()),
            Some(capacity) => capacity,
            None => return Err(exhausted(size)),
        };
        let mut state = self.0.state.lock();
        if let Some(block) = state.reusable(stream, capacity) {
            return Ok(state.lend(block.object, size));
        }
        drop(state);
        let object = self.grow(stream, if self.0.caches() { capacity } else { size })?;
        Ok(self.0.state.lock().lend(object, size))
    }

    #[cold]
    fn grow(&self, stream: &Stream, capacity: usize) -> Result<Arc<MemoryObject>> {
        // Otherwise a buffer that grows step by step would leave a block of every size behind.
        let outgrown = self.0.state.lock().shelf.take_old(outgrown_by(capacity), Block::is_idle);
        self.0.release(outgrown.into_iter().collect());

        if let Some(limit) = self.options().limit {
            self.0.trim_to(limit.saturating_sub(capacity));
        }
        match self.device().after_trimming(|| self.new_block(capacity)) {
            Err(error) if error.is_exhaustion() => match self.wait_on_gpu(stream, capacity)? {
                Some(object) => Ok(object),
                None if self.device().await_frees(capacity)? => self.new_block(capacity),
                None => Err(error),
            },
            result => result,
        }
    }

    fn new_block(&self, capacity: usize) -> Result<Arc<MemoryObject>> {
        let (memory, device) = (self.device().runtime().memory(), self.device().index());
        // Not under the pool's lock, since the driver may take long.
        let object = memory.allocate_device(device, capacity, Grain::Coarse)?;
        let mut state = self.0.state.lock();
        if state.options.limit.is_some_and(|limit| state.usage.reserved.current + capacity > limit)
        {
            return Err(exhausted(capacity));
        }
        for (peer, _) in state.access.iter().enumerate().filter(|(_, it)| **it != Permission::None)
        {
            memory.grant_access(&object, peer)?;
        }
        let object = memory.insert(object.with_lender(Lender(self.0.clone())))?;
        state.usage.reserved.add(capacity);
        self.device().runtime().pools.owe_settling();
        Ok(object)
    }

    /// Any free block that is large enough, which `stream` is made to wait for if need be.
    fn wait_on_gpu(&self, stream: &Stream, capacity: usize) -> Result<Option<Arc<MemoryObject>>> {
        let mut state = self.0.state.lock();
        let may_wait = state.options.insert_waits;
        let wanted = |block: &Block| may_wait || block.freed.precedes(stream);
        let Some(block) = state.shelf.take_recent(capacity..=usize::MAX, wanted) else {
            return Ok(None);
        };
        drop(state);
        match stream.ordered(|lane| Ok(lane.wait_for(&block.freed.point)?)) {
            Ok(()) => Ok(Some(block.object)),
            Err(error) => {
                self.0.state.lock().shelf.put(block.object.capacity(), block);
                Err(error)
            }
        }
    }
}

impl State {
    #[inline]
    fn reusable(&mut self, stream: &Stream, capacity: usize) -> Option<Block> {
        let (shelf, options) = (&mut self.shelf, &self.options);
        let in_order = |Block { freed, .. }: &Block| {
            freed.precedes(stream) || options.follow_events && freed.was_awaited_by(stream)
        };
        shelf.take_recent(serving(capacity), in_order).or_else(|| {
            let safe = |block: &Block| in_order(block) || options.opportunistic && block.is_idle();
            shelf.take_old(serving(capacity), safe)
        })
    }

    #[inline]
    fn lend(&mut self, object: Arc<MemoryObject>, size: usize) -> Arc<MemoryObject> {
        object.lend(size);
        self.usage.used.add(size);
        object
    }
}

fn exhausted(size: usize) -> Error {
    MemoryError::Exhausted { kind: Kind::Device, size }.into()
}
