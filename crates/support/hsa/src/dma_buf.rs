//! Memory as Linux's dma-buf descriptors, which graphics and network drivers share.

use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use crate::error::call;
use crate::{Agent, Result, System};

/// A descriptor of the driver's block that holds `range`, and the offset of the range in it.
pub fn export(_: System, range: Range<usize>) -> Result<(OwnedFd, u64)> {
    let (mut descriptor, mut offset) = (-1, 0);
    // SAFETY: ROCr looks the range up, and on success the descriptor is new.
    unsafe {
        call!(hsa_amd_portable_export_dmabuf(
            range.start as _,
            range.len(),
            &mut descriptor,
            &mut offset
        ))?;
        Ok((OwnedFd::from_raw_fd(descriptor), offset))
    }
}

/// The memory behind a descriptor, unmapped on drop.
#[derive(Debug)]
pub struct Mapping(Range<usize>);

impl Mapping {
    /// Maps all of it for `gpu`. The descriptor may be closed afterwards.
    pub fn new(gpu: Agent, descriptor: BorrowedFd) -> Result<Self> {
        let (mut gpu, mut size, mut address) = (gpu.raw(), 0, ptr::null_mut());
        // SAFETY: one agent is listed, the driver checks the descriptor, and no metadata is wanted.
        unsafe {
            call!(hsa_amd_interop_map_buffer(
                1,
                &mut gpu,
                descriptor.as_raw_fd(),
                0,
                &mut size,
                &mut address,
                ptr::null_mut(),
                ptr::null_mut()
            ))?;
        }
        Ok(Self(address.addr()..address.addr() + size))
    }

    /// Its addresses.
    pub fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the address was mapped by `new` and is unmapped once.
        let _ = unsafe { call!(hsa_amd_interop_unmap_buffer(self.0.start as _)) };
    }
}
