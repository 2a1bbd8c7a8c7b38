//! Allocating and freeing in a runner's order.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use memory::{Kind, MemoryObject, Removed};

use super::Runner;
use crate::alloc::{Allocation, Leaving, Pool, take_back};
use crate::device::Runtime;
use crate::error::Result;

/// From this size on ROCr asks the driver for memory, which costs far more than a marker. So such a
/// free is announced, and other streams learn of it as soon as it is reached.
const ANNOUNCED_BYTES: usize = 2 << 20;

/// What an allocation tool calls them.
pub(super) const POOL_MEMORY: &CStr = c"device memory";
pub(super) const GRAPH_MEMORY: &CStr = c"graph memory";

impl Runner {
    #[inline]
    pub(super) fn allocate(&self, pool: &Pool, size: usize) -> Result<Arc<MemoryObject>> {
        let (object, may_be_in_use) = pool.lend(size, &self.line, &self.strand)?;
        match may_be_in_use {
            true => self.announce_loan(object.address(), size, POOL_MEMORY)?,
            false => {
                self.device.runtime().memory().announce_loan(object.address(), size, POOL_MEMORY)
            }
        }
        Ok(object)
    }

    #[inline]
    pub(super) fn free(&self, address: usize, kinds: &[Kind]) -> Result<()> {
        let runtime = self.device.runtime();
        let Removed { object, size, .. } =
            match runtime.memory().end_loan_containing(address, kinds) {
                Ok(removed) => removed,
                Err(error) => {
                    return self.free_of_graph(&runtime.freeable_instead(address, kinds, error)?);
                }
            };
        if object.lender().is_none() {
            // In order, so that the memory is back by the time that a wait for the stream ends.
            let leaving = Leaving::new(runtime.device(object.device())?, object);
            return self.do_chore(move || drop(leaving));
        }
        // After an error the GPU may still be using the memory, which is therefore leaked.
        let object = ManuallyDrop::new(object);
        self.announce_loan(object.address(), 0, POOL_MEMORY)?;
        let point = match object.capacity() {
            ANNOUNCED_BYTES.. => self.strand.announced_point()?,
            _ => self.strand.point(),
        };
        take_back(ManuallyDrop::into_inner(object), size, self.line.free_at(point));
        Ok(())
    }

    /// Tells the allocation tool, if there is one, that a node allocates or else frees `allocation`.
    pub(crate) fn announce_node(&self, allocation: &Allocation, allocates: bool) -> Result<()> {
        self.announce_loan(
            allocation.address(),
            if allocates { allocation.size() } else { 0 },
            GRAPH_MEMORY,
        )
    }

    fn free_of_graph(&self, allocation: &Allocation) -> Result<()> {
        if allocation.is_live() {
            self.announce_node(allocation, false)?;
        }
        Ok(allocation.free(Some((self.id(), &self.strand.point())))?)
    }

    #[inline]
    fn announce_loan(&self, address: usize, size: usize, kind: &'static CStr) -> Result<()> {
        let memory = self.device.runtime().memory();
        match memory.is_watched() {
            true => self.do_chore(move || memory.announce_loan(address, size, kind)),
            false => Ok(()),
        }
    }
}

impl Runtime {
    /// Where freeing `address` has failed with `error`, the graph's allocation that was meant. It
    /// counts as device memory.
    #[cold]
    pub(super) fn freeable_instead(
        &'static self,
        address: usize,
        kinds: &[Kind],
        error: memory::Error,
    ) -> Result<Allocation> {
        self.graph_allocation(address).filter(|_| kinds.contains(&Kind::Device)).ok_or(error.into())
    }
}
