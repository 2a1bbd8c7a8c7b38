//! Allocating managed memory.
//!
//! With HMM a managed block is an anonymous mapping that the driver shares with every GPU, and
//! forgets when it is unmapped. Without HMM, the block is pinned host memory.

use hsa::Grain;
use hsa::svm::{Attribute, Pages};
use memmap2::MmapMut;

use crate::object::Backing;
use crate::tool::ToolPages;
use crate::{Error, HostMemory, HostNode, Kind, Memory, MemoryObject, Place, Result};

/// The user's overrides of where managed memory goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HmmFlags {
    /// Every prefetch goes to the host, whatever it names.
    pub force_system_memory: bool,
    /// New blocks are prefetched to their GPU.
    pub prefetch_on_allocation: bool,
    /// Advice, queries and prefetches are refused for memory that is not a managed block.
    pub only_managed_ranges: bool,
}

impl HmmFlags {
    /// The flags that `ROC_HMM_FLAGS` stands for when it is `bits`.
    pub fn from_bits(bits: u64) -> Self {
        Self {
            force_system_memory: bits & 1 != 0,
            prefetch_on_allocation: bits & 2 != 0,
            only_managed_ranges: bits & 4 != 0,
        }
    }
}

impl Memory {
    /// Allocates memory that the CPU and every GPU can use at the same address.
    pub fn allocate_managed(&self, device: usize, size: usize) -> Result<MemoryObject> {
        if !self.has_hmm() || size == 0 {
            let pinned = HostMemory { grain: Grain::Coarse, node: HostNode::Nearest };
            return self.allocate_pinned(Kind::Managed, device, size, pinned);
        }
        let (address, backing) = ToolPages::new(size)
            .map(|pages| (pages.address, Backing::Other(Box::new(pages))))
            .or_else(|| anonymous_pages(size))
            .ok_or(Error::Exhausted { kind: Kind::Managed, size })?;
        let range = address..address + size;
        // Without XNACK a GPU cannot fault pages in, so access is granted up front.
        Pages::new(self.topology.system, range.clone())
            .set(self.all_gpus().into_iter().map(Attribute::Accessible))?;
        let place = Place::Host(self.topology.nearest_cpu(device).agent);
        let mut object = MemoryObject::new(Kind::Managed, device, place, range, backing);
        object.grain = Grain::Fine;
        Ok(object)
    }

    pub(crate) fn has_hmm(&self) -> bool {
        self.topology.gpus.iter().all(|gpu| gpu.properties.managed_memory)
    }
}

fn anonymous_pages(size: usize) -> Option<(usize, Backing)> {
    let mut pages = MmapMut::map_anon(size).ok()?;
    Some((pages.as_mut_ptr() as usize, Backing::Other(Box::new(pages))))
}
