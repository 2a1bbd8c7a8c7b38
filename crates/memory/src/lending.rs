//! Objects that stay in the map between uses, so that handing one out costs no search or lock.
//!
//! While such an object is not lent its size is zero, and no lookup finds it.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Kind, Memory, MemoryObject, Removed, Result};

impl MemoryObject {
    /// Makes this an object that `lender` hands out again and again. It starts out not lent.
    #[must_use]
    pub fn with_lender(mut self, lender: impl Any + Send + Sync) -> Self {
        self.lender = Some(Box::new(lender));
        self.size.store(0, Relaxed);
        self
    }

    /// What was given to [`Self::with_lender`], if that was a `T`.
    #[inline]
    pub fn lender<T: Any>(&self) -> Option<&T> {
        self.lender.as_ref()?.downcast_ref()
    }

    /// Makes its first `size` bytes findable, as an allocation with a new [id](Self::id).
    #[inline]
    pub fn lend(&self, size: usize) {
        self.id.store(crate::object::next_id(), Relaxed);
        self.size.store(size.min(self.capacity()), Relaxed);
    }

    /// Hides it, and returns the size that it was lent with: zero for all but one of its callers.
    #[inline]
    pub(crate) fn end_loan(&self) -> usize {
        self.size.swap(0, Relaxed)
    }
}

impl Memory {
    /// Like [`Self::remove_containing`], and quicker if the object has a lender.
    #[inline]
    pub fn end_loan_containing(&self, address: usize, kinds: &[Kind]) -> Result<Removed> {
        if let Some((object, 0)) = self.table.read().find(address)
            && object.lender.is_some()
            && kinds.contains(&object.kind())
            && let size @ 1.. = object.end_loan()
        {
            return Ok(Removed { object: Arc::clone(object), offset: 0, size });
        }
        self.remove_containing(address, kinds)
    }

    /// Whether `address` is a GPU's although no lookup finds it: it is in a block that is not lent,
    /// or reserved and not mapped.
    pub fn is_set_aside(&self, address: usize) -> bool {
        let in_block = self.table.read().live.find(address).is_some();
        in_block || self.is_reserved(address)
    }
}
