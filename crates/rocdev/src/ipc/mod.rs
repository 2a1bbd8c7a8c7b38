//! Memory and events that several processes share.

mod event;
mod page;

use std::mem::ManuallyDrop;

pub(crate) use event::SharedEvent;

use crate::{Device, IpcHandle, Result, Runtime};

impl Runtime {
    /// A handle through which other processes reach the device memory at `address`, and the rest of
    /// its allocation. That must not be freed before they have closed it.
    pub fn export_memory(&self, address: usize) -> Result<IpcHandle> {
        self.check()?;
        let handle = self.memory().export(address)?;
        // Another process's launches would not flush what this one has written so far.
        self.context.bar_writes.flush();
        Ok(handle)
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

impl Device {
    /// Maps memory that [`Runtime::export_memory`] has named, for this device and its peers, and
    /// returns its address here. Handles of one allocation share a mapping.
    pub fn open_memory(self, handle: &IpcHandle) -> Result<usize> {
        self.runtime().check()?;
        let address = self.runtime().memory().import(self.index(), handle)?;
        // The other process has written it, unseen.
        self.runtime().context.waiter.begin_host_epoch();
        Ok(address)
    }
}
