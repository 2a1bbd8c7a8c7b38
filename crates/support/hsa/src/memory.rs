//! Allocations, pinned host pages and the copy engines.
//!
//! Addresses are integers here: most belong to a GPU and cannot be dereferenced by the CPU.

use std::ptr;
use std::sync::LazyLock;

use hsa_sys as sys;

use crate::error::{Status, ask, call, receive};
use crate::signal::handles;
use crate::{Agent, Grain, Pool, Result, Signal, System};

/// Memory from a [`Pool`], freed on drop.
#[derive(Debug)]
pub struct Allocation {
    address: usize,
}

static HOOKS: LazyLock<sys::Hooks> = LazyLock::new(|| sys::Hooks::before(crate::system::api()));

/// What an [`Allocation`] has beyond the properties of its pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocationFlags(u32);

impl AllocationFlags {
    /// Nothing more.
    pub const NONE: Self = Self(sys::HSA_AMD_MEMORY_POOL_STANDARD_FLAG);
    /// One run of physical pages, if the driver finds one. Refused by drivers before KFD 1.16.
    pub const CONTIGUOUS: Self = Self(sys::HSA_AMD_MEMORY_POOL_CONTIGUOUS_FLAG);
    /// Permission to execute, which ROCr stopped giving to all memory in ROCm 6.4.
    pub const EXECUTABLE: Self = Self(sys::HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG);
    /// Never cached by GPUs. ROCm 7 declares it, and an earlier ROCr ignores it.
    pub const UNCACHED: Self = Self(1 << 3);
}

impl Allocation {
    /// Allocates `size` bytes, which only the pool's owner can reach at first.
    #[inline]
    pub fn new(pool: Pool, size: usize) -> Result<Self> {
        Self::with_flags(pool, size, AllocationFlags::NONE)
    }

    /// Like [`Self::new`], with `flags`.
    #[inline]
    pub fn with_flags(pool: Pool, size: usize, flags: AllocationFlags) -> Result<Self> {
        // SAFETY: the answer is a pointer.
        let address = unsafe {
            receive(|answer| {
                let status = HOOKS.allocate()(pool.raw(), size, flags.0, answer.cast());
                Status::check("hsa_amd_memory_pool_allocate", status)
            })?
        };
        Ok(Self { address })
    }

    /// Its first byte, the same for the CPU and every GPU.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the address came from `hsa_amd_memory_pool_allocate` and is freed once.
        unsafe { HOOKS.free()(self.address as _) };
    }
}

/// Host pages that GPUs can reach, unpinned on drop.
#[derive(Debug)]
pub struct Pin {
    host_address: usize,
    gpu_address: usize,
}

impl Pin {
    /// Pins a range for all of `gpus` in one call, with the coherence of `pool`.
    pub fn new(pool: Pool, host_address: usize, size: usize, gpus: &[Agent]) -> Result<Self> {
        let mut gpus: Vec<_> = gpus.iter().map(|gpu| gpu.raw()).collect();
        // SAFETY: the driver checks the range, the list has the length passed, and the answer is
        // a pointer.
        let gpu_address = unsafe {
            ask!(hsa_amd_memory_lock_to_pool(
                host_address as _,
                size,
                gpus.as_mut_ptr(),
                gpus.len() as _,
                pool.raw(),
                0,
            ))?
        };
        Ok(Self { host_address, gpu_address })
    }

    /// Where GPUs find the first byte. It may differ from the host's address.
    pub fn gpu_address(&self) -> usize {
        self.gpu_address
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        // SAFETY: the address was locked by `new` and is unlocked once.
        let _ = unsafe { call!(hsa_amd_memory_unlock(self.host_address as _)) };
    }
}

/// What ROCr knows about memory that it allocated or imported, perhaps for another client.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PointerInfo {
    /// The first byte of the allocation.
    pub base: usize,
    /// Its size in bytes.
    pub size: usize,
    /// The agent whose memory it is.
    pub owner: Agent,
    /// Its coherence.
    pub grain: Grain,
}

impl System {
    /// Describes the allocation that holds `address`. Pinned user pages are not allocations.
    pub fn pointer_info(self, address: usize) -> Option<PointerInfo> {
        let size = size_of::<sys::hsa_amd_pointer_info_t>() as u32;
        let mut info = sys::hsa_amd_pointer_info_t { size, ..Default::default() };
        // SAFETY: `info` states its own size, and the optional list of agents is not asked for.
        unsafe {
            call!(hsa_amd_pointer_info(
                address as _,
                &mut info,
                None,
                ptr::null_mut(),
                ptr::null_mut()
            ))
            .ok()?;
        }
        if matches!(
            info.type_,
            sys::HSA_EXT_POINTER_TYPE_UNKNOWN | sys::HSA_EXT_POINTER_TYPE_LOCKED
        ) {
            return None;
        }
        Some(PointerInfo {
            base: info.agentBaseAddress as usize,
            size: info.sizeInBytes,
            owner: Agent::from_nullable(info.agentOwner.handle)?,
            grain: Grain::from_flags(info.global_flags),
        })
    }

    /// Maps the allocation at `base` for `agents`, which replace those that were allowed before.
    pub fn allow_access(self, base: usize, agents: &[Agent]) -> Result<()> {
        let agents: Vec<_> = agents.iter().map(|agent| agent.raw()).collect();
        let count = agents.len() as u32;
        // SAFETY: the list has the length passed, and ROCr looks the address up.
        unsafe {
            call!(hsa_amd_agents_allow_access(count, agents.as_ptr(), ptr::null(), base as _))
        }
    }
}

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
pub struct CopyEnd {
    /// The first byte, as GPUs address it.
    pub address: usize,
    /// The agent whose memory it is. The two owners decide which engine copies.
    pub owner: Agent,
}

/// Copies on a DMA engine once `after` has reached zero, then lowers `done` by one.
/// With a `size` of zero, `done` is left alone.
///
/// # Safety
/// Both ranges are mapped for both owners, and they and the signals live until `done` falls.
pub unsafe fn copy_async(
    to: CopyEnd,
    from: CopyEnd,
    size: usize,
    after: Option<&Signal>,
    done: &Signal,
) -> Result<()> {
    let after = after.map(Signal::raw);
    let (count, after) = handles(&after);
    // SAFETY: promised by the caller.
    unsafe {
        call!(hsa_amd_memory_async_copy(
            to.address as _,
            to.owner.raw(),
            from.address as _,
            from.owner.raw(),
            size,
            count,
            after,
            done.raw(),
        ))
    }
}
