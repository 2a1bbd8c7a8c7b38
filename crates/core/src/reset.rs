//! Putting a device back as it was when the process started.

use memory::{Kind, MemoryObject};

use crate::device::Device;
use crate::error::Result;
use crate::exec::clear_staging;

impl Device {
    /// Waits for its work, forgets every allocation and registration made for it, and restores its
    /// limits and peers. Typed buffers, streams and modules stay usable until they are dropped.
    pub fn reset(self) -> Result<()> {
        self.reset_except(|_| false)
    }

    /// Like [`Self::reset`], leaving in the map the objects that are `kept`.
    pub fn reset_except(self, kept: impl Fn(&MemoryObject) -> bool) -> Result<()> {
        self.runtime()
            .devices()
            .try_for_each(|device| device.synchronize().map(|()| device.release_finished()))?;
        self.runtime().let_reactor_catch_up()?;
        let memory = self.runtime().memory();
        self.reset_hoards();
        memory.close_imports(self.index());
        for object in memory
            .objects(|it| it.device() == self.index() && it.kind() != Kind::Variable && !kept(it))
        {
            memory.remove(&object);
        }
        for peer in self.runtime().devices() {
            self.disable_peer_access(peer);
            peer.disable_peer_access(self);
        }
        self.reset_heap();
        clear_staging(self);
        self.reset_limits();
        Ok(())
    }
}
