//! Copies and fills that a graph submits again and again.

use std::sync::Arc;

use memory::{MemoryObject, Place};
use queue::Backlog;

use super::path::{self, Facts, Path};
use super::{End, Fill, Transfer, simplified};
use crate::builtin::Call;
use crate::{Device, Permission, Result, Runtime, Stream};

/// A built-in kernel that does a copy or a fill for as long as `objects` exist.
pub(crate) struct Replayable {
    pub call: Call,
    pub objects: Vec<Arc<MemoryObject>>,
}

impl Replayable {
    /// `None` if an end is registered memory, since each use of that has to be announced.
    fn new(call: Call, ends: &[End]) -> Option<Self> {
        let objects = ends.iter().filter_map(|end| end.object.clone()).collect();
        ends.iter().all(|end| end.held().is_none()).then_some(Self { call, objects })
    }
}

impl Transfer {
    /// The copy as a kernel of `device`, if that is how a busy stream would do it.
    pub(crate) fn replayable(&self, device: Device) -> Result<Option<Replayable>> {
        if self.extent.is_empty() {
            return Ok(None);
        }
        let resolve = |end| End::resolve(device.runtime(), end, self.extent);
        let ends @ [to, from] = &[resolve(self.to)?, resolve(self.from)?];
        let extent = simplified(self.extent, &[to, from]);
        let facts = Facts::new(device, to, from, extent, false, Backlog::Queue);
        if path::choose(&facts) != Path::Kernel {
            return Ok(None);
        }
        to.open(device, Permission::ReadWrite)?;
        ends.iter().try_for_each(|end| end.grant(device))?;
        Ok(Replayable::new(device.builtins()?.copy(to, from, extent)?, ends))
    }
}

impl Fill {
    /// Like [`Self::check`], but a GPU's memory need not be usable yet.
    pub(crate) fn check_for_later(&self, runtime: &'static Runtime) -> Result<()> {
        match runtime.owner_of(self.to.address) {
            Some(_) if !self.extent.is_empty() => {
                self.check_width().and(End::resolve(runtime, self.to, self.extent).map(drop))
            }
            _ => self.check(runtime.device(0)?),
        }
    }

    /// The fill as a kernel of `device`.
    pub(crate) fn replayable(&self, device: Device) -> Result<Option<Replayable>> {
        let Some(to) = self.target(device)? else { return Ok(None) };
        let ends @ [to] = &[to];
        let extent = simplified(self.extent, &[to]);
        Ok(Replayable::new(device.builtins()?.fill(to, extent, self.pattern.repeated)?, ends))
    }
}

impl Stream {
    /// Like [`Self::copy_raw`], but reads pageable memory only after earlier work, which may be
    /// what writes it.
    ///
    /// # Safety
    /// As for [`Self::copy_raw`].
    pub(crate) unsafe fn copy_in_turn(&self, transfer: &Transfer) -> Result<()> {
        let (runtime, Transfer { from, extent, .. }) = (self.device().runtime(), *transfer);
        if !extent.is_empty() && End::resolve(runtime, from, extent)?.object.is_none() {
            // The earlier work includes what the null stream's rules put first.
            self.ordered(|_| Ok(()))?;
            self.synchronize()?;
        }
        // SAFETY: promised by the caller.
        unsafe { self.copy_raw(transfer) }
    }
}

impl Runtime {
    /// The index of the GPU whose own memory holds `address`.
    pub fn owner_of(&self, address: usize) -> Option<usize> {
        match self.memory().inspect(address, |object, _| object.place())? {
            Place::Device(owner) => Some(owner),
            Place::Host(_) => None,
        }
    }
}
