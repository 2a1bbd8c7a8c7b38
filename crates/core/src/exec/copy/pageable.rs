//! Copies that no single engine can do: of pageable memory, and between GPUs without a link.
//!
//! A buffer or pin that work may still be using is leaked, not dropped, if that work cannot be
//! waited for.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use memory::MemoryObject;
use signal::Completion;
use smallvec::SmallVec;

use super::copier::Copier;
use super::staging::{PIECES_IN_FLIGHT, Staging};
use crate::error::Result;
use crate::op::{Copying, End, Extent, Piece, Pitched};

/// The most that one copy has pinned at a time is twice this.
const PIN_BYTES: usize = 32 << 20;

/// Memory that the strand is using until `user` is complete.
struct InFlight {
    memory: ManuallyDrop<Arc<MemoryObject>>,
    user: Option<Completion>,
}

impl Copier<'_> {
    pub(super) fn through_staging(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        let staging = Staging::of(self.runner.device);
        let mut downloads = SmallVec::<[(Piece, InFlight); PIECES_IN_FLIGHT]>::new();
        for piece @ (origin, size) in extent.pieces(Staging::piece_bytes(self.runner.device)) {
            if downloads.len() == PIECES_IN_FLIGHT {
                self.finish_download(to, downloads.remove(0))?;
            }
            let buffer =
                ManuallyDrop::new(staging.take(self.runner.device, || self.runner.wait())?);
            let staged = packed_in(&buffer, size);
            match from.object {
                Some(_) => self.towards(to).copy(&staged, &from.offset(origin), size)?,
                None => self.stage(&staged, &from.offset(origin), size),
            }
            if to.object.is_some() {
                self.copy(&to.offset(origin), &staged, size)?;
            }
            let user = self.runner.strand.completion()?;
            match to.object {
                Some(_) => staging.give_back(ManuallyDrop::into_inner(buffer), user),
                None => downloads.push((piece, InFlight { memory: buffer, user })),
            }
        }
        downloads.into_iter().try_for_each(|download| self.finish_download(to, download))
    }

    /// Pins the next piece while the engine copies this one. A piece that cannot be pinned, as
    /// read-only pages cannot, is staged.
    pub(super) fn by_pinning(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        // The caller may free its pages on return, also if only some pieces could be started.
        self.pin_and_copy(to, from, extent).inspect_err(|_| _ = self.runner.wait())
    }

    /// The same copier, knowing that the host waits for a copy whose target is pageable.
    fn towards(&self, to: &End) -> Self {
        Self {
            copying: if to.object.is_none() { Copying::Blocking } else { self.copying },
            ..*self
        }
    }

    fn pin_and_copy(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        let memory = self.runner.device.runtime().memory();
        let gpu = to.owner().or(from.owner()).unwrap_or(self.runner.device.index());
        let mut previous = None;
        for (origin, size) in extent.pieces(PIN_BYTES) {
            let mut ends = [to.offset(origin), from.offset(origin)];
            let pageable = usize::from(to.object.is_some());
            let Ok(pin) = memory.pin_for_copy(gpu, ends[pageable].on_cpu.address, size.width)
            else {
                self.through_staging(&ends[0], &ends[1], size)?;
                continue;
            };
            let pin = ManuallyDrop::new(Arc::new(pin));
            ends[pageable] = packed_in(&pin, size);
            self.towards(to).by_engine(self.runner.strand.backlog(), &ends[0], &ends[1], size)?;
            let current = InFlight { memory: pin, user: self.runner.strand.completion()? };
            previous.replace(current).map(|earlier| self.reclaim(earlier)).transpose()?;
        }
        previous.map(|last| self.reclaim(last)).transpose()?;
        // The strand holds each pin too, and the caller may unmap the pages as soon as this returns.
        self.runner.strand.queue().release_finished();
        Ok(())
    }

    fn finish_download(&self, to: &End, ((origin, size), piece): (Piece, InFlight)) -> Result<()> {
        let buffer = self.reclaim(piece)?;
        self.stage(&to.offset(origin), &packed_in(&buffer, size), size);
        Staging::of(self.runner.device).give_back(buffer, None);
        Ok(())
    }

    fn reclaim(&self, InFlight { memory, user }: InFlight) -> Result<Arc<MemoryObject>> {
        self.runner.device.wait(&user).map(|()| ManuallyDrop::into_inner(memory))
    }
}

fn packed_in(object: &Arc<MemoryObject>, extent: Extent) -> End {
    End::inside(object.clone(), 0, Pitched::packed(0, extent))
}
