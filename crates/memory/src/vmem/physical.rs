//! A GPU's memory without an address.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Arc;

use hsa::{Grain, vmem};
use parking_lot::Mutex;

use crate::allocate::{LARGEST_REQUEST, explain};
use crate::{Error, Kind, Memory, Result};

/// Held around every call that changes ROCr's list of handles, which exporting reads unlocked.
static HANDLES: Mutex<()> = Mutex::new(());

/// A GPU's memory, to be [mapped](Memory::map) at any number of addresses. Clones are the same
/// memory, which is freed when the last clone and the last mapping have gone.
#[derive(Clone, Debug)]
pub struct PhysicalMemory(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// `None` only while it is dropped.
    raw: Option<vmem::Physical>,
    id: u64,
    device: usize,
    size: Option<usize>,
}

impl Memory {
    /// The unit of GPU `device`'s physical memory and mappings, in bytes.
    pub fn granularity(&self, device: usize) -> Result<usize> {
        Ok(self.mappable_pool(device)?.granule()? as usize)
    }

    /// Allocates a multiple of the [granularity](Self::granularity) on GPU `device`.
    pub fn allocate_physical(&self, device: usize, size: usize) -> Result<PhysicalMemory> {
        self.allocate_physical_of(device, size, Grain::Coarse)
    }

    /// Like [`Self::allocate_physical`], of the grain nearest to `grain` that the GPU has.
    pub fn allocate_physical_of(
        &self,
        device: usize,
        size: usize,
        grain: Grain,
    ) -> Result<PhysicalMemory> {
        let kind = Kind::Device;
        if size == 0 || !size.is_multiple_of(self.granularity(device)?) {
            return Err(Error::Misaligned { address: 0, size });
        }
        if size >= LARGEST_REQUEST {
            return Err(Error::Exhausted { kind, size });
        }
        let coarse = self.mappable_pool(device)?;
        let gpu = &self.topology.gpus[device];
        let pool = gpu.pool(grain).or(gpu.pool(Grain::Fine)).unwrap_or(coarse);
        PhysicalMemory::new(device, Some(size), || vmem::Physical::new(pool, size))
            .map_err(|error| explain(error, kind, size))
    }

    /// The memory that any process has [exported](PhysicalMemory::export). ROCr does not say whose
    /// it is, so it counts as GPU `device`'s.
    pub fn import_physical(&self, device: usize, descriptor: BorrowedFd) -> Result<PhysicalMemory> {
        self.mappable_pool(device)?;
        let import = || vmem::Physical::import(self.topology.system, descriptor);
        PhysicalMemory::new(device, None, import).map_err(|_| Error::BadHandle)
    }

    fn mappable_pool(&self, device: usize) -> Result<hsa::Pool> {
        let gpu = self.topology.gpus.get(device).ok_or(Error::NoSuchDevice(device))?;
        let pool = gpu.pool(Grain::Coarse).filter(|_| gpu.properties.virtual_memory);
        pool.ok_or(Error::Unsupported("virtual memory management"))
    }
}

impl PhysicalMemory {
    fn new(
        device: usize,
        size: Option<usize>,
        make: impl FnOnce() -> hsa::Result<vmem::Physical>,
    ) -> hsa::Result<Self> {
        let _changing = HANDLES.lock();
        let (raw, id) = (Some(make()?), crate::object::next_id());
        Ok(Self(Arc::new(Shared { raw, id, device, size })))
    }

    /// A number that no other memory of this process has or will have.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// The index of its GPU.
    pub fn device(&self) -> usize {
        self.0.device
    }

    /// Its size in bytes, which is unknown if it was imported.
    pub fn size(&self) -> Option<usize> {
        self.0.size
    }

    /// Whether this is all that keeps the memory: there is no clone and no mapping.
    pub fn is_sole_reference(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// A descriptor for [`Memory::import_physical`], which keeps the memory until it is closed.
    pub fn export(&self) -> Result<OwnedFd> {
        let _reading = HANDLES.lock();
        Ok(self.raw().export()?)
    }

    pub(super) fn map(&self, address: usize, size: usize) -> Result<vmem::Mapping> {
        Ok(self.raw().map(address, size)?)
    }

    fn raw(&self) -> &vmem::Physical {
        self.0.raw.as_ref().expect("taken only by the drop")
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let _changing = HANDLES.lock();
        self.raw = None;
    }
}
