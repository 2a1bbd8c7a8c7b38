//! Memory and events that several processes share.

mod event;
mod page;
mod presence;
mod segment;

use std::mem::ManuallyDrop;

pub(crate) use event::{ForeignRecord, SharedEvent};

use crate::{Device, IpcHandle, Result, Runtime};

impl Runtime {
    /// A handle through which other processes reach the allocation of device memory that holds
    /// `address`. That must not be freed before they have closed it.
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
    /// returns the address here of the allocation's first byte, whichever of its addresses was
    /// exported. Handles of one allocation share a mapping.
    ///
    /// # Safety
    /// `handle` came from [`Runtime::export_memory`], in this process or another. Bytes that were
    /// damaged on the way are refused, but the driver would trust ones that were made up.
    ///
    /// ```compile_fail,E0133
    /// let gpu = rocdev::Runtime::get()?.device(0)?;
    /// gpu.open_memory(&rocdev::IpcHandle([0; 64]))?;
    /// # Ok::<(), rocdev::Error>(())
    /// ```
    pub unsafe fn open_memory(self, handle: &IpcHandle) -> Result<usize> {
        self.runtime().check()?;
        // SAFETY: promised by the caller.
        let address = unsafe { self.runtime().memory().import(self.index(), handle)? };
        // The other process has written it, unseen.
        self.runtime().context.waiter.begin_host_epoch();
        Ok(address)
    }
}
