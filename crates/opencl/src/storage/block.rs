//! Allocations that are freed by dropping them.

use std::sync::Arc;

use rocdev_core::{Device, Grain, HostNode, MemoryObject, Place, Placement};

use super::spare;
use crate::c::Address;
use crate::error::Result;
use crate::tracked::with_room;

pub const ON_HOST: Placement = Placement::Host(Grain::Fine, HostNode::Nearest);
pub const IN_VRAM: Placement = Placement::Device(Grain::Coarse);

/// Memory on a device, or near it for all devices. Drop it only when none is using it.
pub struct Block {
    pub gpu: Device,
    object: Arc<MemoryObject>,
}

impl Block {
    pub fn new(gpu: Device, placement: Placement, size: usize) -> Result<Self> {
        let allocate = || match gpu.allocate(placement, size, 0) {
            Err(_) if spare::free_all(gpu) => gpu.allocate(placement, size, 0),
            outcome => outcome,
        };
        gpu.runtime().check()?;
        let spare = (placement == IN_VRAM).then(|| spare::take(gpu, size)).flatten();
        Ok(Self { gpu, object: spare.map_or_else(|| with_room(allocate), Ok)? })
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.object.place(), Place::Host(_))
    }

    pub fn size(&self) -> usize {
        self.object.size()
    }

    pub fn address(&self) -> Address {
        self.object.address()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        spare::keep_or_free(self.gpu, &self.object);
    }
}
