//! Making the CPU's writes to VRAM arrive.
//!
//! Stores through a large BAR are write-combined and then pass the GPU's host data path (HDP), so
//! they can still be on their way when a doorbell rings.

use std::sync::atomic::{AtomicBool, Ordering};

use hsa::{HdpRegisters, LinkType, fence};
use parking_lot::Mutex;
use properties::{Architecture, Gpu};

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
    /// The flush for kernel arguments in VRAM, or `None` if they must stay in host memory.
    pub fn for_kernargs(gpu: &Gpu, prefer_register: bool) -> Option<Self> {
        Self::for_gpu(gpu, gpu.hdp.filter(|_| prefer_register))
    }

    /// A flush that can be put off, since it needs no address. `None` if there is none.
    pub fn deferrable(gpu: &Gpu) -> Option<Self> {
        Self::for_gpu(gpu, gpu.hdp).filter(|flush| *flush != Self::ReadBack)
    }

    fn for_gpu(gpu: &Gpu, registers: Option<HdpRegisters>) -> Option<Self> {
        let xgmi = gpu.host_route.link().is_some_and(|link| link.link_type == LinkType::Xgmi);
        let flush = Self::choose(gpu.properties.architecture, xgmi, registers);
        flush.filter(|_| gpu.properties.large_bar)
    }

    fn choose(chip: Architecture, xgmi: bool, registers: Option<HdpRegisters>) -> Option<Self> {
        match registers {
            _ if xgmi => Some(Self::Fence),
            Some(registers) if chip.flushes_by_register() => Some(Self::Register(registers)),
            _ => chip.flushes_on_read_back().then_some(Self::ReadBack),
        }
    }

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

/// The GPUs whose memory the CPU has written since their last flush. Several small writes and the
/// launch that follows them then cost one round trip over the bus.
#[derive(Debug, Default)]
pub struct BarWrites {
    any: AtomicBool,
    owed: Mutex<Vec<BarFlush>>,
}

impl BarWrites {
    /// Notes that the calling thread has written to a GPU whose [`BarFlush::deferrable`] this is.
    pub fn record(&self, flush: BarFlush) {
        // Another thread may do the flush, and cannot drain this core's write-combining buffers.
        fence::stores();
        let mut owed = self.owed.lock();
        if !owed.contains(&flush) {
            owed.push(flush);
        }
        self.any.store(true, Ordering::Release);
    }

    /// Makes every recorded write arrive. Call it before starting anything that may read one.
    #[inline]
    pub fn flush(&self) {
        if self.any.load(Ordering::Acquire) {
            let mut owed = self.owed.lock();
            owed.drain(..).for_each(|flush| flush.run(&mut [], 0));
            self.any.store(false, Ordering::Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_without_a_known_flush_gets_none() {
        let flush = |name, xgmi| BarFlush::choose(Architecture::parse(name).unwrap(), xgmi, None);
        assert_eq!(flush("gfx90a", true), Some(BarFlush::Fence));
        assert_eq!(flush("gfx90a", false), Some(BarFlush::ReadBack));
        assert_eq!(flush("gfx942", false), Some(BarFlush::ReadBack));
        assert_eq!(flush("gfx1100", false), None);
    }
}
