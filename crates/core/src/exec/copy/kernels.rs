//! Copies and fills that a built-in kernel does.

use memory::Permission;
use queue::Backlog;

use super::path::{self, Facts, Path};
use crate::device::Device;
use crate::error::Result;
use crate::exec::Runner;
use crate::exec::builtin::Call;
use crate::op::{Copying, End, Extent, Pattern};

/// A copy as a kernel of `device`, if that is how a busy stream would do it.
pub(crate) fn copy_kernel(
    device: Device,
    ends @ [to, from]: [&End; 2],
    extent: Extent,
) -> Result<Option<Call>> {
    let extent = simplified(extent, &ends);
    if path::choose(&Facts::new(device, ends, extent, Copying::Async, Backlog::Queue))
        != Path::Kernel
    {
        return Ok(None);
    }
    to.open(device, Permission::ReadWrite)?;
    from.open(device, Permission::Read)?;
    copy_call(device, ends, extent).map(Some)
}

/// A fill as a kernel of `device`.
pub(crate) fn fill_kernel(
    device: Device,
    to: &End,
    extent: Extent,
    pattern: Pattern,
) -> Result<Call> {
    to.ready_for_fill(device, extent)?;
    device.builtins()?.fill(to, simplified(extent, &[to]), pattern.repeated)
}

pub(super) fn copy_call(
    device: Device,
    ends @ [to, from]: [&End; 2],
    extent: Extent,
) -> Result<Call> {
    ends.iter().try_for_each(|end| end.grant(device))?;
    device.builtins()?.copy(to, from, extent)
}

/// One row, if no end has gaps.
#[inline]
pub(super) fn simplified(extent: Extent, ends: &[&End]) -> Extent {
    let packed = ends.iter().all(|end| end.on_gpu.is_packed(extent));
    if packed { Extent::linear(extent.bytes()) } else { extent }
}

impl Runner {
    /// # Safety
    /// As for [`Stream::fill_raw`](crate::Stream::fill_raw).
    pub(in crate::exec) unsafe fn fill(
        &self,
        to: &End,
        extent: Extent,
        pattern: Pattern,
    ) -> Result<()> {
        let call = fill_kernel(self.device, to, extent, pattern)?;
        // SAFETY: promised by the caller.
        unsafe { self.call_builtin(&call, &[to]) }
    }

    /// # Safety
    /// `ends` are the memory that `call` names, which stays valid until it has run.
    pub(super) unsafe fn call_builtin(&self, call: &Call, ends: &[&End]) -> Result<()> {
        Ok(self.strand.submit(call.room(), |writer| {
            // SAFETY: promised by the caller.
            unsafe { call.write(writer)? };
            ends.iter().filter_map(|end| end.held()).for_each(|held| writer.hold(held));
            Ok(())
        })?)
    }
}
