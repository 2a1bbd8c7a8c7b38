//! Which work uses a buffer, and who must wait for it.

use std::sync::Arc;

use memory::MemoryObject;
use parking_lot::Mutex;
use queue::{Completions, Point};
use smallvec::SmallVec;

use crate::copy::End;
use crate::raw::{Pitched, Placement};
use crate::release::Listed;
use crate::{Device, Result, Stream};

/// What work does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// An allocation, and the last work of each stream that uses it.
pub(super) struct Tracked {
    device: Device,
    /// `None` if it has no bytes.
    object: Option<Arc<MemoryObject>>,
    uses: Mutex<SmallVec<[Use; 2]>>,
}

#[derive(Clone)]
struct Use {
    stream: u64,
    access: Access,
    end: Point,
}

/// A buffer from some address on.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    tracked: &'a Tracked,
    pub(crate) address: usize,
}

impl Tracked {
    pub fn new(device: Device, placement: Placement, size: usize) -> Result<Self> {
        let allocate = || device.allocate(placement, size, 0);
        let object = (size > 0).then(|| match allocate() {
            // Dropped buffers may be about to make room.
            Err(error) if error.is_exhaustion() => {
                device.runtime().finish_releases().and_then(|()| allocate())
            }
            result => result,
        });
        Ok(Self { device, object: object.transpose()?, uses: Mutex::default() })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn region(&self) -> Region<'_> {
        Region { tracked: self, address: self.object.as_ref().map_or(0, |object| object.address()) }
    }

    pub fn wait_until_free_for(&self, access: Access) -> Result<()> {
        self.device.wait(&self.conflicting_work(access)?)
    }

    fn conflicting_work(&self, access: Access) -> Result<Completions> {
        self.device.runtime().check()?;
        let conflicts = self.conflicts(access);
        conflicts
            .iter()
            .filter_map(|it| it.end.completion().transpose())
            .map(|it| Ok(it?))
            .collect()
    }

    fn conflicts(&self, access: Access) -> SmallVec<[Use; 2]> {
        let conflicts = |other: &&Use| access == Access::Write || other.access == Access::Write;
        self.uses.lock().iter().filter(conflicts).cloned().collect()
    }

    fn remember(&self, stream: &Stream, access: Access) {
        let mut uses = self.uses.lock();
        // A write comes after all earlier uses, and a read after the same stream's earlier reads.
        let repeats = |other: &Use| other.access == Access::Read && other.stream == stream.id();
        let crowded = uses.len() == uses.capacity() && uses.spilled();
        uses.retain(|other| {
            access == Access::Read && !repeats(other) && !(crowded && other.end.has_passed())
        });
        // Taken under the lock, so that a racing thread cannot replace it with an earlier point.
        uses.push(Use { stream: stream.id(), access, end: stream.lane().point() });
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        if let Some(object) = self.object.take() {
            let work = self.conflicting_work(Access::Write);
            self.device.runtime().release_after(work, Listed(self.device, object));
        }
    }
}

impl<'a> Region<'a> {
    pub(crate) fn object(self) -> Option<&'a Arc<MemoryObject>> {
        self.tracked.object.as_ref()
    }

    /// `None` if the buffer has no bytes.
    pub(super) fn end(self) -> Option<End> {
        let inside = |object: &Arc<MemoryObject>| {
            End::inside(object.clone(), self.address - object.address(), Pitched::linear(0))
        };
        self.object().map(inside)
    }

    pub(super) fn advanced(self, bytes: usize) -> Self {
        Self { address: self.address + bytes, ..self }
    }
}

impl Stream {
    /// Has `submit` add work that uses `buffers`, after other streams' work that conflicts with it.
    pub(crate) fn using<'a>(
        &self,
        buffers: impl Iterator<Item = (Region<'a>, Access)> + Clone,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        for (region, access) in buffers.clone() {
            for other in region.tracked.conflicts(access).iter().filter(|it| it.stream != self.id())
            {
                self.lane().wait_for(&other.end)?;
            }
        }
        // Even work that fails may have been submitted in part.
        let result = submit();
        buffers.for_each(|(region, access)| region.tracked.remember(self, access));
        result
    }
}
