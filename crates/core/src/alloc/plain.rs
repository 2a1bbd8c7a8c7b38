//! Memory that comes straight from the driver, by address.

use std::sync::Arc;

use memory::{
    DeviceMemory, Grain, Handle as IpcHandle, HostMemory, HostNode, Location, MemoryObject,
    PhysicalMemory,
};
use queue::Point;
use signal::SignalPool;

use crate::device::{Device, Runtime};
use crate::error::Result;
use crate::reactor::Underway;

/// Marks the allocations of images in the memory object map.
pub(crate) const IMAGE_TAG: u32 = u32::MAX;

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

/// An object that stays in the memory object map until this is dropped, so that a fault report
/// still finds memory which is in use.
#[derive(Debug)]
pub(crate) struct Listed(pub Device, pub Arc<MemoryObject>);

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.runtime().memory().remove(&self.1);
    }
}

/// An object that the program has freed, until this is dropped. Meanwhile no copy mistakes its
/// addresses for host memory, and an allocation that finds no room waits for it.
pub(crate) struct Leaving {
    device: Device,
    object: Arc<MemoryObject>,
    _underway: Underway,
}

impl Leaving {
    pub fn new(device: Device, object: Arc<MemoryObject>) -> Self {
        // Nothing else has its addresses.
        let _ = device.runtime().memory().add_segment(object.clone());
        Self { device, _underway: Underway::of(device, &object), object }
    }
}

impl Drop for Leaving {
    fn drop(&mut self) {
        self.device.runtime().memory().remove_segment(&self.object);
    }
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
            Placement::Host(grain, node) => {
                let coarsest = self.coherence().coarsest_host_grain;
                let grain = if grain == Grain::Coarse { coarsest } else { grain };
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

    /// Allocates memory without an address, so that an array can grow in place, for example.
    ///
    /// ```
    /// use rocdev_core::Permission;
    ///
    /// let runtime = rocdev_core::Runtime::get()?;
    /// let (gpu, memory) = (runtime.device(0)?, runtime.memory());
    /// let step = memory.granularity(0)?;
    /// let array = memory.reserve(100 * step, 0, 0)?;
    /// for part in [array, array + step] {
    ///     memory.map(part, step, &gpu.allocate_physical(step)?)?;
    ///     memory.set_access(part, step, &[(0, Permission::ReadWrite)])?;
    /// }
    /// runtime.unmap(array, 2 * step)?;
    /// memory.unreserve(array, 100 * step)?;
    /// # Ok::<(), rocdev_core::Error>(())
    /// ```
    pub fn allocate_physical(self, size: usize) -> Result<PhysicalMemory> {
        self.allocate_physical_of(size, memory::Grain::Coarse)
    }

    /// Like [`Self::allocate_physical`], of the grain nearest to `grain` that the device has.
    pub fn allocate_physical_of(self, size: usize, grain: memory::Grain) -> Result<PhysicalMemory> {
        self.runtime().check()?;
        self.with_room(size, || {
            Ok(self.runtime().memory().allocate_physical_of(self.index(), size, grain)?)
        })
    }

    /// Maps memory that [`Runtime::export_memory`] has named, for this device and its peers, and
    /// returns the address here of the allocation's first byte, whichever of its addresses was
    /// exported. Handles of one allocation share a mapping.
    ///
    /// # Safety
    /// `handle` came from [`Runtime::export_memory`], in this process or another. Bytes that were
    /// damaged on the way are refused, but the driver would trust ones that were made up.
    ///
    /// ```compile_fail,E0133
    /// let gpu = rocdev_core::Runtime::get()?.device(0)?;
    /// gpu.open_memory(&rocdev_core::IpcHandle([0; 64]))?;
    /// # Ok::<(), rocdev_core::Error>(())
    /// ```
    pub unsafe fn open_memory(self, handle: &IpcHandle) -> Result<usize> {
        self.runtime().check()?;
        // SAFETY: promised by the caller.
        let address = unsafe { self.runtime().memory().import(self.index(), handle)? };
        // The other process has written it, unseen.
        self.runtime().context.waiter.begin_host_epoch();
        Ok(address)
    }

    fn prefetch_now(self, object: &MemoryObject) -> Result<()> {
        let (memory, here) = (self.runtime().memory(), Location::Device(self.index()));
        let plan = memory.plan_prefetch(self.index(), object.address(), object.size(), here)?;
        let Some((pages, agent)) = plan else { return Ok(()) };
        let done = SignalPool::new(memory.topology().system).arm()?;
        // SAFETY: the signal lasts until it is complete: after a failed wait it is leaked.
        unsafe { pages.prefetch(agent, None, done.signal())? };
        self.wait([&done]).inspect_err(|_| std::mem::forget(done.clone()))
    }
}

impl Runtime {
    /// A handle through which other processes reach the allocation of device memory that holds
    /// `address`. That must not be freed before they have closed it.
    pub fn export_memory(&self, address: usize) -> Result<IpcHandle> {
        self.check()?;
        Ok(self.memory().export(address)?)
    }

    /// Frees `object`, which no other work uses, once all of `points` have been reached. The host
    /// does not wait.
    pub fn free_after<'a>(
        &'static self,
        object: Arc<MemoryObject>,
        points: impl IntoIterator<Item = &'a Point>,
    ) {
        let Ok(device) = self.device(object.device()) else { return };
        let underway = Underway::of(device, &object);
        self.release_after(self.work_before(points), (Listed(device, object), underway));
    }
}
