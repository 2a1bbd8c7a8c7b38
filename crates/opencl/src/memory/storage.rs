//! What holds the bytes of a memory object that is no part of another.

use std::sync::Arc;

use rocdev_core::{Extent, Pitched, Transfer};

use crate::c::Address;
use crate::context::Context;
use crate::error::Result;
use crate::storage::{Block, IN_VRAM, Replicas, staging};

/// Among several devices, contents up to this size start on the first, since pinning costs more than
/// they do. Larger ones wait on the host, so as to fill no device that will not use them.
const SMALL_CONTENTS_BYTES: usize = 256 << 10;

pub(super) enum Storage {
    /// The memory of the context's only device, or the host's.
    Block(Block),
    Replicas(Arc<Replicas>),
    /// Shared virtual memory, which is the program's to free.
    Shared(Address),
}

/// A box of the program's memory that a new object starts with.
pub(super) struct Contents {
    /// Its address counts from the object's first byte.
    pub to: Pitched,
    pub from: Pitched,
    pub extent: Extent,
}

impl Storage {
    /// In the memory of whichever devices will use it.
    pub fn on_devices(context: &Context, size: usize, contents: Option<Contents>) -> Result<Self> {
        if context.devices.len() == 1 {
            return Self::in_block(context, Block::new(context.home(), IN_VRAM, size)?, contents);
        }
        let replicas = match contents {
            None => Replicas::new(context, size, None),
            Some(contents) if size <= SMALL_CONTENTS_BYTES => {
                let block = Block::new(context.home(), IN_VRAM, size)?;
                contents.copy_to(context, &block)?;
                Replicas::starting_with(context, block)
            }
            Some(contents) => {
                let block = staging(context, size)?;
                contents.copy_to(context, &block)?;
                Replicas::new(context, size, Some(block))
            }
        };
        Ok(Self::Replicas(Arc::new(replicas)))
    }

    pub fn in_block(context: &Context, block: Block, contents: Option<Contents>) -> Result<Self> {
        contents.map(|it| it.copy_to(context, &block)).transpose()?;
        Ok(Self::Block(block))
    }
}

impl Contents {
    /// No lock is held, and nobody else knows of the block yet.
    fn copy_to(self, context: &Context, block: &Block) -> Result {
        let (Self { to, from, extent }, stream) = (self, context.home().new_stream()?);
        let to = Pitched { address: block.address() + to.address, ..to };
        // SAFETY: the block holds the box, the program vouches for its own, and both outlast the wait.
        unsafe { stream.copy_raw(&Transfer { to, from, extent })? };
        Ok(stream.synchronize()?)
    }
}
