//! Kernel arguments that are written once, and never change while they are in use.

use std::slice;

use memory::{BarFlush, MemoryObject};

use crate::kernarg::{self, BLOCK_ALIGN};
use crate::{Context, Result};

/// Argument blocks being laid out in host memory.
#[derive(Default)]
pub struct ArgumentImage {
    bytes: Vec<u8>,
    align: usize,
}

impl ArgumentImage {
    /// Adds a block of `size` zeros, has `fill` write it, and returns its offset. `align` is a
    /// power of two, and at most a page.
    pub fn push(&mut self, size: usize, align: usize, fill: impl FnOnce(&mut [u8])) -> usize {
        let align = align.max(BLOCK_ALIGN);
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
}

/// Memory that one GPU reads kernel arguments from. It is filled from its start.
pub struct ArgumentStore {
    memory: MemoryObject,
    flush: Option<BarFlush>,
    filled: usize,
}

impl ArgumentStore {
    /// An empty store of `size` bytes on `device`.
    pub fn new(context: &Context, device: usize, size: usize) -> Result<Self> {
        let (memory, flush) = kernarg::allocate(context, device, size)?;
        Ok(Self { memory, flush, filled: 0 })
    }

    /// Whether it is on `device` and has `size` bytes or more.
    pub fn suits(&self, device: usize, size: usize) -> bool {
        self.memory.device() == device && self.memory.size() >= size
    }

    /// Empties it.
    ///
    /// # Safety
    /// No dispatch that reads it is unfinished.
    pub unsafe fn clear(&mut self) {
        self.filled = 0;
    }

    /// Adds `image` behind what it holds, and returns its address, unless there is no room.
    pub fn append(&mut self, context: &Context, image: &ArgumentImage) -> Option<usize> {
        let offset = self.filled.next_multiple_of(image.align.max(BLOCK_ALIGN));
        self.filled = Some(offset + image.size()).filter(|end| *end <= self.memory.size())?;
        let address = self.memory.address() + offset;
        // SAFETY: the CPU maps the store, and no dispatch has been given this part of it.
        let bytes = unsafe { slice::from_raw_parts_mut(address as *mut u8, image.bytes.len()) };
        bytes.copy_from_slice(&image.bytes);
        self.flush.inspect(|flush| flush.run(bytes, image.bytes.last().copied().unwrap_or(0)));
        // The GPU's caches may hold what this memory had before, until a system-scope acquire.
        context.waiter.begin_host_epoch();
        Some(address)
    }
}
