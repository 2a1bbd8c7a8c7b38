//! Kernel arguments that are written once, and never change while they are in use.

use std::ops::Range;
use std::slice;

use memory::{BarFlush, MemoryObject};

use crate::kernarg::{self, BLOCK_ALIGN};
use crate::{Context, Result};

/// Blocks that are written together may share a cache line, so they need only start at a fetch.
const FETCH_BYTES: usize = 64;

/// Argument blocks being laid out in host memory.
#[derive(Default)]
pub struct ArgumentImage {
    bytes: Vec<u8>,
    align: usize,
}

impl ArgumentImage {
    /// An empty image that can take `bytes` without growing.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), align: 0 }
    }

    /// Adds a block of `size` zeros, has `fill` write it, and returns its offset. `align` is a
    /// power of two, and at most a page.
    pub fn push(&mut self, size: usize, align: usize, fill: impl FnOnce(&mut [u8])) -> usize {
        let align = align.max(FETCH_BYTES);
        let offset = self.bytes.len().next_multiple_of(align);
        // Even a kernel without arguments is given an address, and may load from it.
        self.bytes.resize(offset + size.max(1), 0);
        self.align = self.align.max(align);
        fill(&mut self.bytes[offset..][..size]);
        offset
    }

    /// The bytes that its blocks take.
    pub fn size(&self) -> usize {
        self.bytes.len().next_multiple_of(BLOCK_ALIGN)
    }

    /// What its address must be a multiple of. It shares no cache line with what is written later.
    pub fn align(&self) -> usize {
        self.align.max(BLOCK_ALIGN)
    }
}

/// Memory that one GPU reads kernel arguments from.
pub struct ArgumentMemory {
    memory: MemoryObject,
    flush: Option<BarFlush>,
}

impl ArgumentMemory {
    /// `size` bytes for `device`.
    pub fn new(context: &Context, device: usize, size: usize) -> Result<Self> {
        let (memory, flush) = kernarg::allocate(context, device, size)?;
        Ok(Self { memory, flush })
    }

    /// Whether it is host memory, rather than the GPU's own.
    pub fn is_pinned(&self) -> bool {
        self.flush.is_none()
    }

    /// Its addresses.
    pub fn range(&self) -> Range<usize> {
        self.memory.address()..self.memory.address() + self.memory.size()
    }

    /// Puts `image` at `address`.
    ///
    /// # Safety
    /// It fits there, and no thread or unfinished dispatch uses those bytes.
    pub unsafe fn write(&self, context: &Context, address: usize, image: &ArgumentImage) {
        // SAFETY: the CPU maps this memory, and the caller vouches for the place.
        let bytes = unsafe { slice::from_raw_parts_mut(address as *mut u8, image.bytes.len()) };
        bytes.copy_from_slice(&image.bytes);
        self.flush.inspect(|flush| flush.run(bytes, image.bytes.last().copied().unwrap_or(0)));
        // The GPU's caches may hold what this memory had before, until a system-scope acquire.
        context.waiter.begin_host_epoch();
    }
}
