//! Fills, which a built-in kernel does.

use super::{End, Extent, Fill, Pattern, run, simplified};
use crate::graph::Operation;
use crate::{Device, Error, Permission, Result, Stream};

impl Fill {
    /// Fails if a stream of `device` could not do this fill.
    pub fn check(&self, device: Device) -> Result<()> {
        self.target(device).map(drop)
    }

    pub(super) fn check_width(&self) -> Result<()> {
        match self.extent.width.is_multiple_of(self.pattern.size) {
            true => Ok(()),
            false => Err(Error::InvalidValue("a row is not a whole number of fill patterns")),
        }
    }

    pub(super) fn target(&self, device: Device) -> Result<Option<End>> {
        self.check_width()?;
        if self.extent.is_empty() {
            return Ok(None);
        }
        let to = End::for_kernel(device, self.to, self.extent)?;
        to.open(device, Permission::ReadWrite).map(|()| Some(to))
    }
}

impl Stream {
    /// Fills memory in stream order.
    ///
    /// # Safety
    /// The box stays allocated, and free of conflicting use, until the fill is done.
    pub unsafe fn fill_raw(&self, fill: &Fill) -> Result<()> {
        if self.is_capturing() && !fill.extent.is_empty() {
            return self.capture_task(Operation::Fill(*fill));
        }
        match fill.target(self.device())? {
            // SAFETY: promised by the caller.
            Some(to) => unsafe { self.fill_end(&to, fill.extent, fill.pattern) },
            None => self.device().runtime().check(),
        }
    }

    /// # Safety
    /// As for [`Self::fill_raw`]; and the device can use `to`.
    pub(crate) unsafe fn fill_end(&self, to: &End, extent: Extent, pattern: Pattern) -> Result<()> {
        if self.is_capturing() {
            return self.capture_task(Operation::Fill(Fill { to: to.on_cpu, extent, pattern }));
        }
        let extent = simplified(extent, &[to]);
        let call = self.device().builtins()?.fill(to, extent, pattern.repeated)?;
        let waits = self.device().runtime().settings().serialize_copies;
        // SAFETY: promised by the caller.
        self.serialized(waits, |lane| unsafe { run(lane, &call, &[to]) })
    }
}
