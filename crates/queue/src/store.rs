//! Kernel arguments that are written once, and never change while they are in use.

use std::slice;

use memory::{BarFlush, MemoryObject};

use crate::kernarg::{self, BLOCK_ALIGN};
use crate::{Context, Result};

/// Argument blocks being laid out in host memory.
#[derive(Default)]
pub struct ArgumentImage(Vec<u8>);

impl ArgumentImage {
    /// Adds a block of `size` zeros, has `fill` write it, and returns its offset. `align` is a
    /// power of two, and at most a page.
    pub fn push(&mut self, size: usize, align: usize, fill: impl FnOnce(&mut [u8])) -> usize {
        let offset = self.0.len().next_multiple_of(align.max(BLOCK_ALIGN));
        self.0.resize(offset + size, 0);
        fill(&mut self.0[offset..]);
        offset
    }
}

/// Memory that one GPU reads kernel arguments from.
pub struct ArgumentStore {
    memory: MemoryObject,
    flush: Option<BarFlush>,
}

impl ArgumentStore {
    /// A store on `device` that holds `image`. It is `spare`, if that suits.
    ///
    /// # Safety
    /// No dispatch that reads `spare` is unfinished.
    pub unsafe fn new(
        context: &Context,
        device: usize,
        ArgumentImage(image): &ArgumentImage,
        spare: Option<Self>,
    ) -> Result<Self> {
        // Even a kernel without arguments is given an address, and may load from it.
        let size = image.len() + BLOCK_ALIGN;
        let suits = |spare: &Self| spare.memory.device() == device && spare.memory.size() >= size;
        let store = match spare.filter(suits) {
            Some(spare) => spare,
            None => {
                let (memory, flush) = kernarg::allocate(context, device, size)?;
                Self { memory, flush }
            }
        };
        // SAFETY: the CPU maps the store, which is large enough and which no GPU is reading.
        let bytes = unsafe { slice::from_raw_parts_mut(store.address() as *mut u8, image.len()) };
        bytes.copy_from_slice(image);
        store.flush.inspect(|flush| flush.run(bytes, image.last().copied().unwrap_or(0)));
        // The GPU's caches may hold what this memory had before, until a system-scope acquire.
        context.waiter.begin_host_epoch();
        Ok(store)
    }

    /// The address of the image's first byte.
    pub fn address(&self) -> usize {
        self.memory.address()
    }
}
