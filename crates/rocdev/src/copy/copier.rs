//! Doing one copy, by the path that [`path::choose`] picks.

use std::ptr;

use memory::{Kind, Place};
use queue::{Backlog, Engine, Lane};
use trace::{HostWork, Span};

use super::path::{self, Facts, Path};
use super::{End, Extent, run, simplified};
use crate::{Device, Error, Permission, Result};

impl Facts {
    #[inline]
    pub fn new(
        device: Device,
        to: &End,
        from: &End,
        extent: Extent,
        blocking: bool,
        backlog: Backlog,
    ) -> Self {
        let gpus = &device.runtime().memory().topology().gpus;
        let apart = |(a, b): (usize, usize)| {
            !gpus[a].peer_routes[b].is_reachable() || !gpus[b].peer_routes[a].is_reachable()
        };
        // Only plain allocations are sure to be mapped for the CPU.
        let plain = to.object.as_ref().is_some_and(|object| object.kind() == Kind::Device);
        Self {
            to: to.side(device),
            from: from.side(device),
            bytes: extent.bytes(),
            linear: extent.is_linear(),
            blocking,
            backlog,
            owners_apart: to.owner().zip(from.owner()).is_some_and(apart),
            bar_writable: plain
                && to.owner() == Some(device.index())
                && device.state().bar_flush.is_some(),
            pin_threshold: device.runtime().settings().pin_threshold_bytes,
        }
    }
}

/// Copies on one lane.
pub(super) struct Copier<'a> {
    pub device: Device,
    pub lane: &'a Lane,
    blocking: bool,
}

impl<'a> Copier<'a> {
    /// # Safety
    /// The ends that it is given are as `Stream::copy_raw` demands. Its methods rely on that.
    #[inline]
    pub unsafe fn new(device: Device, lane: &'a Lane, blocking: bool) -> Self {
        Self { device, lane, blocking }
    }

    pub fn copy(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        to.open(self.device, Permission::ReadWrite)?;
        from.open(self.device, Permission::Read)?;
        let extent = simplified(extent, &[to, from]);
        let facts = Facts::new(self.device, to, from, extent, self.blocking, self.lane.backlog());
        let path = path::choose(&facts);
        tracing::debug!(target: "rocdev::copy", "device {}: {} bytes from {:?} to {:?} by path {path:?}", self.device.index(), facts.bytes, facts.from, facts.to);
        match path {
            Path::Cpu => self.wait_for_lane().map(|()| self.by_cpu(to, from, extent)),
            Path::Bar => self.through_bar(to, from, extent),
            Path::Kernel => self.by_kernel(to, from, extent),
            Path::Engine => self.by_engine(to, from, extent),
            Path::Staged => self.through_staging(to, from, extent),
            Path::Pinned => self.by_pinning(to, from, extent),
        }
    }

    pub fn wait_for_lane(&self) -> Result<()> {
        self.device.wait(&self.lane.completion()?)
    }

    /// Copies now, which is the copy's turn in the stream.
    fn by_cpu(&self, to: &End, from: &End, extent: Extent) {
        let traced = self.lane.track().map(|track| track.by_cpu(to.written(Some(from), extent)));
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
            // SAFETY: both rows are valid, as `new` demands, and on paths where the CPU maps them.
            unsafe { ptr::copy(from as *const u8, to as *mut u8, extent.width) };
        }
        self.device.runtime().context.waiter.begin_host_epoch();
    }

    /// The flush is put off until the next submission, unless something could read before that.
    fn through_bar(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        let context = &self.device.runtime().context;
        self.by_cpu(to, from, extent);
        self.device
            .state()
            .bar_flush
            .into_iter()
            .for_each(|flush| context.bar_writes.record(flush));
        if !self.device.is_idle() || to.object.iter().any(|object| context.memory.is_shared(object))
        {
            context.bar_writes.flush();
        }
        Ok(())
    }

    fn by_kernel(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        [to, from].iter().try_for_each(|end| end.grant(self.device))?;
        let call = self.device.builtins()?.copy(to, from, extent)?;
        // SAFETY: as `new` demands.
        unsafe { run(self.lane, &call, &[to, from]) }
    }

    pub fn by_engine(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        let runtime = self.device.runtime();
        // ROCr picks the engine, so each owner must be able to reach the other's memory.
        if let Some((target, source)) = to.owner().zip(from.owner()) {
            to.grant(runtime.device(source)?)?;
            from.grant(runtime.device(target)?)?;
        }
        let engine_end = |end: &End, row| hsa::CopyEnd {
            address: end.on_gpu.offset(row).address,
            owner: match end.place() {
                Some(Place::Host(cpu)) => cpu,
                Some(Place::Device(owner)) => runtime.memory().topology().gpus[owner].agent,
                None => unreachable!("pageable memory is staged or pinned first"),
            },
        };
        for row in extent.rows() {
            let (target, source) = (engine_end(to, row), engine_end(from, row));
            self.lane.submit_off_ring(Engine::Copy, [to.held(), from.held()], |after, done| {
                let after = after.map(|after| after.signal());
                // SAFETY: the rows are valid and now mapped, and the lane holds both signals.
                let start = || unsafe {
                    hsa::copy_async(target, source, extent.width, after, done.signal())
                };
                let row = || to.written(Some(from), Extent::linear(extent.width));
                match self.lane.track() {
                    None => start(),
                    Some(track) => track.by_engine(row(), done, start),
                }
                .map_err(Error::from)
            })?;
        }
        Ok(())
    }
}
