//! Copies and fills.

mod copier;
mod end;
mod fill;
mod pageable;
mod path;
mod replay;
mod shape;
mod staging;

use copier::Copier;
pub(crate) use end::End;
use queue::Lane;
pub(crate) use replay::Replayable;
pub use shape::{Extent, Fill, Pattern, Pitched, Transfer};
pub(crate) use staging::Staging;

use crate::builtin::Call;
use crate::graph::Operation;
use crate::{Result, Runtime, Stream};

impl Runtime {
    /// Fails if either end of `transfer` is not a valid box inside one allocation, or host memory.
    pub(crate) fn check_transfer(&self, transfer: &Transfer) -> Result<()> {
        let &Transfer { to, from, extent } = transfer;
        let check = |end| End::resolve(self, end, extent).map(drop);
        if extent.is_empty() { Ok(()) } else { [to, from].into_iter().try_for_each(check) }
    }
}

impl Stream {
    /// Copies in stream order. Returns once any pageable memory has been read or written; other
    /// memory may still be in use.
    ///
    /// # Safety
    /// Both boxes are valid memory, and stay so and free of conflicting use until the copy is done.
    #[inline]
    pub unsafe fn copy_raw(&self, transfer: &Transfer) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.resolve_and_copy(transfer, false) }
    }

    /// Like [`Self::copy_raw`], and waits for the copy unless it is within one GPU's memory.
    ///
    /// # Safety
    /// As for [`Self::copy_raw`].
    #[inline]
    pub unsafe fn copy_raw_blocking(&self, transfer: &Transfer) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.resolve_and_copy(transfer, true) }
    }

    /// # Safety
    /// As for [`Self::copy_raw`].
    #[inline]
    unsafe fn resolve_and_copy(&self, transfer: &Transfer, blocking: bool) -> Result<()> {
        let (runtime, &Transfer { to, from, extent }) = (self.device().runtime(), transfer);
        runtime.check()?;
        if extent.is_empty() {
            return Ok(());
        }
        let (mut to, mut from) =
            (End::resolve(runtime, to, extent)?, End::resolve(runtime, from, extent)?);
        // Programs seldom ask a GPU runtime to copy between two pieces of ordinary memory.
        if to.object.is_none() && from.object.is_none() {
            (to, from) = (to.probed(extent)?, from.probed(extent)?);
        }
        // SAFETY: promised by the caller.
        unsafe { self.copy_ends(&to, &from, extent, blocking) }
    }

    /// # Safety
    /// As for [`Self::copy_raw`]; and `extent` is not empty.
    #[inline]
    pub(crate) unsafe fn copy_ends(
        &self,
        to: &End,
        from: &End,
        extent: Extent,
        blocking: bool,
    ) -> Result<()> {
        if self.is_capturing() && !blocking {
            let (to, from) = (to.on_cpu, from.on_cpu);
            return self.capture_task(Operation::Copy(Transfer { to, from, extent }));
        }
        let device = self.device();
        let blocking = blocking && (to.owner().is_none() || to.owner() != from.owner());
        self.serialized(device.runtime().settings().serialize_copies, |lane| {
            // SAFETY: promised by the caller.
            let copier = unsafe { Copier::new(device, lane, blocking) };
            copier.copy(to, from, extent)?;
            if blocking { copier.wait_for_lane() } else { Ok(()) }
        })
    }
}

/// One row, if no end has gaps.
#[inline]
fn simplified(extent: Extent, ends: &[&End]) -> Extent {
    let packed = ends.iter().all(|end| end.on_gpu.is_packed(extent));
    if packed { Extent::linear(extent.bytes()) } else { extent }
}

/// # Safety
/// `ends` are the memory that `call` names, which stays valid until it has run.
unsafe fn run(lane: &Lane, call: &Call, ends: &[&End]) -> Result<()> {
    Ok(lane.submit(call.room(), |writer| {
        // SAFETY: promised by the caller.
        unsafe { call.write(writer)? };
        ends.iter().filter_map(|end| end.held()).for_each(|held| writer.hold(held));
        Ok(())
    })?)
}
