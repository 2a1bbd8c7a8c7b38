//! Allocations that several processes map.

use hsa_sys as sys;

use crate::error::{ask, call};
use crate::{Agent, PointerInfo, Result, System};

/// What another process needs in order to map an allocation.
pub type Ticket = [u32; 8];

/// Describes a whole allocation of a GPU's memory to other processes.
pub fn export(_: System, allocation: &PointerInfo) -> Result<Ticket> {
    // SAFETY: ROCr looks the range up, and its answer is eight words.
    unsafe { ask!(hsa_amd_ipc_memory_create(allocation.base as _, allocation.size)) }
}

/// Another process's allocation, unmapped on drop.
#[derive(Debug)]
pub struct Attachment {
    address: usize,
}

impl Attachment {
    /// Maps the allocation for `gpus`. No other GPU can be added later.
    ///
    /// # Safety
    /// [`export`] made `ticket`, of an allocation of `size` bytes. ROCr trusts the sizes in it.
    pub unsafe fn new(_: System, ticket: Ticket, size: usize, gpus: &[Agent]) -> Result<Self> {
        let ticket = sys::hsa_amd_ipc_memory_t { handle: ticket };
        let gpus: Vec<_> = gpus.iter().map(|gpu| gpu.raw()).collect();
        let count = gpus.len() as u32;
        // SAFETY: the caller vouches for the ticket, the list has the length passed, and the
        // answer is a pointer.
        let address =
            unsafe { ask!(hsa_amd_ipc_memory_attach(&ticket, size, count, gpus.as_ptr()))? };
        Ok(Self { address })
    }

    /// Its first byte in this process.
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        // SAFETY: the address was attached by `new` and is detached once.
        let _ = unsafe { call!(hsa_amd_ipc_memory_detach(self.address as _)) };
    }
}
