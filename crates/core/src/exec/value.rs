//! Writing and waiting for a word of memory.

use queue::Room;
use signal::Held;

use super::Runner;
use crate::error::Result;
use crate::op::{Condition, End, Extent, Word};

impl Runner {
    /// # Safety
    /// The word stays allocated until it has been written, and no Rust reference to it exists.
    pub(super) unsafe fn write_value(&self, word: &End, value: Word) -> Result<()> {
        let (value, size) = value.parts();
        word.ready_for_kernel(self.device, Extent::linear(size))?;
        let call = self.device.builtins()?.write_value(word.on_gpu.address, value, size);
        Ok(self.strand.submit(Room::MARKER + call.room() + Room::MARKER, |writer| {
            writer.mark()?;
            // SAFETY: promised by the caller.
            unsafe { call.write(writer)? };
            word.held().into_iter().for_each(|held| writer.hold(held));
            // For a word in coarse-grained memory, the store is in a cache until this.
            writer.mark().map(drop)
        })?)
    }

    /// # Safety
    /// The word stays allocated until the wait has ended.
    pub(super) unsafe fn wait_value(
        &self,
        word: &End,
        condition: Condition,
        value: Word,
        mask: u64,
    ) -> Result<()> {
        let (value, size) = value.parts();
        word.ready_for_kernel(self.device, Extent::linear(size))?;
        let (builtins, mask) = (self.device.builtins()?, mask & u64::MAX >> (64 - 8 * size));
        let call = builtins.wait_value(word.on_gpu.address, value, size, mask, condition as u64);
        Ok(self.strand.submit(Room::MARKER + call.room(), |writer| {
            writer.shield_other_strands()?;
            // SAFETY: promised by the caller.
            unsafe { call.write(writer)? };
            word.held().into_iter().for_each(|held| writer.hold(held));
            writer.acquire_next();
            Ok(())
        })?)
    }

    /// Stores `value` in a page that other processes watch, once earlier work is visible to them.
    ///
    /// # Safety
    /// GPUs can write the eight bytes at `slot` for as long as `page` lives.
    pub(super) unsafe fn tell_other_processes(
        &self,
        slot: usize,
        value: u64,
        page: Held,
    ) -> Result<()> {
        let call = self.device.builtins()?.write_value(slot, value, size_of::<u64>());
        Ok(self.strand.submit(Room::MARKER + call.room(), |writer| {
            writer.mark()?;
            // SAFETY: promised by the caller.
            unsafe { call.write(writer)? };
            writer.hold(page);
            // From here on another process may rewrite what this one's kernels have cached.
            writer.acquire_next();
            Ok(())
        })?)
    }
}
