//! Making the CPU's writes to VRAM arrive.
//!
//! Stores through a large BAR are write-combined and then pass the GPU's host data path (HDP), so
//! they can still be on their way when a doorbell rings.

use hsa::{HdpRegisters, fence};

/// What makes earlier CPU stores to one GPU's memory visible to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarFlush {
    /// The CPU's link is coherent, so a fence is enough.
    Fence,
    /// Rewrite the last byte and read it back.
    ReadBack,
    /// Write the HDP flush register and read it back.
    Register(HdpRegisters),
}

impl BarFlush {
    /// Returns once `written`, whose last byte is `last`, and all before it have arrived.
    #[inline]
    pub fn run(self, written: &mut [u8], last: u8) {
        fence::stores();
        match (self, written.last_mut()) {
            (Self::Register(registers), _) => registers.flush(),
            (Self::ReadBack, Some(byte)) => {
                let byte = &raw mut *byte;
                // SAFETY: the pointer comes from an exclusive reference.
                unsafe {
                    byte.write_volatile(last);
                    fence::stores_and_loads();
                    byte.read_volatile();
                }
            }
            _ => {}
        }
    }
}
