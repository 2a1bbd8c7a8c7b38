//! Virtual memory: reserved addresses, physical memory, and mappings of one at the other.
//!
//! Each mapping is an object of [`Kind::Virtual`]. A copy may cross from one to the next, and then
//! works on a *span*: an object in no map that stands for several adjacent mappings.

mod access;
mod physical;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use access::Access;
use parking_lot::Mutex;
pub use physical::PhysicalMemory;

use crate::allocate::LARGEST_REQUEST;
use crate::object::Backing;
use crate::table::valid_range;
use crate::{Error, Kind, Memory, MemoryObject, Place, Result};

/// Addresses are reserved in whole pages.
const PAGE: usize = 4096;

/// The reserved ranges by their first address. Locked before the table.
pub(crate) type Reservations = BTreeMap<usize, Reserved>;

pub(crate) struct Reserved {
    end: usize,
    /// Larger than the range, if that had to be aligned.
    _addresses: hsa::vmem::Reservation,
}

/// The backing of a mapping's object. Emptied by unmapping, whoever still refers to the object.
struct Mapping(Mutex<Option<Mapped>>);

struct Mapped {
    raw: hsa::vmem::Mapping,
    physical: PhysicalMemory,
    /// For each GPU.
    access: Vec<Access>,
}

/// The backing of a span.
struct Span(Vec<Arc<MemoryObject>>);

impl Memory {
    /// Reserves `size` bytes of addresses for all GPUs, at `hint` if that is possible. `alignment`
    /// is zero or a power of two.
    pub fn reserve(&self, size: usize, alignment: usize, hint: usize) -> Result<usize> {
        let alignment = if alignment == 0 { PAGE } else { alignment };
        if size == 0 || !size.is_multiple_of(PAGE) || !alignment.is_power_of_two() {
            return Err(Error::Misaligned { address: hint, size });
        }
        let (alignment, exhausted) =
            (alignment.max(PAGE), Error::Exhausted { kind: Kind::Virtual, size });
        if size.max(alignment) >= LARGEST_REQUEST {
            return Err(exhausted);
        }
        let reserve = |size, hint| {
            hsa::vmem::Reservation::new(self.topology.system, size, hint)
                .map_err(|_| exhausted.clone())
        };
        let usable = hint.is_multiple_of(alignment) && hint < LARGEST_REQUEST;
        let mut addresses = reserve(size, if usable { hint } else { 0 })?;
        // Before ROCm 6.3, ROCr cannot be told an alignment.
        if !addresses.address().is_multiple_of(alignment) {
            drop(addresses);
            addresses = reserve(size + alignment - PAGE, 0)?;
        }
        let start = addresses.address().next_multiple_of(alignment);
        let reserved = Reserved { end: start + size, _addresses: addresses };
        self.reservations.write().insert(start, reserved);
        Ok(start)
    }

    /// Gives back exactly what one call of [`Self::reserve`] returned. Nothing may be mapped there.
    pub fn unreserve(&self, address: usize, size: usize) -> Result<()> {
        let range = valid_range(address, size)?;
        let mut reservations = self.reservations.write();
        if reservations.get(&address).is_none_or(|reserved| reserved.end != range.end) {
            return Err(Error::NotReserved { address, size });
        }
        if self.table.read().live.overlaps(&range) {
            return Err(Error::Mapped { address, size });
        }
        reservations.remove(&address);
        Ok(())
    }

    /// Maps the first `size` bytes of `physical` at reserved addresses. No GPU can use them before
    /// [`Self::set_access`].
    pub fn map(&self, address: usize, size: usize, physical: &PhysicalMemory) -> Result<()> {
        let (range, device) = (valid_range(address, size)?, physical.device());
        if !(address | size).is_multiple_of(self.granularity(device)?) {
            return Err(Error::Misaligned { address, size });
        }
        if physical.size().is_some_and(|whole| size > whole) {
            return Err(Error::OutOfBounds { address, size });
        }
        let reservations = self.reservations.write();
        if !covers(&reservations, &range) {
            return Err(Error::NotReserved { address, size });
        }
        if self.table.read().live.overlaps(&range) {
            return Err(Error::Mapped { address, size });
        }
        let mapped = Mapped {
            raw: physical.map(address, size)?,
            physical: physical.clone(),
            access: vec![Access::default(); self.topology.gpus.len()],
        };
        let mapping = Mapping(Mutex::new(Some(mapped)));
        self.insert(MemoryObject::borrowed(Kind::Virtual, device, range, mapping)).map(drop)
    }

    /// Unmaps a range of whole, adjacent mappings, and returns what was mapped there. `wait` is
    /// told the GPUs that could use it, and returns when those have finished.
    pub fn unmap<E: From<Error>>(
        &self,
        address: usize,
        size: usize,
        wait: impl FnOnce(&[usize]) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<PhysicalMemory>, E> {
        let mappings = self.whole_mappings(address, size)?;
        let uses = |gpu: &usize| mappings.iter().any(|mapping| access::is_usable_by(mapping, *gpu));
        wait(&(0..self.topology.gpus.len()).filter(uses).collect::<Vec<_>>())?;
        let _no_new_mappings = self.reservations.write();
        let unmap = |object: &Arc<MemoryObject>| {
            self.remove(object);
            object.backing::<Mapping>()?.0.lock().take().map(|mapped| mapped.physical)
        };
        Ok(mappings.iter().filter_map(unmap).collect())
    }

    /// The physical memory that is mapped at `address`.
    pub fn physical_at(&self, address: usize) -> Result<PhysicalMemory> {
        with_mapped(&*self.mapping_at(address)?, |mapped| Ok(mapped.physical.clone()))
    }

    /// An object that stands for the adjacent mappings which hold `size` bytes at `address`, and
    /// the offset of `address` in it. It counts as memory of the first mapping's GPU.
    pub fn find_span(&self, address: usize, size: usize) -> Result<(Arc<MemoryObject>, usize)> {
        let mappings = self.mappings(address, size)?;
        let (range, device) = (extent(&mappings), mappings[0].device());
        let (offset, backing) = (address - range.start, Backing::Other(Box::new(Span(mappings))));
        let span = MemoryObject::new(Kind::Virtual, device, Place::Device(device), range, backing);
        Ok((Arc::new(span), offset))
    }

    pub(crate) fn is_reserved(&self, address: usize) -> bool {
        covers(&self.reservations.read(), &(address..address.saturating_add(1)))
    }

    fn mapping_at(&self, address: usize) -> Result<Arc<MemoryObject>> {
        let found = self.find(address).filter(|(object, _)| object.kind() == Kind::Virtual);
        found.map(|(object, _)| object).ok_or(Error::NotMapped(address))
    }

    /// The mappings that hold a range, which has no gaps.
    fn mappings(&self, address: usize, size: usize) -> Result<Vec<Arc<MemoryObject>>> {
        let (mut rest, mut mappings) = (valid_range(address, size)?, Vec::new());
        while !rest.is_empty() {
            let mapping = self.mapping_at(rest.start)?;
            rest.start = mapping.address() + mapping.size();
            mappings.push(mapping);
        }
        Ok(mappings)
    }

    fn whole_mappings(&self, address: usize, size: usize) -> Result<Vec<Arc<MemoryObject>>> {
        let mappings = self.mappings(address, size)?;
        match extent(&mappings) == (address..address + size) {
            true => Ok(mappings),
            false => Err(Error::PartOfMapping { address, size }),
        }
    }
}

fn covers(reservations: &Reservations, range: &Range<usize>) -> bool {
    let last = reservations.range(..=range.start).next_back();
    last.is_some_and(|(_, reserved)| range.start < reserved.end && range.end <= reserved.end)
}

fn extent(adjacent: &[Arc<MemoryObject>]) -> Range<usize> {
    let start = adjacent[0].address();
    start..start + adjacent.iter().map(|mapping| mapping.size()).sum::<usize>()
}

fn with_mapped<T>(object: &MemoryObject, act: impl FnOnce(&mut Mapped) -> Result<T>) -> Result<T> {
    let mut mapped = object.backing::<Mapping>().map(|mapping| mapping.0.lock());
    act(mapped.as_mut().and_then(|it| it.as_mut()).ok_or(Error::NotMapped(object.address()))?)
}
