//! The ring of memory that kernel arguments are written to.
//!
//! It is bump-allocated in chunks. Leaving a chunk places a marker, and entering one again waits
//! for that marker. The next dispatch then acquires at system scope, which drops the old arguments
//! from the GPU's caches; completion alone would not.

use std::slice;

use memory::{BarFlush, HostMemory, HostNode, MemoryObject};
use properties::Architecture;
use signal::Completion;

use crate::hardware::prefetch_for_writing;
use crate::{Coherence, Context, Result};

const CHUNKS: usize = 4;
const CHUNK_BYTES: usize = 256 << 10;
const REWIND_BYTES: usize = 16 << 10;
/// The start of the block this many launches ahead is fetched, on the guess that they are alike.
const PREFETCH_BLOCKS: usize = 4;
const PREFETCH_BYTES: usize = 512;
/// The longest cache line of any GPU, and so the most padding that a block needs.
pub(crate) const BLOCK_ALIGN: usize = Architecture::LONGEST_CACHE_LINE as usize;

/// The most bytes of arguments, with their padding, that one submission may have.
pub const MAX_KERNARG_BYTES: usize = CHUNK_BYTES;

pub(crate) struct KernargRing {
    memory: MemoryObject,
    /// For a ring in VRAM, its flush and a place in host memory to assemble a block.
    in_vram: Option<(BarFlush, Vec<u8>)>,
    /// One less than the GPU's cache line. A launch would cache a block that shared its line
    /// before that was written.
    line_mask: usize,
    chunk: usize,
    /// The first unused address of the current chunk, and the chunk's end.
    next: usize,
    end: usize,
    last_uses: [Option<Completion>; CHUNKS],
}

/// Memory for the arguments of kernels on `device`, with its flush if it is in VRAM.
pub(crate) fn allocate(
    context: &Context,
    device: usize,
    size: usize,
) -> Result<(MemoryObject, Option<BarFlush>)> {
    let Coherence { argument_flush: flush, coarsest_host_grain: grain, .. } =
        context.coherence[device];
    let on_host = flush.is_none().then_some(HostMemory { grain, node: HostNode::Nearest });
    Ok((context.memory.allocate_arguments(device, size, on_host)?, flush))
}

impl KernargRing {
    pub fn new(context: &Context, device: usize) -> Result<Self> {
        let (memory, flush) = allocate(context, device, CHUNKS * CHUNK_BYTES)?;
        let gpu = &context.memory.topology().gpus[device].properties;
        Ok(Self {
            line_mask: gpu.architecture.safe_cache_line(gpu.cache_line_bytes) as usize - 1,
            next: memory.address(),
            end: memory.address() + CHUNK_BYTES,
            memory,
            in_vram: flush.map(|flush| (flush, Vec::new())),
            chunk: 0,
            last_uses: Default::default(),
        })
    }

    /// Whether the current chunk has `bytes` left.
    #[inline]
    pub fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.end - self.next
    }

    /// Whether enough of the current chunk has been used for [`Self::rewind`] to pay.
    #[inline]
    pub fn is_worth_rewinding(&self) -> bool {
        !self.has_room(CHUNK_BYTES - REWIND_BYTES)
    }

    /// Starts the current chunk again. All its users have finished, and the next will acquire at
    /// system scope.
    pub fn rewind(&mut self) {
        self.next = self.end - CHUNK_BYTES;
    }

    /// The work that still uses the next chunk.
    pub fn next_chunk_user(&self) -> Option<&Completion> {
        self.last_uses[(self.chunk + 1) % CHUNKS].as_ref().filter(|user| !user.is_complete())
    }

    /// Moves to the next chunk, which has no user. `marker` follows all uses of the current one.
    pub fn turn(&mut self, marker: Completion) {
        self.last_uses[self.chunk] = Some(marker);
        self.chunk = (self.chunk + 1) % CHUNKS;
        self.last_uses[self.chunk] = None;
        self.next = self.memory.address() + self.chunk * CHUNK_BYTES;
        self.end = self.next + CHUNK_BYTES;
    }

    /// Has `fill` write a block of `size` bytes, and returns its address once it has arrived.
    #[inline]
    pub fn push(&mut self, size: usize, align: usize, fill: impl FnOnce(&mut [u8])) -> usize {
        let mask = (align - 1) | self.line_mask;
        let address = (self.next + mask) & !mask;
        self.next = address + size;
        assert!(self.next <= self.end, "a submission took more room than it asked for");
        // SAFETY: the block is inside the mapped chunk, whose earlier users have finished, and is
        // handed out once.
        let block = unsafe { slice::from_raw_parts_mut(address as *mut u8, size) };
        match &mut self.in_vram {
            None => {
                fill(block);
                let ahead = address + PREFETCH_BLOCKS * ((size + mask) & !mask);
                (ahead..ahead + size.min(PREFETCH_BYTES))
                    .step_by(64)
                    .for_each(prefetch_for_writing);
            }
            // Scattered stores would each cross the bus; one copy is combined into bursts.
            Some((flush, assembled)) => {
                assembled.resize(size, 0);
                fill(assembled);
                block.copy_from_slice(assembled);
                flush.run(block, assembled.last().copied().unwrap_or(0));
            }
        }
        address
    }
}
