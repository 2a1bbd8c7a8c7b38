//! Copies and fills.

mod end;
mod pageable;
mod path;
mod replay;
mod shape;
mod staging;

use std::ptr;

pub(crate) use end::End;
use memory::{Kind, Place};
use path::{Facts, Path};
use queue::{Backlog, Engine, Lane};
pub(crate) use replay::Replayable;
pub use shape::{Extent, Fill, Pattern, Pitched, Transfer};
pub(crate) use staging::Staging;

use crate::builtin::Call;
use crate::graph::Operation;
use crate::{Device, Error, Permission, Result, Runtime, Stream};

impl Runtime {
    /// Fails if either end of `transfer` is not a valid box inside one allocation, or host memory.
    pub fn check_transfer(&self, transfer: &Transfer) -> Result<()> {
        let &Transfer { to, from, extent } = transfer;
        let check = |end| End::resolve(self, end, extent).map(drop);
        if extent.is_empty() { Ok(()) } else { [to, from].into_iter().try_for_each(check) }
    }
}

impl Fill {
    /// Fails if a stream of `device` could not do this fill.
    pub fn check(&self, device: Device) -> Result<()> {
        self.target(device).map(drop)
    }

    fn check_width(&self) -> Result<()> {
        match self.extent.width.is_multiple_of(self.pattern.size) {
            true => Ok(()),
            false => Err(Error::InvalidValue("a row is not a whole number of fill patterns")),
        }
    }

    fn target(&self, device: Device) -> Result<Option<End>> {
        self.check_width()?;
        if self.extent.is_empty() {
            return Ok(None);
        }
        let to = End::for_kernel(device, self.to, self.extent)?;
        to.open(device, Permission::ReadWrite).map(|()| Some(to))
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
        let call = self.device().builtins()?.fill(to.on_gpu, extent, pattern.repeated)?;
        let waits = self.device().runtime().settings().serialize_copies;
        // SAFETY: promised by the caller.
        self.serialized(waits, |lane| unsafe { run(lane, &call, &[to]) })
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

impl Facts {
    #[inline]
    fn new(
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
struct Copier<'a> {
    device: Device,
    lane: &'a Lane,
    blocking: bool,
}

impl<'a> Copier<'a> {
    /// # Safety
    /// The ends that it is given are as [`Stream::copy_raw`] demands. Its methods rely on that.
    #[inline]
    unsafe fn new(device: Device, lane: &'a Lane, blocking: bool) -> Self {
        Self { device, lane, blocking }
    }

    fn copy(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
        to.open(self.device, Permission::ReadWrite)?;
        from.open(self.device, Permission::Read)?;
        let extent = simplified(extent, &[to, from]);
        let facts = Facts::new(self.device, to, from, extent, self.blocking, self.lane.backlog());
        let path = path::choose(&facts);
        tracing::debug!(target: "rocdev::copy", "{:?}: copying {extent:?} by path {path:?}", self.device);
        match path {
            Path::Cpu => self.wait_for_lane().map(|()| self.by_cpu(to, from, extent)),
            Path::Bar => self.through_bar(to, from, extent),
            Path::Kernel => self.by_kernel(to, from, extent),
            Path::Engine => self.by_engine(to, from, extent),
            Path::Staged => self.through_staging(to, from, extent),
            Path::Pinned => self.by_pinning(to, from, extent),
        }
    }

    fn wait_for_lane(&self) -> Result<()> {
        self.device.wait(&self.lane.completion()?)
    }

    fn by_cpu(&self, to: &End, from: &End, extent: Extent) {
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
        let call = self.device.builtins()?.copy(to.on_gpu, from.on_gpu, extent)?;
        // SAFETY: as `new` demands.
        unsafe { run(self.lane, &call, &[to, from]) }
    }

    fn by_engine(&self, to: &End, from: &End, extent: Extent) -> Result<()> {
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
                unsafe { hsa::copy_async(target, source, extent.width, after, done.signal()) }
                    .map_err(Error::from)
            })?;
        }
        Ok(())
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
