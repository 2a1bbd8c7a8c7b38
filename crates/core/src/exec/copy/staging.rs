//! Pinned buffers that copies pass through.

use std::sync::Arc;

use memory::{HostMemory, MemoryObject};
use parking_lot::Mutex;
use signal::Completion;

use crate::device::{Device, PerDevice};
use crate::error::Result;

/// The pieces of one copy that are in flight at once, so that the CPU and the engine overlap.
pub(super) const PIECES_IN_FLIGHT: usize = 4;
/// The buffers that a device keeps. Uploads that run further ahead than this wait for their stream.
const KEPT_BUFFERS: usize = 64;

static STAGING: PerDevice<Staging> = PerDevice::new();

/// One device's staging buffers, on its nearest CPU node.
#[derive(Default)]
pub(super) struct Staging {
    /// Each with the work that last used it, most recent last.
    buffers: Mutex<Vec<(Arc<MemoryObject>, Option<Completion>)>>,
}

/// Frees the staging buffers of `device` that nothing is using.
pub(crate) fn clear_staging(device: Device) {
    while Staging::of(device).take_unused().is_ok() {}
}

impl Staging {
    pub fn of(device: Device) -> &'static Self {
        STAGING.of(device)
    }

    /// The size of each buffer.
    pub fn piece_bytes(device: Device) -> usize {
        (device.runtime().settings().staging_bytes / PIECES_IN_FLIGHT).max(1)
    }

    /// A buffer that nothing is using. If many are in use, `catch_up` is called first.
    pub(super) fn take(
        &self,
        device: Device,
        catch_up: impl FnOnce() -> Result<()>,
    ) -> Result<Arc<MemoryObject>> {
        let mut found = self.take_unused();
        if matches!(found, Err(KEPT_BUFFERS..)) {
            catch_up()?;
            found = self.take_unused();
        }
        found.or_else(|_| {
            let memory = device.runtime().memory();
            Ok(Arc::new(memory.allocate_host(
                device.index(),
                Self::piece_bytes(device),
                HostMemory::COHERENT,
            )?))
        })
    }

    /// Takes `buffer` back, for use once `user` is complete.
    pub(super) fn give_back(&self, buffer: Arc<MemoryObject>, user: Option<Completion>) {
        let mut buffers = self.buffers.lock();
        if user.is_some() || buffers.len() < KEPT_BUFFERS {
            buffers.push((buffer, user));
        }
    }

    /// The unused buffer that is likeliest to be in the CPU's cache, or else the number in use.
    fn take_unused(&self) -> Result<Arc<MemoryObject>, usize> {
        let mut buffers = self.buffers.lock();
        let unused =
            buffers.iter().rposition(|(_, user)| user.as_ref().is_none_or(Completion::is_complete));
        unused.ok_or(buffers.len()).map(|at| buffers.remove(at).0)
    }
}
