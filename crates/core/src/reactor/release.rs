//! Letting go of what a GPU may still be using, without waiting.
//!
//! A launch records nothing about the memory that it touches, so the cost falls here: whatever is
//! dropped outlives the work submitted by then. After a fault that cannot be known, and it is leaked.

use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memory::{MemoryObject, Place};
use queue::{Completions, Point};

use crate::device::{Device, PerDevice, Runtime};
use crate::error::Result;

static UNDERWAY: PerDevice<AtomicU64> = PerDevice::new();

/// Memory of one device that is on its way back, until this is dropped. An allocation that finds no
/// room waits for it. Put it after the memory in a tuple, so that it is dropped later.
pub(crate) struct Underway(Device, u64);

impl Underway {
    pub fn new(device: Device, bytes: usize) -> Self {
        UNDERWAY.of(device).fetch_add(bytes as u64, Relaxed);
        Self(device, bytes as u64)
    }

    /// What freeing `object` will give back to `device`.
    pub fn of(device: Device, object: &MemoryObject) -> Self {
        let is_its_own = object.place() == Place::Device(device.index());
        Self::new(device, if is_its_own { object.size() } else { 0 })
    }

    /// The bytes of all of them.
    pub fn bytes(device: Device) -> u64 {
        UNDERWAY.of(device).load(Acquire)
    }
}

impl Drop for Underway {
    fn drop(&mut self) {
        UNDERWAY.of(self.0).fetch_sub(self.1, Release);
    }
}

impl Runtime {
    /// Drops `resource` once the work submitted to `devices` so far has finished: at once, or else
    /// on the reactor, so its drop must not wait. It may hold any amount of those devices' memory.
    pub fn release_after_work_of(
        &'static self,
        devices: impl IntoIterator<Item = Device>,
        resource: impl Send + 'static,
    ) {
        let devices = Vec::from_iter(devices);
        let any_amount =
            |&device: &Device| Underway::new(device, device.properties().memory_bytes as usize);
        let underway = Vec::from_iter(devices.iter().map(any_amount));
        self.release_after(Self::outstanding_on(devices), (resource, underway));
    }

    /// What completes when all work submitted to `devices` so far has.
    pub(crate) fn outstanding_on(devices: impl IntoIterator<Item = Device>) -> Result<Completions> {
        devices.into_iter().try_fold(Completions::new(), |mut all, device| {
            all.extend(device.outstanding()?);
            Ok(all)
        })
    }

    /// What completes when all of `points` have been reached.
    pub(crate) fn work_before<'a>(
        &self,
        points: impl IntoIterator<Item = &'a Point>,
    ) -> Result<Completions> {
        self.check()?;
        points
            .into_iter()
            .filter_map(|point| point.completion().transpose())
            .map(|it| Ok(it?))
            .collect()
    }

    /// Drops `resource` once `work` is complete.
    pub(crate) fn release_after(
        &'static self,
        work: Result<Completions>,
        resource: impl Send + 'static,
    ) {
        let resource = ManuallyDrop::new(resource);
        let Ok(work) = work else { return };
        let release = move || drop(ManuallyDrop::into_inner(resource));
        if self.context.waiter.poll(&work) == Ok(true) {
            return release();
        }
        let _ = self.after(work, |outcome| outcome.map_or((), |()| release()));
    }
}
