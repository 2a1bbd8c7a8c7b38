//! The buffer that kernels print into when they were built without hostcalls.

use std::mem::ManuallyDrop;
use std::slice;

use memory::{HostMemory, MemoryObject};

use crate::{Device, Result, Stream, hostcall};

/// 4 KiB for each work-item of the largest workgroup.
const BYTES: usize = 4 << 20;

pub(super) struct PrintfBuffer(MemoryObject);

impl PrintfBuffer {
    pub fn new(device: Device) -> Result<Self> {
        let memory = device.runtime().memory();
        let buffer = memory.allocate_host(device.index(), BYTES, HostMemory::COHERENT)?;
        let header = printf::empty_buffer_header(BYTES as u32);
        // SAFETY: the allocation is new, mapped for the CPU, and larger than its header.
        unsafe { (buffer.address() as *mut [u8; _]).write(header) };
        Ok(Self(buffer))
    }

    pub fn address(&self) -> usize {
        self.0.address()
    }

    /// Waits for `stream`, and prints what its kernel has left here.
    pub fn print_after(self, stream: &Stream, formats: &printf::Formats) -> Result<()> {
        // Leaked if the wait fails, since the kernel may still be running.
        let buffer = ManuallyDrop::new(self);
        stream.synchronize()?;
        let buffer = ManuallyDrop::into_inner(buffer);
        // SAFETY: the kernel has finished, and fresh pages are initialised.
        let bytes = unsafe { slice::from_raw_parts(buffer.address() as *const u8, BYTES) };
        for record in formats.records(bytes) {
            match record {
                Ok(output) => hostcall::print(&output),
                Err(error) => tracing::error!(target: "rocdev::kernel", "{error}"),
            }
        }
        Ok(())
    }
}
