//! Letting go of what a GPU may still be using.
//!
//! A launch records nothing about the memory that it touches, so the cost falls here: a free by
//! address waits for the work so far, and anything that is dropped waits for it on another thread.

use std::mem::ManuallyDrop;
use std::sync::{Arc, mpsc};

use memory::{Kind, MemoryObject};
use queue::{Completions, Point};
use signal::Held;

use crate::{Device, Error, Result, Runtime, WaitPolicy, pool};

/// An object that stays in the memory object map until this is dropped, so that a fault report
/// still finds memory which is in use.
#[derive(Debug)]
pub(crate) struct Listed(pub Device, pub Arc<MemoryObject>);

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.runtime().memory().remove(&self.1);
    }
}

impl Runtime {
    /// Frees the whole allocation that holds `address`, if it is of one of `kinds`, once all work
    /// submitted so far that could use it has finished. Returns the offset of `address` in it.
    #[inline]
    pub fn free(&'static self, address: usize, kinds: &[Kind]) -> Result<usize> {
        self.check()?;
        let removed = match self.memory().remove_containing(address, kinds) {
            Ok(removed) => removed,
            Err(error) => {
                let of_graph = self.freeable_instead(address, kinds, error)?;
                return of_graph.free().map(|()| address - of_graph.address());
            }
        };
        let object = ManuallyDrop::new(removed.object);
        let owner = self.device(object.device())?;
        // After a failed wait the GPU may still be using the memory, which is therefore leaked.
        if object.kind() == Kind::Device && !self.memory().is_shared(&object) {
            owner.synchronize()?;
        } else {
            self.devices().try_for_each(Device::synchronize)?;
        }
        pool::take_back(self, ManuallyDrop::into_inner(object), removed.size);
        Ok(removed.offset)
    }

    /// Unpins the registered range that holds `address`. Waits only for work that may use it:
    /// copies that name it, and kernels launched since it was registered.
    pub fn unregister(&'static self, address: usize) -> Result<()> {
        self.check()?;
        let object: Arc<MemoryObject> =
            self.memory().remove_containing(address, &[Kind::Registered])?.object;
        let (held, mut users) = (object.clone() as Held, Completions::new());
        for device in self.devices() {
            let queues = &device.state().queues;
            queues.try_for_each(|queue| {
                queue.collect_users(&held, object.registration(), &mut users)
            })?;
        }
        self.device(object.device())?.wait(&users)?;
        drop(held);
        if Arc::strong_count(&object) > 1 {
            self.devices().for_each(Device::release_finished);
        }
        Ok(())
    }

    /// Drops `resource` once the work submitted to `devices` so far has finished: at once, or else
    /// on another thread. After a fault it is leaked.
    pub fn release_after_work_of(
        &'static self,
        devices: impl IntoIterator<Item = Device>,
        resource: impl Send + 'static,
    ) {
        let work = devices.into_iter().try_fold(Completions::new(), |mut all, device| {
            all.extend(device.outstanding()?);
            Ok(all)
        });
        self.release_after(work, resource);
    }

    /// Drops `resource` once `work` is complete, without waiting. If that can never be known, the
    /// resource is leaked.
    pub(crate) fn release_after(
        &'static self,
        work: Result<Completions>,
        resource: impl Send + 'static,
    ) {
        let resource = ManuallyDrop::new(resource);
        let Ok(work) = work else { return };
        let finished = self.context.waiter.poll(&work) == Ok(true);
        let release = move || {
            if self.context.waiter.wait(&work, WaitPolicy::Blocking).is_ok() {
                drop(ManuallyDrop::into_inner(resource));
            }
        };
        if finished { release() } else { drop(self.deferred_releases.push(release)) }
    }

    /// Like [`Self::release_after`], for the work before `point`.
    pub(crate) fn release_at(&'static self, point: &Point, resource: impl Send + 'static) {
        let work = point.completion().map(Completions::from_iter);
        self.release_after(work.map_err(Error::from), resource);
    }

    /// Waits until everything passed to [`Self::release_after`] so far has been dropped.
    pub(crate) fn finish_releases(&self) -> Result<()> {
        let (done, finished) = mpsc::channel::<()>();
        self.deferred_releases.push(move || drop(done))?;
        let _ = finished.recv();
        self.check()
    }
}
