//! A dispatch's arguments, which may not change once the GPU has a right to read them.

use std::ops::Range;

use sim_gpu::{Bus, Packet, PacketKind};
use sim_isa::KernelDescriptor;

use super::first_difference;

/// Bounds what a damaged descriptor can ask for.
const MAX_BYTES: u32 = 1 << 20;

pub(super) struct Arguments {
    /// Empty for a packet that is no dispatch.
    pub range: Range<u64>,
    /// What they were when they became the GPU's; empty until then.
    settled: Vec<u8>,
}

impl Arguments {
    /// `spare` is an earlier packet's, whose storage is used again.
    pub fn of(bus: &mut Bus<'_>, packet: &Packet, spare: Option<Self>) -> Self {
        let (object, start) = (packet.kernel_object(), packet.kernarg_address());
        let descriptor = (packet.kind() == PacketKind::Dispatch).then(|| bus.read(object).ok());
        let size =
            descriptor.flatten().map_or(0, |it| KernelDescriptor::parse(object, &it).kernarg_size);
        let mut settled = spare.map(|spare| spare.settled).unwrap_or_default();
        settled.clear();
        Self { range: start..start.saturating_add(size.min(MAX_BYTES).into()), settled }
    }

    pub fn is_settled(&self) -> bool {
        self.range.is_empty() || !self.settled.is_empty()
    }

    pub fn settle(&mut self, bus: &mut Bus<'_>) {
        self.settled.resize((self.range.end - self.range.start) as usize, 0);
        if bus.read_bytes(self.range.start, &mut self.settled).is_err() {
            self.settled.clear();
        }
    }

    /// The offset of the first byte that has changed since they settled.
    pub fn first_change(&self, bus: &mut Bus<'_>) -> Option<usize> {
        let mut buffer = [0; 512];
        let mut parts = (0..).step_by(buffer.len()).zip(self.settled.chunks(buffer.len()));
        parts.find_map(|(offset, before)| {
            let now = &mut buffer[..before.len()];
            bus.read_bytes(self.range.start + offset as u64, now).ok()?;
            Some(offset + first_difference(before, now)?)
        })
    }
}
