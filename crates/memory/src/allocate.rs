//! Device and pinned host allocations.

use hsa::{Allocation, Grain, Pool};
use properties::CpuNode;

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
        let pool = self.topology.gpus[device].pool(grain);
        let pool = pool.ok_or(Error::Unsupported("fine-grained device memory"))?;
        allocate(Kind::Device, device, Place::Device(device), pool, grain, size)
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
        HostMemory { grain, node }: HostMemory,
    ) -> Result<MemoryObject> {
        let cpu = self.host_node(device, node);
        let object = allocate(kind, device, Place::Host(cpu.agent), cpu.pool(grain), grain, size)?;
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

#[inline]
fn allocate(
    kind: Kind,
    device: usize,
    place: Place,
    pool: Pool,
    grain: Grain,
    size: usize,
) -> Result<MemoryObject> {
    match size {
        0 => return Err(Error::InvalidRange { address: 0, size }),
        LARGEST_REQUEST.. => return Err(Error::Exhausted { kind, size }),
        _ => {}
    }
    let allocation = Allocation::new(pool, size).map_err(|error| explain(error, kind, size))?;
    let range = allocation.address()..allocation.address() + size;
    let mut object = MemoryObject::new(kind, device, place, range, Backing::Allocation(allocation));
    object.grain = grain;
    Ok(object)
}

pub(crate) fn explain(error: hsa::Error, kind: Kind, size: usize) -> Error {
    if error.is_exhaustion() { Error::Exhausted { kind, size } } else { error.into() }
}
