//! HSA signals (`amd_signal_t`), from the device's side.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use crate::{Bus, Device, MemoryFault};

const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

/// A signal's handle, which is its GPU address.
#[derive(Clone, Copy)]
pub(crate) struct Signal(pub u64);

impl Signal {
    fn field(self, offset: u64) -> u64 {
        self.0.wrapping_add(offset)
    }

    pub fn load(self, bus: &mut Bus<'_>) -> Result<u64, MemoryFault> {
        bus.load64(self.field(VALUE))
    }

    pub fn stamp(self, bus: &mut Bus<'_>, start: u64, end: u64) -> Result<(), MemoryFault> {
        bus.atomic64(self.field(START_TIME))?.store(start, Relaxed);
        bus.atomic64(self.field(END_TIME))?.store(end, Relaxed);
        Ok(())
    }

    pub fn decrement(self, device: &Device, bus: &mut Bus<'_>) -> Result<(), MemoryFault> {
        self.update(device, bus, |word| _ = word.fetch_sub(1, SeqCst))
    }

    pub fn store(self, device: &Device, bus: &mut Bus<'_>, value: u64) -> Result<(), MemoryFault> {
        self.update(device, bus, |word| word.store(value, SeqCst))
    }

    fn update(
        self,
        device: &Device,
        bus: &mut Bus<'_>,
        change: impl FnOnce(&AtomicU64),
    ) -> Result<(), MemoryFault> {
        // The host may reuse the signal as soon as its value changes, so read the rest first.
        let mailbox = bus.load64(self.field(MAILBOX))?;
        let event = bus.load32(self.field(EVENT))?;
        change(bus.atomic64(self.field(VALUE))?);
        if mailbox != 0 {
            bus.atomic64(mailbox)?.store(event.into(), Release);
            device.host.interrupt(event);
        }
        Ok(())
    }
}
