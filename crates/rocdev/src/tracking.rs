//! Which work uses a buffer, and who must wait for it.

use std::sync::Arc;

use parking_lot::Mutex;
use rocdev_core::{End, MemoryObject, Pitched, Placement, Point, Result};
use smallvec::SmallVec;

use crate::{Device, Stream};

/// What work does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// An allocation, and the last work of each stream that uses it.
pub(crate) struct Tracked {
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
        let object = (size > 0).then(|| device.allocate(placement, size, 0));
        Ok(Self { device, object: object.transpose()?, uses: Mutex::default() })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn region(&self) -> Region<'_> {
        Region { tracked: self, address: self.object.as_ref().map_or(0, |object| object.address()) }
    }

    pub fn wait_until_free_for(&self, access: Access) -> Result<()> {
        self.device.wait_for_points(self.conflicts(access).iter().map(|it| &it.end))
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
        uses.push(Use { stream: stream.id(), access, end: stream.point() });
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        if let Some(object) = self.object.take() {
            self.device.runtime().free_after(object, self.uses.get_mut().iter().map(|it| &it.end));
        }
    }
}

impl<'a> Region<'a> {
    pub(crate) fn object(self) -> Option<&'a Arc<MemoryObject>> {
        self.tracked.object.as_ref()
    }

    /// `None` if the buffer has no bytes.
    pub(crate) fn end(self) -> Option<End> {
        let inside = |object: &Arc<MemoryObject>| {
            End::inside(object.clone(), self.address - object.address(), Pitched::linear(0))
        };
        self.object().map(inside)
    }

    pub(crate) fn advanced(self, bytes: usize) -> Self {
        Self { address: self.address + bytes, ..self }
    }
}

impl Stream {
    /// Has `submit` add work that uses `buffers`, after other streams' work that conflicts with it.
    pub(crate) fn using<'a, T>(
        &self,
        buffers: impl Iterator<Item = (Region<'a>, Access)> + Clone,
        submit: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        /// Even work that fails, or panics, may have been submitted in part.
        struct Remember<F: FnMut()>(F);

        impl<F: FnMut()> Drop for Remember<F> {
            fn drop(&mut self) {
                (self.0)();
            }
        }

        self.device().runtime().check()?;
        for (region, access) in buffers.clone() {
            for other in region.tracked.conflicts(access).iter().filter(|it| it.stream != self.id())
            {
                self.wait_for_point(&other.end)?;
            }
        }
        let _remember = Remember(|| {
            buffers.clone().for_each(|(region, access)| region.tracked.remember(self, access))
        });
        submit()
    }
}
