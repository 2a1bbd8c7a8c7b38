//! Allocations that are freed by dropping them.

use std::sync::Arc;

use rocdev_core::{Grain, Runtime};
use rocdev_core::{HostNode, MemoryObject, Place, Placement};

use crate::c::Address;
use crate::context::Context;
use crate::error::Result;
use crate::tracked::with_room;

pub const ON_HOST: Placement = Placement::Host(Grain::Fine, HostNode::Nearest);

/// Memory that every device of a context can use. Drop it only when none is using it.
pub struct Storage {
    runtime: &'static Runtime,
    object: Arc<MemoryObject>,
}

impl Storage {
    pub fn new(context: &Context, placement: Placement, size: usize) -> Result<Self> {
        let home = context.home();
        let object = with_room(|| home.allocate(placement, size, 0))?;
        let storage = Self { runtime: home.runtime(), object };
        storage.open_to(context).map(|()| storage)
    }

    pub fn open_to(&self, context: &Context) -> Result {
        let memory = self.runtime.memory();
        Ok(context.gpus().try_for_each(|gpu| memory.grant_access(&self.object, gpu.index()))?)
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

impl Drop for Storage {
    fn drop(&mut self) {
        self.runtime.memory().remove(&self.object);
    }
}

/// The fastest place that all devices of `context` can reach.
pub fn nearest(context: &Context) -> Placement {
    match context.gpus().skip(1).all(|gpu| gpu.route_to(context.home()).is_reachable()) {
        true => Placement::Device(Grain::Coarse),
        false => ON_HOST,
    }
}
