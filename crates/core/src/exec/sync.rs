//! Calls that wait for whole devices.
//!
//! A launch records nothing about the memory that it touches, so a free by address has to wait for
//! all the work that could be using it.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use memory::{Kind, MemoryObject, PhysicalMemory, Removed};
use queue::{Completions, Point};
use signal::Held;

use super::free::{GRAPH_MEMORY, POOL_MEMORY};
use crate::alloc::{Freed, settle, take_back};
use crate::device::{Device, Runtime};
use crate::error::{Error, Result};
use crate::reactor::Underway;
use crate::reactor::workers::RUNNING_FOR;

/// A freed allocation of this size, which goes back to its pool when this is dropped.
struct Returning(&'static Runtime, Arc<MemoryObject>, usize);

impl Drop for Returning {
    fn drop(&mut self) {
        let Self(runtime, object, size) = self;
        runtime.memory().announce_loan(object.address(), 0, POOL_MEMORY);
        take_back(object.clone(), *size, Freed::default());
    }
}

impl Device {
    /// Waits for all work submitted so far to any of its streams.
    #[inline]
    pub fn synchronize(self) -> Result<()> {
        let work = self.outstanding()?;
        if !work.is_empty() && RUNNING_FOR.get().is_some_and(|(index, _)| index == self.index()) {
            return Err(Error::WouldDeadlock);
        }
        self.wait(&work)?;
        queue::announce_device_done(self.index());
        settle();
        Ok(())
    }

    /// Waits until all of `points` have been reached, which may be of any device.
    pub fn wait_for_points<'a>(self, points: impl IntoIterator<Item = &'a Point>) -> Result<()> {
        let mut lines = Vec::new();
        self.wait(
            &self
                .runtime()
                .work_before(points.into_iter().inspect(|point| lines.extend(point.line())))?,
        )?;
        lines.iter().for_each(|line| line.announce_done());
        Ok(())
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
                self.devices().try_for_each(Device::synchronize)?;
                self.memory().announce_loan(of_graph.address(), 0, GRAPH_MEMORY);
                return Ok(of_graph.free(None).map(|()| address - of_graph.address())?);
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
        let object = ManuallyDrop::into_inner(object);
        if object.lender().is_some() {
            self.memory().announce_loan(object.address(), 0, POOL_MEMORY);
            take_back(object, removed.size, Freed::default());
            settle();
        }
        Ok(removed.offset)
    }

    /// If a pool has lent the allocation that holds `address`, frees it without the host waiting, and
    /// returns true. The pool has it back once all work submitted so far has finished.
    #[inline]
    pub fn free_into_pool(&'static self, address: usize) -> Result<bool> {
        self.check()?;
        if self.memory().inspect(address, |object, _| object.lender().is_some()) != Some(true) {
            return Ok(false);
        }
        let Removed { object, size, .. } =
            self.memory().remove_containing(address, &[Kind::Device])?;
        let owner = self.device(object.device())?;
        let users = self.devices().filter(|it| *it == owner || self.memory().is_shared(&object));
        let (work, underway) = (Self::outstanding_on(users), Underway::of(owner, &object));
        self.release_after(work, (Returning(self, object, size), underway));
        settle();
        Ok(true)
    }

    /// Unpins the registered range that holds `address`. Waits only for work that may use it:
    /// copies that name it, and kernels launched since it was registered.
    pub fn unregister(&'static self, address: usize) -> Result<()> {
        self.check()?;
        let object: Arc<MemoryObject> =
            self.memory().remove_containing(address, &[Kind::Registered])?.object;
        let (held, mut users) = (object.clone() as Held, Completions::new());
        for device in self.devices() {
            device.queues().try_for_each(|queue| {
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

    /// Unmaps a range of whole, adjacent mappings, once all work submitted so far that could use
    /// them has finished. Returns what was mapped there.
    pub fn unmap(&'static self, address: usize, size: usize) -> Result<Vec<PhysicalMemory>> {
        self.check()?;
        self.memory().unmap(address, size, |users| {
            users.iter().try_for_each(|&user| self.device(user)?.synchronize())
        })
    }

    /// Undoes one [`Device::open_memory`]. The last unmaps the allocation, once all work submitted
    /// so far has finished.
    pub fn close_memory(&'static self, address: usize) -> Result<()> {
        self.check()?;
        // After a failed wait the GPU may still be using the memory, which is therefore leaked.
        let closed = ManuallyDrop::new(self.memory().close_import(address)?);
        if closed.is_some() {
            self.devices().try_for_each(Device::synchronize)?;
        }
        drop(ManuallyDrop::into_inner(closed));
        Ok(())
    }
}
