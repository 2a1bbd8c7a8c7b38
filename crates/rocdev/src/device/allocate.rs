//! Allocating and registering memory for a device, by address.

use std::sync::Arc;

use memory::{DeviceMemory, HostMemory, HostNode, MemoryObject};

use crate::{Device, Grain, Location, Result, StreamOptions};

/// Where an allocation goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// In the device's own memory.
    Device(Grain),
    /// The same, in the nearest kind of memory that the device has.
    DeviceLike(DeviceMemory),
    /// In host memory that every GPU can reach.
    Host(Grain, HostNode),
    /// In memory that the CPU and every GPU share, and that may migrate.
    Managed,
}

/// How full a device's memory is, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// What can still be allocated, other processes' use deducted.
    pub free: u64,
    /// All of it.
    pub total: u64,
}

impl Device {
    /// Allocates `size` bytes, uninitialised, and enters them in the memory object map with `tag`.
    /// They last until [`Runtime::free`](crate::Runtime::free) and the last reference have gone.
    #[inline]
    pub fn allocate(
        self,
        placement: Placement,
        size: usize,
        tag: u32,
    ) -> Result<Arc<MemoryObject>> {
        let (runtime, index) = (self.runtime(), self.index());
        runtime.check()?;
        let memory = runtime.memory();
        let object = match placement {
            Placement::Device(grain) => {
                Ok(self.with_room(size, || Ok(memory.allocate_device(index, size, grain)?))?)
            }
            Placement::DeviceLike(wanted) => {
                Ok(self.with_room(size, || Ok(memory.allocate_device_like(index, size, wanted)?))?)
            }
            // Without a barrier at each wait, the L2 cache must not hold host memory.
            Placement::Host(Grain::Coarse, node) if !runtime.settings().barrier_sync => {
                memory.allocate_host(index, size, HostMemory { grain: Grain::Fine, node })
            }
            Placement::Host(grain, node) => {
                memory.allocate_host(index, size, HostMemory { grain, node })
            }
            Placement::Managed => memory.allocate_managed(index, size),
        };
        let object = memory.insert(object?.with_tag(tag))?;
        if placement == Placement::Managed && runtime.settings().hmm.prefetch_on_allocation {
            self.prefetch_now(&object).inspect_err(|_| memory.remove(&object))?;
        }
        Ok(object)
    }

    /// Pins `size` bytes of the program's memory for every GPU, and enters them in the memory
    /// object map with `tag`, until [`Runtime::unregister`](crate::Runtime::unregister).
    pub fn register(self, address: usize, size: usize, tag: u32) -> Result<Arc<MemoryObject>> {
        self.runtime().check()?;
        let memory = self.runtime().memory();
        Ok(memory.insert(memory.register(self.index(), address, size)?.with_tag(tag))?)
    }

    /// Whether its own memory can be had fine-grained.
    pub fn has_fine_grained_memory(self) -> bool {
        self.gpu().pool(Grain::Fine).is_some()
    }

    /// How full its memory is.
    pub fn memory_usage(self) -> Result<MemoryUsage> {
        self.runtime().check()?;
        let total = self.properties().memory_bytes;
        let free = self.gpu().agent.get(hsa::Query::AVAILABLE_MEMORY)?;
        Ok(MemoryUsage { free: free.min(total), total })
    }

    fn prefetch_now(self, object: &MemoryObject) -> Result<()> {
        let stream = self.new_stream_with(StreamOptions::default())?;
        stream.prefetch_raw(object.address(), object.size(), Location::Device(self.index()))?;
        stream.synchronize()
    }
}
