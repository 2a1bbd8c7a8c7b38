//! Writing what kernels print, and the buffer of those that were built without hostcalls.

use std::slice;

use memory::{HostMemory, MemoryObject};
use printf::{Output, Sink};

use crate::device::Device;
use crate::error::Result;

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

    /// Prints what a kernel, which has finished, has left here.
    pub fn print(self, formats: &printf::Formats) {
        // SAFETY: the kernel has finished, and fresh pages are initialised.
        let bytes = unsafe { slice::from_raw_parts(self.address() as *const u8, BYTES) };
        for record in formats.records(bytes) {
            match record {
                Ok(output) => print(&output),
                Err(error) => tracing::error!(target: "rocdev::kernel", "{error}"),
            }
        }
    }
}

/// Writes through C's streams, to stay in order with the program's own `printf`.
pub(super) fn print(Output { stream, text, .. }: &Output) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    // SAFETY: libc keeps both streams valid, and `text` has the length passed.
    unsafe {
        let file = if *stream == Sink::Stdout { stdout } else { stderr };
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), file);
        libc::fflush(file);
    }
}
