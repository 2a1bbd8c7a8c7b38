//! Freeing in stream order.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use memory::{Kind, MemoryObject, Removed};

use super::order::Freed;
use super::{Block, Lender, Shared};
use crate::{Result, Runtime, Stream};

impl Stream {
    /// Frees the whole allocation that holds `address`, if it is of one of `kinds`, once this
    /// stream's earlier work has finished. The host does not wait, and lookups miss it from now on.
    ///
    /// Work of other streams that uses it must come before that. It need not be from a pool.
    #[inline]
    pub fn free_raw(&self, address: usize, kinds: &[Kind]) -> Result<()> {
        let runtime = self.device().runtime();
        runtime.check()?;
        if self.is_capturing() {
            return self.capture_with(|graph, after| Ok((graph.free(address, after)?, ())));
        }
        self.check_uncaptured()?;
        let Removed { object, size, .. } = match runtime
            .memory()
            .end_loan_containing(address, kinds)
        {
            Ok(removed) => removed,
            Err(error) => return runtime.freeable_instead(address, kinds, error)?.free_after(self),
        };
        // After an error the GPU may still be using the memory, which is therefore leaked.
        let object = ManuallyDrop::new(object);
        let freed = Freed::on(self, object.capacity())?;
        let Some(unwanted) = offer(ManuallyDrop::into_inner(object), size, freed) else {
            return Ok(());
        };
        // In the stream, so that the memory is back by the time that a wait for the stream ends.
        let unwanted = ManuallyDrop::new(unwanted);
        self.run_on_host(move |reached| {
            if reached.is_ok() {
                runtime.memory().remove(&ManuallyDrop::into_inner(unwanted));
            }
        })
    }
}

/// Disposes of a freed object that no work is using.
#[inline]
pub(crate) fn take_back(runtime: &'static Runtime, object: Arc<MemoryObject>, size: usize) {
    if object.lender::<Lender>().is_some() {
        offer(object, size, Freed::default()).inspect(|object| runtime.memory().remove(object));
        runtime.pools.settle();
    }
}

/// Gives a freed object back to its pool, or returns it if there is none that wants it.
#[inline]
fn offer(object: Arc<MemoryObject>, size: usize, freed: Freed) -> Option<Arc<MemoryObject>> {
    match object.lender() {
        Some(Lender(pool)) => pool.clone().shelve(Block { object, freed }, size),
        None => Some(object),
    }
}

impl Shared {
    #[inline]
    fn shelve(&self, block: Block, size: usize) -> Option<Arc<MemoryObject>> {
        let (capacity, mut state) = (block.object.capacity(), self.state.lock());
        state.usage.used.subtract(size);
        if state.closed || !self.caches() {
            state.usage.reserved.subtract(capacity);
            return Some(block.object);
        }
        state.shelf.put(capacity, block);
        if state.needs_settling() {
            self.device.runtime().pools.owe_settling();
        }
        None
    }

    /// Whether blocks are reused. If not, each has its exact size, and goes when its free is reached.
    #[inline]
    pub(super) fn caches(&self) -> bool {
        !self.device.runtime().memory().is_watched()
    }
}
