//! Memory pools, and the links by which agents reach them.

use hsa_sys as sys;

use crate::error::ask;
use crate::{Agent, Result};

/// A kind of memory that one agent owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool(pub(crate) u64);

/// When writes to memory become visible to other agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// At system-scope fences only. GPUs cache it freely.
    Coarse,
    /// While kernels run.
    Fine,
    /// While kernels run, and uncached on the GPU that owns it as well.
    Extended,
}

/// What a [`Pool`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    /// Ordinary memory.
    Global(Grain),
    /// Fine-grained host memory that GPUs never cache.
    Kernarg,
    /// A workgroup's local data share.
    Group,
    /// Nothing that can be allocated.
    Other,
}

/// The technology of a link. The values are ROCr's, which HIP passes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkType {
    /// AMD's link between CPU sockets.
    HyperTransport = 0,
    /// Intel's link between CPU sockets.
    Qpi = 1,
    /// PCI Express.
    Pcie = 2,
    /// InfiniBand.
    Infiniband = 3,
    /// Infinity Fabric.
    Xgmi = 4,
}

/// One step of the path from an agent to a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkInfo {
    /// Its technology.
    pub link_type: LinkType,
    /// The driver's NUMA distance.
    pub distance: u32,
    /// Whether it carries both 32- and 64-bit atomics.
    pub atomics: bool,
}

impl Pool {
    pub(crate) fn raw(self) -> sys::hsa_amd_memory_pool_t {
        sys::hsa_amd_memory_pool_t { handle: self.0 }
    }

    /// What this pool is for.
    pub fn kind(self) -> Result<PoolKind> {
        match self.number(sys::HSA_AMD_MEMORY_POOL_INFO_SEGMENT)? as u32 {
            sys::HSA_AMD_SEGMENT_GLOBAL => {}
            sys::HSA_AMD_SEGMENT_GROUP => return Ok(PoolKind::Group),
            _ => return Ok(PoolKind::Other),
        }
        let flags = self.number(sys::HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)? as u32;
        Ok(if flags & sys::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT != 0 {
            PoolKind::Kernarg
        } else {
            PoolKind::Global(Grain::from_flags(flags))
        })
    }

    /// Its capacity in bytes.
    pub fn size(self) -> Result<u64> {
        self.number(sys::HSA_AMD_MEMORY_POOL_INFO_SIZE)
    }

    /// The unit that allocations are rounded up to, in bytes.
    pub fn granule(self) -> Result<u64> {
        self.number(sys::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE)
    }

    /// The path by which `agent` reaches this pool: empty for its owner, and `None` if the agent
    /// can never have access. ROCr itself reports no links for both.
    pub fn path_from(self, agent: Agent) -> Result<Option<Vec<LinkInfo>>> {
        let number = |attribute| -> Result<u32> {
            // SAFETY: both attributes asked for here are 32 bits.
            unsafe { ask!(hsa_amd_agent_memory_pool_get_info(agent.raw(), self.raw(), attribute)) }
        };
        let access = number(sys::HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS)?;
        if access == sys::HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED {
            return Ok(None);
        }
        let count = number(sys::HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS)? as usize;
        // ROCr writes one entry even where there is no link.
        let mut links = vec![sys::hsa_amd_memory_pool_link_info_t::default(); count.max(1)];
        // SAFETY: there is room for every link.
        unsafe {
            crate::error::call!(hsa_amd_agent_memory_pool_get_info(
                agent.raw(),
                self.raw(),
                sys::HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO,
                links.as_mut_ptr().cast(),
            ))?;
        }
        Ok(Some(links[..count].iter().map(LinkInfo::from_raw).collect()))
    }

    fn number(self, attribute: sys::hsa_amd_memory_pool_info_t) -> Result<u64> {
        // SAFETY: each attribute passed here is at most 64 bits, and the rest stays zero.
        unsafe { ask!(hsa_amd_memory_pool_get_info(self.raw(), attribute)) }
    }
}

impl Grain {
    pub(crate) fn from_flags(flags: u32) -> Self {
        if flags & sys::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED != 0 {
            Self::Extended
        } else if flags & sys::HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED != 0 {
            Self::Fine
        } else {
            Self::Coarse
        }
    }
}

impl LinkInfo {
    fn from_raw(raw: &sys::hsa_amd_memory_pool_link_info_t) -> Self {
        let link_type = match raw.link_type {
            sys::HSA_AMD_LINK_INFO_TYPE_HYPERTRANSPORT => LinkType::HyperTransport,
            sys::HSA_AMD_LINK_INFO_TYPE_QPI => LinkType::Qpi,
            sys::HSA_AMD_LINK_INFO_TYPE_INFINBAND => LinkType::Infiniband,
            sys::HSA_AMD_LINK_INFO_TYPE_XGMI => LinkType::Xgmi,
            _ => LinkType::Pcie,
        };
        let atomics = raw.atomic_support_32bit && raw.atomic_support_64bit;
        Self { link_type, distance: raw.numa_distance, atomics }
    }
}
