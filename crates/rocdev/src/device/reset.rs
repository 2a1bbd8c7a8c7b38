//! Putting a device back as it was when the process started.

use std::sync::atomic::Ordering::Relaxed;

use memory::{Kind, MemoryObject};

use super::{DEFAULT_STACK_BYTES, heap};
use crate::{Device, Result, WaitPolicy};

impl Device {
    /// Waits for its work, forgets every allocation and registration made for it, and restores its
    /// limits and peers. Typed buffers, streams and modules stay usable until they are dropped.
    pub fn reset(self) -> Result<()> {
        self.reset_except(|_| false)
    }

    /// Like [`Self::reset`], leaving in the map the objects that are `kept`.
    pub fn reset_except(self, kept: impl Fn(&MemoryObject) -> bool) -> Result<()> {
        self.runtime
            .devices()
            .try_for_each(|device| device.synchronize().map(|()| device.release_finished()))?;
        self.runtime.finish_releases()?;
        let memory = self.runtime.memory();
        self.reset_pools();
        self.reset_graph_memory();
        memory.close_imports(self.index());
        for object in memory
            .objects(|it| it.device() == self.index() && it.kind() != Kind::Variable && !kept(it))
        {
            memory.remove(&object);
        }
        for peer in self.runtime.devices() {
            self.disable_peer_access(peer);
            peer.disable_peer_access(self);
        }
        *self.state.heap.lock() = heap::Heap::new(self.runtime.settings().heap_bytes);
        self.state.staging.clear();
        self.state.stack_bytes.store(DEFAULT_STACK_BYTES, Relaxed);
        self.set_wait_policy(WaitPolicy::Brief);
        Ok(())
    }
}
