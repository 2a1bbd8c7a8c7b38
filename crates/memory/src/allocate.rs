//! Device and pinned host allocations.

use hsa::{Allocation, AllocationFlags, Grain, Pool};
use properties::{Architecture, CpuNode};

use crate::object::Backing;
use crate::{Error, Kind, Memory, MemoryObject, Place, Result};

/// No address space holds more, and ROCr's rounding overflows on sizes near the top.
pub(crate) const LARGEST_REQUEST: usize = 1 << 57;

/// What kind of pinned host memory to allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostMemory {
    /// Its coherence.
    pub grain: Grain,
    /// Its NUMA node.
    pub node: HostNode,
}

/// How the NUMA node of host memory is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostNode {
    /// The node nearest to the GPU.
    Nearest,
    /// The node that the calling thread's NUMA policy names, or else the nearest.
    ThreadPolicy,
}

impl HostMemory {
    /// Fine-grained memory on the nearest node.
    pub const COHERENT: Self = Self { grain: Grain::Fine, node: HostNode::Nearest };
}

/// Device memory of a kind that not every machine has. It is had everywhere, as nearly as can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceMemory {
    /// With this coherence, or else the nearest that the GPU has.
    Nearest(Grain),
    /// Coarse-grained, and in one run of physical pages if the driver can find one.
    Contiguous,
}

/// Allocation makes an object and no more. [`Memory::insert`] makes it findable, which the
/// runtime's own buffers are not.
impl Memory {
    /// Allocates in the memory of GPU `device`.
    #[inline]
    pub fn allocate_device(
        &self,
        device: usize,
        size: usize,
        grain: Grain,
    ) -> Result<MemoryObject> {
        self.allocate_vram(device, size, grain, AllocationFlags::NONE)
    }

    /// Like [`Self::allocate_device`], but never refuses for want of such memory.
    /// [`MemoryObject::grain`] tells what was had.
    pub fn allocate_device_like(
        &self,
        device: usize,
        size: usize,
        wanted: DeviceMemory,
    ) -> Result<MemoryObject> {
        let gpu = &self.topology.gpus[device];
        match wanted {
            DeviceMemory::Nearest(grain) => {
                let has_pool = |grain| gpu.pool(grain).is_some();
                let (grain, flags) = nearest(grain, gpu.properties.architecture, has_pool);
                self.allocate_vram(device, size, grain, flags)
            }
            DeviceMemory::Contiguous => self
                .allocate_vram(device, size, Grain::Coarse, AllocationFlags::CONTIGUOUS)
                .or_else(|_| self.allocate_device(device, size, Grain::Coarse)),
        }
    }

    /// Allocates memory for kernel arguments, on the host or, with `None`, in the GPU's own.
    ///
    /// It is executable, since newer command processors need that in order to prefetch them.
    pub fn allocate_arguments(
        &self,
        device: usize,
        size: usize,
        on_host: Option<HostMemory>,
    ) -> Result<MemoryObject> {
        let flags = AllocationFlags::EXECUTABLE;
        match on_host {
            Some(how) => self.allocate_pinned_with(Kind::Pinned, device, size, how, flags),
            None => self.allocate_vram(device, size, Grain::Coarse, flags),
        }
    }

    /// Allocates host memory that every GPU can reach.
    pub fn allocate_host(
        &self,
        device: usize,
        size: usize,
        how: HostMemory,
    ) -> Result<MemoryObject> {
        self.allocate_pinned(Kind::Pinned, device, size, how)
    }

    pub(crate) fn allocate_pinned(
        &self,
        kind: Kind,
        device: usize,
        size: usize,
        how: HostMemory,
    ) -> Result<MemoryObject> {
        self.allocate_pinned_with(kind, device, size, how, AllocationFlags::NONE)
    }

    #[inline]
    fn allocate_vram(
        &self,
        device: usize,
        size: usize,
        grain: Grain,
        flags: AllocationFlags,
    ) -> Result<MemoryObject> {
        let pool = self.topology.gpus[device].pool(grain);
        let pool = pool.ok_or(Error::Unsupported("fine-grained device memory"))?;
        allocate(Kind::Device, device, Place::Device(device), pool, grain, flags, size)
    }

    fn allocate_pinned_with(
        &self,
        kind: Kind,
        device: usize,
        size: usize,
        HostMemory { grain, node }: HostMemory,
        flags: AllocationFlags,
    ) -> Result<MemoryObject> {
        let cpu = self.host_node(device, node);
        let object =
            allocate(kind, device, Place::Host(cpu.agent), cpu.pool(grain), grain, flags, size)?;
        let mapped = self.topology.system.allow_access(object.address(), &self.all_gpus());
        mapped.map(|()| object).map_err(|error| explain(error, kind, size))
    }

    fn host_node(&self, device: usize, node: HostNode) -> &CpuNode {
        let cpus = &self.topology.cpus;
        let chosen = match node {
            HostNode::Nearest => None,
            HostNode::ThreadPolicy => {
                self.numa.choose(&cpus.iter().map(|cpu| cpu.id).collect::<Vec<_>>())
            }
        };
        chosen.map_or(self.topology.nearest_cpu(device), |at| &cpus[at])
    }
}

/// The pool and the flags that come closest to `wanted`.
fn nearest(
    wanted: Grain,
    chip: Architecture,
    has_pool: impl Fn(Grain) -> bool,
) -> (Grain, AllocationFlags) {
    let flags = if wanted != Grain::Coarse && chip.has_uncached_pages_only() {
        AllocationFlags::UNCACHED
    } else {
        AllocationFlags::NONE
    };
    match [wanted, Grain::Fine].into_iter().find(|&grain| has_pool(grain)) {
        Some(grain) if grain == wanted => (grain, AllocationFlags::NONE),
        weaker => (weaker.unwrap_or(Grain::Coarse), flags),
    }
}

#[inline]
fn allocate(
    kind: Kind,
    device: usize,
    place: Place,
    pool: Pool,
    grain: Grain,
    flags: AllocationFlags,
    size: usize,
) -> Result<MemoryObject> {
    match size {
        0 => return Err(Error::InvalidRange { address: 0, size }),
        LARGEST_REQUEST.. => return Err(Error::Exhausted { kind, size }),
        _ => {}
    }
    let allocation =
        Allocation::with_flags(pool, size, flags).map_err(|error| explain(error, kind, size))?;
    let range = allocation.address()..allocation.address() + size;
    let mut object = MemoryObject::new(kind, device, place, range, Backing::Allocation(allocation));
    object.grain = grain;
    Ok(object)
}

pub(crate) fn explain(error: hsa::Error, kind: Kind, size: usize) -> Error {
    if error.is_exhaustion() { Error::Exhausted { kind, size } } else { error.into() }
}

#[cfg(test)]
mod tests {
    use Grain::{Coarse, Extended, Fine};

    use super::*;

    #[test]
    fn a_missing_pool_is_replaced_by_the_nearest() {
        let (plain, uncached) = (AllocationFlags::NONE, AllocationFlags::UNCACHED);
        for (chip, pools, wanted, had) in [
            ("gfx90a", &[Coarse, Fine, Extended][..], Extended, (Extended, plain)),
            ("gfx90a", &[Coarse, Fine], Extended, (Fine, plain)),
            ("gfx1100", &[Coarse], Fine, (Coarse, plain)),
            ("gfx1201", &[Coarse], Coarse, (Coarse, plain)),
            ("gfx1201", &[Coarse], Fine, (Coarse, uncached)),
            ("gfx1201", &[Coarse], Extended, (Coarse, uncached)),
            ("gfx1201", &[Coarse, Fine], Fine, (Fine, plain)),
            ("gfx1201", &[Coarse, Fine], Extended, (Fine, uncached)),
        ] {
            let chip = Architecture::parse(chip).unwrap();
            assert_eq!(nearest(wanted, chip, |grain| pools.contains(&grain)), had, "{chip:?}");
        }
    }
}
