//! The `amd_queue_t` that ROCr and the firmware share, and their protocol for scratch memory.

use std::sync::atomic::Ordering::SeqCst;

use sim_isa::{Family, Width};
use sim_machine::Gpu;

use super::Signal;
use crate::{Bus, Device, MemoryFault, Queue};

const CAPABILITIES: u64 = 40;
const READ_INDEX: u64 = 128;
const SCRATCH_RING_SIZE: u64 = 140;
const SCRATCH_DESCRIPTOR: u64 = 144;
const SCRATCH_WAVE64_LANE_BYTES: u64 = 176;
const PROPERTIES: u64 = 180;
const LAST_INDEX_WITH_SCRATCH: u64 = 184;
const INACTIVE_SIGNAL: u64 = 192;
const LATEST_SCRATCH_USE: u64 = 256;

/// Each side's part in letting ROCr take scratch memory back while the queue runs.
const FIRMWARE_RECLAIMS: u32 = 1;
const RUNTIME_RECLAIMS: u32 = 2;

const PROFILING: u32 = 0x8;
const USE_SCRATCH_ONCE: u32 = 0x10;

/// Values of the inactive signal.
const SCRATCH_WANTED: u64 = 1;
const SCRATCH_WANTED_FOR_WAVE32: u64 = 0x400;
const SCRATCH_RETURNED: u64 = 512;

/// The GPU address of an `amd_queue_t`.
#[derive(Clone, Copy)]
pub(crate) struct Control(pub u64);

/// A queue's scratch memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Scratch {
    pub descriptor: [u32; 4],
    pub wave_bytes: u32,
    /// ROCr divides the memory among the dies, or on RDNA the shader engines.
    pub shares: u32,
    pub waves_per_share: u32,
    /// Whether ROCr wants it back after one dispatch.
    pub single_use: bool,
}

/// A request that ROCr has yet to answer. The queue stalls until it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScratchRequest {
    /// Allocate enough for the packet at the read index.
    Grow(Width),
    /// Take back memory that was for a single use.
    Return,
}

impl Control {
    pub fn of(queue: &Queue) -> Self {
        Self(queue.layout().read_index.wrapping_sub(READ_INDEX))
    }

    pub fn inactive_signal(self, bus: &mut Bus<'_>) -> Result<u64, MemoryFault> {
        bus.load64(self.0 + INACTIVE_SIGNAL)
    }

    pub(super) fn is_profiling(self, bus: &mut Bus<'_>) -> Result<bool, MemoryFault> {
        Ok(bus.load32(self.0 + PROPERTIES)? & PROFILING != 0)
    }

    /// The queue's scratch memory, if it has `wave_bytes` for each wave of the packet at `index`.
    pub(super) fn scratch(
        self,
        bus: &mut Bus<'_>,
        (gpu, family): (&Gpu, Family),
        index: u64,
        wave_bytes: u64,
    ) -> Result<Option<Scratch>, MemoryFault> {
        let can_reclaim = bus.load32(self.0 + CAPABILITIES)? & RUNTIME_RECLAIMS != 0;
        if can_reclaim {
            bus.atomic32(self.0 + CAPABILITIES)?.fetch_or(FIRMWARE_RECLAIMS, SeqCst);
            if index > bus.load64(self.0 + LAST_INDEX_WITH_SCRATCH)? {
                return Ok(None);
            }
        }
        if u64::from(bus.load32(self.0 + SCRATCH_WAVE64_LANE_BYTES)?) * 64 < wave_bytes {
            return Ok(None);
        }
        if can_reclaim {
            bus.atomic64(self.0 + LATEST_SCRATCH_USE)?.store(index, SeqCst);
        }
        let ring_size = bus.load32(self.0 + SCRATCH_RING_SIZE)?;
        let (size_bits, unit, shares) = match family {
            Family::Gfx9 => (13, 1024, gpu.xccs),
            Family::Gfx11 => (15, 256, gpu.shader_engines),
            Family::Gfx12 => (18, 256, gpu.shader_engines),
        };
        Ok(Some(Scratch {
            descriptor: bus.read(self.0 + SCRATCH_DESCRIPTOR)?,
            wave_bytes: (ring_size >> 12 & ((1 << size_bits) - 1)) * unit,
            shares,
            waves_per_share: ring_size & 0xfff,
            single_use: bus.load32(self.0 + PROPERTIES)? & USE_SCRATCH_ONCE != 0,
        }))
    }

    pub(super) fn send(
        self,
        device: &Device,
        bus: &mut Bus<'_>,
        request: ScratchRequest,
    ) -> Result<(), MemoryFault> {
        let value = match request {
            ScratchRequest::Grow(Width::Wave64) => SCRATCH_WANTED,
            ScratchRequest::Grow(Width::Wave32) => SCRATCH_WANTED_FOR_WAVE32,
            ScratchRequest::Return => SCRATCH_RETURNED,
        };
        Signal(self.inactive_signal(bus)?).store(device, bus, value)
    }

    pub(super) fn has_answered(
        self,
        bus: &mut Bus<'_>,
        request: ScratchRequest,
    ) -> Result<bool, MemoryFault> {
        if Signal(self.inactive_signal(bus)?).load(bus)? != 0 {
            return Ok(false);
        }
        // When it takes memory back, ROCr clears the property after the signal.
        let single_use = bus.load32(self.0 + PROPERTIES)? & USE_SCRATCH_ONCE != 0;
        Ok(request != ScratchRequest::Return || !single_use)
    }
}
