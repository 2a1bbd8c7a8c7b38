//! Addresses and physical memory as separate things, and mappings between them.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use hsa_sys as sys;

use crate::error::{ask, call};
use crate::{Agent, Pool, Result, System};

/// What a GPU may do with a mapping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    /// Nothing.
    #[default]
    None,
    /// Read it.
    Read,
    /// Read and write it.
    ReadWrite,
}

/// Addresses with no memory behind them, freed on drop. It must outlive its mappings.
#[derive(Debug)]
pub struct Reservation {
    address: usize,
    size: usize,
}

impl Reservation {
    /// Reserves whole pages: at `hint` if that is not zero and they are free, or else anywhere.
    pub fn new(_: System, size: usize, hint: usize) -> Result<Self> {
        let mut address = std::ptr::null_mut();
        // SAFETY: `address` is writable.
        unsafe { call!(hsa_amd_vmem_address_reserve(&mut address, size, hint as u64, 0))? };
        Ok(Self { address: address as usize, size })
    }

    /// Its first byte.
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: ROCr looks the range up, and refuses while any of it is mapped.
        let _ = unsafe { call!(hsa_amd_vmem_address_free(self.address as _, self.size)) };
    }
}

/// Memory with no address. ROCr frees it once this and all its mappings have gone.
#[derive(Debug)]
pub struct Physical(sys::hsa_amd_vmem_alloc_handle_t);

impl Physical {
    /// Allocates a whole number of the pool's granules.
    pub fn new(pool: Pool, size: usize) -> Result<Self> {
        let mut handle = Default::default();
        let pinned = sys::MEMORY_TYPE_PINNED;
        // SAFETY: `handle` is writable.
        unsafe { call!(hsa_amd_vmem_handle_create(pool.raw(), size, pinned, 0, &mut handle))? };
        Ok(Self(handle))
    }

    /// The memory behind a dma-buf descriptor, which the caller may close afterwards.
    pub fn import(_: System, descriptor: BorrowedFd) -> Result<Self> {
        // SAFETY: the driver checks the descriptor, and the answer is a handle.
        unsafe { ask!(hsa_amd_vmem_import_shareable_handle(descriptor.as_raw_fd())) }.map(Self)
    }

    /// A new dma-buf descriptor for it. ROCr takes no lock here, so no other thread may be making
    /// or dropping physical memory or mappings.
    pub fn export(&self) -> Result<OwnedFd> {
        let mut descriptor = -1;
        // SAFETY: the handle is live, and on success the descriptor is open and ours.
        unsafe {
            call!(hsa_amd_vmem_export_shareable_handle(&mut descriptor, self.0, 0))?;
            Ok(OwnedFd::from_raw_fd(descriptor))
        }
    }

    /// Maps its first `size` bytes at `address`, inside a reservation. No GPU has access yet.
    pub fn map(&self, address: usize, size: usize) -> Result<Mapping> {
        // SAFETY: the handle is live, and ROCr checks that the range is reserved and vacant.
        unsafe { call!(hsa_amd_vmem_map(address as _, size, 0, self.0, 0))? };
        Ok(Mapping { address, size })
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: the handle is live and released once.
        let _ = unsafe { call!(hsa_amd_vmem_handle_release(self.0)) };
    }
}

/// Physical memory at an address, unmapped on drop.
#[derive(Debug)]
pub struct Mapping {
    address: usize,
    size: usize,
}

impl Mapping {
    /// Sets what `gpu` may do. A change takes the pages away from it for a moment.
    pub fn permit(&self, gpu: Agent, permission: Permission) -> Result<()> {
        let permissions = match permission {
            Permission::None => sys::HSA_ACCESS_PERMISSION_NONE,
            Permission::Read => sys::HSA_ACCESS_PERMISSION_RO,
            Permission::ReadWrite => sys::HSA_ACCESS_PERMISSION_RW,
        };
        let access = sys::hsa_amd_memory_access_desc_t { permissions, agent_handle: gpu.raw() };
        // SAFETY: the range is this mapping, and the list has the length passed.
        unsafe { call!(hsa_amd_vmem_set_access(self.address as _, self.size, &access, 1)) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: exactly this range was mapped, and it is unmapped once.
        let _ = unsafe { call!(hsa_amd_vmem_unmap(self.address as _, self.size)) };
    }
}
