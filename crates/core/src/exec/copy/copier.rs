//! Doing one copy, by the path that [`path::choose`] picks.

use std::{ptr, slice};

use memory::Permission;
use queue::Backlog;
use trace::{HostWork, Span};

use super::kernels::{copy_call, simplified};
use super::path::{self, Facts, Path};
use crate::error::Result;
use crate::exec::Runner;
use crate::op::{Copying, End, Extent};

/// One copy. The ends that it is given are as `Stream::copy_raw` demands, and its methods rely on that.
#[derive(Clone, Copy)]
pub(super) struct Copier<'a> {
    pub runner: &'a Runner,
    pub copying: Copying,
}

impl Runner {
    /// # Safety
    /// As for [`Stream::copy_raw`](crate::Stream::copy_raw).
    #[inline]
    pub(in crate::exec) unsafe fn copy(
        &self,
        to: &End,
        from: &End,
        extent: Extent,
        copying: Copying,
    ) -> Result<()> {
        let is_within_gpu = to.owner().is_some() && to.owner() == from.owner();
        if is_within_gpu && to.owner() == Some(self.device.index()) {
            // Its path does not depend on what it waits for.
            let copier = Copier { runner: self, copying: Copying::Async };
            return copier.copy_behind(Backlog::Queue, to, from, extent);
        }
        let copying = if is_within_gpu { Copying::Async } else { copying };
        let mut backlog = self.strand.backlog();
        // The source must be read before this returns, and earlier work may be what writes it.
        if from.object.is_none() && copying != Copying::Borrowed {
            if backlog != Backlog::None {
                self.wait()?;
                backlog = self.strand.backlog();
            }
            self.strand.announce_done();
        }
        Copier { runner: self, copying }.copy_behind(backlog, to, from, extent)?;
        if to.object.is_none() {
            self.strand.announce_done();
        }
        if copying == Copying::Blocking { self.wait() } else { Ok(()) }
    }
}

impl Copier<'_> {
    pub fn copy(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        self.copy_behind(self.runner.strand.backlog(), to, from, extent)
    }

    fn copy_behind(&self, backlog: Backlog, to: &End, from: &End, extent: Extent) -> Result<()> {
        let device = self.runner.device;
        to.open(device, Permission::ReadWrite)?;
        from.open(device, Permission::Read)?;
        let extent = simplified(extent, &[to, from]);
        let mut facts = Facts::new(device, [to, from], extent, self.copying, backlog);
        facts.queue_is_idle = !facts.blocking
            && backlog == Backlog::None
            && !self.runner.strand.queue().may_be_busy();
        let path = path::choose(&facts);
        tracing::debug!(target: "rocdev::copy", "device {}: {} bytes from {:?} to {:?} by path {path:?}", device.index(), facts.bytes, facts.from, facts.to);
        match path {
            Path::Cpu => self.runner.wait().map(|()| self.by_cpu(to, from, extent)),
            Path::Bar => {
                self.through_bar(to, from, extent);
                Ok(())
            }
            // SAFETY: as the type demands.
            Path::Kernel => unsafe {
                self.runner.call_builtin(&copy_call(device, [to, from], extent)?, &[to, from])
            },
            Path::Engine => self.by_engine(backlog, to, from, extent),
            Path::Staged => self.through_staging(to, from, extent),
            Path::Pinned => self.by_pinning(to, from, extent),
        }
    }

    /// Copies now, which is the copy's turn in the stream.
    fn by_cpu(&self, to: &End, from: &End, extent: Extent) {
        let traced =
            self.runner.strand.track().map(|track| track.by_cpu(to.written(Some(from), extent)));
        HostWork::run(traced, || self.move_rows(to, from, extent));
    }

    /// Fills or empties a staging buffer, while the stream goes on with other work.
    pub fn stage(&self, to: &End, from: &End, extent: Extent) {
        let _span = Span::copy(|| to.written(Some(from), extent));
        self.move_rows(to, from, extent);
    }

    fn move_rows(&self, to: &End, from: &End, extent: Extent) {
        for row in extent.rows() {
            let (to, from) = (to.on_cpu.offset(row).address, from.on_cpu.offset(row).address);
            // SAFETY: both rows are valid, as the type demands, and on paths where the CPU maps them.
            unsafe { ptr::copy(from as *const u8, to as *mut u8, extent.width) };
        }
        self.runner.device.runtime().context.waiter.begin_host_epoch();
    }

    fn through_bar(&self, to: &End, from: &End, extent: Extent) {
        self.by_cpu(to, from, extent);
        if let Some(line) = self.runner.strand.line() {
            for row in extent.rows() {
                line.announce_copy(
                    to.on_gpu.offset(row).address,
                    from.on_cpu.offset(row).address,
                    extent.width,
                    true,
                );
            }
        }
        let last = [extent.width - 1, extent.height - 1, extent.depth - 1];
        let (to, from) = (to.on_cpu.offset(last).address, from.on_cpu.offset(last).address);
        // SAFETY: these are the last bytes of the rows just copied.
        let (written, byte) =
            unsafe { (slice::from_raw_parts_mut(to as *mut u8, 1), *(from as *const u8)) };
        self.runner.device.coherence().upload_flush.inspect(|flush| flush.run(written, byte));
    }
}
