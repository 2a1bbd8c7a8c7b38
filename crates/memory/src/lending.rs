//! Segments, and the parts of them that an allocator lends to the program.
//!
//! No lookup finds a segment. A part may stay in the map between loans, so that handing it out
//! again costs no search or lock; while it is not lent its size is zero, and no lookup finds it.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::object::{Backing, next_id};
use crate::summary::SIZE_WORD;
use crate::{Error, Kind, Memory, MemoryObject, Removed, Result, tool};

impl MemoryObject {
    /// The addresses `range` of `segment`, for `lender` to hand out. They start out not lent.
    pub fn part(
        segment: &Arc<Self>,
        range: Range<usize>,
        lender: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        let backing = Backing::Part { segment: segment.clone(), lender };
        let part = Self::new(segment.kind(), segment.device(), segment.place(), range, backing);
        part.size.store(0, Relaxed);
        part
    }

    /// The lender that was given to [`Self::part`].
    #[inline]
    pub fn lender(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        match &self.backing {
            Backing::Part { lender, .. } => Some(lender),
            _ => None,
        }
    }

    /// What the driver maps and shares as one: its segment, or else itself.
    #[inline]
    pub fn whole(&self) -> &Self {
        match &self.backing {
            Backing::Part { segment, .. } => segment,
            _ => self,
        }
    }
}

impl Memory {
    /// Makes the first `size` bytes of `part`, which is in the map, findable as an allocation with a
    /// new [id](MemoryObject::id).
    #[inline]
    pub fn lend(&self, part: &MemoryObject, size: usize) {
        part.id.store(next_id(), Relaxed);
        part.size.store(size.min(part.capacity()), Relaxed);
        self.reader.amend(part.address(), SIZE_WORD, part.size());
        tool::allocated(part);
    }

    /// Hides `part`, and returns the size that it was lent with: zero for all but one of its callers.
    #[inline]
    pub(crate) fn end_loan(&self, part: &MemoryObject) -> usize {
        part.id.store(0, Relaxed);
        let size = part.size.swap(0, Relaxed);
        if size > 0 {
            self.reader.amend(part.address(), SIZE_WORD, 0);
        }
        size
    }

    /// Sets `segment` aside until [`Self::remove_segment`]: for an allocator to divide, or because
    /// its free is under way.
    pub fn add_segment(&self, segment: Arc<MemoryObject>) -> Result<Arc<MemoryObject>> {
        let is_added = self.table.write().segments.insert(&segment);
        if is_added { Ok(segment) } else { Err(Error::Overlap(segment.address())) }
    }

    /// Forgets a segment. Its memory goes with the last reference to it or to a part.
    pub fn remove_segment(&self, segment: &Arc<MemoryObject>) {
        let mut table = self.table.write();
        if table.segments.find(segment.address()).is_some_and(|(it, _)| Arc::ptr_eq(it, segment)) {
            table.segments.remove(segment);
        }
        table.remember_freed(segment);
    }

    /// Like [`Self::remove_containing`], and quicker if the object has a lender.
    #[inline]
    pub fn end_loan_containing(&self, address: usize, kinds: &[Kind]) -> Result<Removed> {
        if let Some((object, 0)) = self.table.read().find(address)
            && object.lender().is_some()
            && kinds.contains(&object.kind())
            && let size @ 1.. = self.end_loan(object)
        {
            tool::freed(object, 0);
            return Ok(Removed { object: Arc::clone(object), offset: 0, size });
        }
        self.remove_containing(address, kinds)
    }

    /// Whether `address` is a GPU's although no lookup finds it: it is in a segment, or reserved and
    /// not mapped.
    pub fn is_set_aside(&self, address: usize) -> bool {
        let in_segment = self.table.read().segments.find(address).is_some();
        in_segment || self.is_reserved(address)
    }
}
