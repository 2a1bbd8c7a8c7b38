//! Everything outside a compute unit, as running code meets it.

use crate::{Checker, GlobalWaveSync};

/// A range of GPU addresses that is contiguous in host memory.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    /// The first GPU address.
    pub start: u64,
    /// The length in bytes.
    pub len: u64,
    /// Where `start` lies in this process.
    pub host: *mut u8,
    /// Whether the GPU may write to it.
    pub writable: bool,
    /// Whether it is coherent without a fence.
    pub fine_grained: bool,
}

// SAFETY: a mapping only describes memory; `Device` promises its validity on any thread.
unsafe impl Send for Mapping {}

/// The GPU around a [`Core`](crate::Core).
///
/// # Safety
/// The host memory of each [`Mapping`] must be valid for reads, and for writes if it is writable,
/// whenever the core that asked runs, until its
/// [`invalidate_translations`](crate::Core::invalidate_translations) is called.
pub unsafe trait Device {
    /// The mapping that holds `address`, the larger the better.
    fn translate(&mut self, address: u64) -> Option<Mapping>;

    /// The shader clock (`s_memtime`).
    fn shader_clock(&mut self) -> u64;

    /// The constant-rate clock (`s_memrealtime`).
    fn real_time_clock(&mut self) -> u64;

    /// A wave interrupts the host (`s_sendmsg`); `payload` is its M0, an event id.
    fn interrupt(&mut self, payload: u32);

    /// The queue's global wave sync unit. Without one, its instructions are illegal.
    fn global_wave_sync(&self) -> Option<&GlobalWaveSync> {
        None
    }

    /// If present, it performs every data access in place of [`translate`](Self::translate), which
    /// then only serves instruction fetch, and LDS overruns become faults.
    fn checker(&mut self) -> Option<&mut dyn Checker> {
        None
    }
}
