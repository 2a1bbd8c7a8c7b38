//! Adding, finding and removing memory objects.
//!
//! Objects leave the lock as `Arc`s, so no memory is ever released while it is held.

use std::collections::VecDeque;
use std::iter::repeat;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::map::{AddressMap, Spanned};
use crate::object::Backing;
use crate::{Error, Kind, Memory, MemoryObject, Place, Result, tool};

/// Freed blocks that a fault report can still name.
const REMEMBERED_FREES: usize = 64;

#[derive(Default)]
pub(crate) struct Table {
    pub live: AddressMap<Arc<MemoryObject>>,
    pub segments: AddressMap<Arc<MemoryObject>>,
    freed: VecDeque<Neighbour>,
}

/// An object that has left the map. Its memory lasts until this, and every other reference, goes.
#[derive(Debug)]
#[must_use = "the GPU may still be using the memory"]
pub struct Removed {
    /// The object.
    pub object: Arc<MemoryObject>,
    /// How far into it the address passed was.
    pub offset: usize,
    /// The size that it had.
    pub size: usize,
}

/// A block near some address, for explaining a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Neighbour {
    /// The addresses that it has, or had.
    pub range: Range<usize>,
    /// Where it came from.
    pub kind: Kind,
    /// Whether it has been freed.
    pub freed: bool,
}

impl Memory {
    /// Makes `object` findable, and usable by the peers that have access to its device.
    #[inline]
    pub fn insert(&self, object: MemoryObject) -> Result<Arc<MemoryObject>> {
        let object = Arc::new(object);
        // Held until the object is in the map, so that a peer enabled meanwhile cannot miss it.
        let peers = self.peers.read();
        self.map_for(&object, &peers[object.device()])?;
        if !self.table.write().live.insert(&object) {
            return Err(Error::Overlap(object.address()));
        }
        tracing::debug!(target: "rocdev::memory", "device {}: added {object:?}", object.device());
        if object.lender().is_none() {
            tool::allocated(&object);
        }
        Ok(object)
    }

    /// The object that holds `address`, and the offset of `address` in it.
    #[inline]
    pub fn find(&self, address: usize) -> Option<(Arc<MemoryObject>, usize)> {
        self.table.read().find(address).map(|(object, offset)| (object.clone(), offset))
    }

    /// Like [`Self::find`], for memory that another client of ROCr has allocated. The object that
    /// describes it owns nothing and is in no map.
    pub fn find_foreign(&self, address: usize) -> Option<(Arc<MemoryObject>, usize)> {
        let info =
            self.topology.system.pointer_info(address).filter(|_| !self.is_set_aside(address))?;
        let (device, place) = match self.topology.device_of(info.owner) {
            Some(device) => (device, Place::Device(device)),
            None => (0, self.topology.is_cpu(info.owner).then_some(Place::Host(info.owner))?),
        };
        let range =
            Some(info.base..info.base + info.size).filter(|range| range.contains(&address))?;
        let mut object =
            MemoryObject::new(Kind::Foreign, device, place, range, Backing::Other(Box::new(())));
        object.grain = info.grain;
        Some((Arc::new(object), address - info.base))
    }

    /// Like [`Self::find`], without counting a reference. `look` must not call back into the map.
    #[inline]
    pub fn inspect<T>(
        &self,
        address: usize,
        look: impl FnOnce(&MemoryObject, usize) -> T,
    ) -> Option<T> {
        self.table.read().find(address).map(|(object, offset)| look(object, offset))
    }

    /// Removes the whole object that holds `address`, if it is of one of `kinds`.
    ///
    /// Finding and erasing are one step, so of two threads that free a block only one succeeds.
    /// An object that has a lender is only hidden, for the caller to give back to it.
    #[inline]
    pub fn remove_containing(&self, address: usize, kinds: &[Kind]) -> Result<Removed> {
        let mut table = self.table.write();
        let (object, offset) = table.find(address).ok_or(Error::Unknown(address))?;
        if !kinds.contains(&object.kind()) {
            return Err(Error::WrongKind { address, kind: object.kind() });
        }
        let object = object.clone();
        let size = if object.lender().is_some() {
            self.end_loan(&object)
        } else {
            table.remove(&object);
            object.size()
        };
        drop(table);
        tool::freed(&object, offset);
        if offset != 0 {
            tracing::warn!(
                target: "rocdev::memory",
                "{address:#x} is {offset} bytes into {object:?}; releasing all of it"
            );
        }
        Ok(Removed { object, offset, size })
    }

    /// Removes `object` if it is still in the map.
    pub fn remove(&self, object: &Arc<MemoryObject>) {
        let mut table = self.table.write();
        if table.live.find(object.address()).is_some_and(|(found, _)| Arc::ptr_eq(found, object)) {
            table.remove(object);
            if object.size() > 0 {
                tool::freed(object, 0);
            }
        }
    }

    /// Every object for which `wanted` holds.
    pub fn objects(&self, wanted: impl Fn(&MemoryObject) -> bool) -> Vec<Arc<MemoryObject>> {
        self.table.read().live.values().filter(|object| wanted(object)).cloned().collect()
    }

    /// Whether `address` is in a block that was freed recently.
    pub fn was_freed(&self, address: usize) -> bool {
        self.table.read().freed.iter().any(|block| block.range.contains(&address))
    }

    /// The live or recently freed block that is nearest to `address`.
    pub fn nearest(&self, address: usize) -> Option<Neighbour> {
        let table = self.table.read();
        let live = table.live.values().flat_map(|object| object.spans().zip(repeat(object)));
        let live = live.map(|(whole, object)| {
            let (size, kind) = (object.size(), object.kind());
            let range = if size == 0 { whole } else { whole.start..whole.start + size };
            Neighbour { range, kind, freed: size == 0 }
        });
        live.chain(table.freed.iter().rev().cloned()).min_by_key(|block| block.distance(address))
    }
}

impl Table {
    /// Misses the part of an object that is not lent.
    #[inline]
    pub fn find(&self, address: usize) -> Option<(&Arc<MemoryObject>, usize)> {
        self.live.find(address).filter(|(object, offset)| *offset < object.size())
    }

    #[inline]
    fn remove(&mut self, object: &Arc<MemoryObject>) {
        self.live.remove(object);
        object.id.store(0, Relaxed);
        self.remember_freed(object);
    }

    #[inline]
    pub fn remember_freed(&mut self, object: &MemoryObject) {
        if self.freed.len() == REMEMBERED_FREES {
            self.freed.pop_front();
        }
        let range = object.gpu_address()..object.gpu_address() + object.capacity();
        self.freed.push_back(Neighbour { range, kind: object.kind(), freed: true });
    }
}

impl Neighbour {
    fn distance(&self, address: usize) -> usize {
        self.range.start.saturating_sub(address).max(address.saturating_sub(self.range.end - 1))
    }
}

/// The range of `size` bytes at `address`, if it is one that memory could occupy.
pub(crate) fn valid_range(address: usize, size: usize) -> Result<Range<usize>> {
    let end = address.checked_add(size).filter(|_| address != 0 && size != 0);
    end.map(|end| address..end).ok_or(Error::InvalidRange { address, size })
}
