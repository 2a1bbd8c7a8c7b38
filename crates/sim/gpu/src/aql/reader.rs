//! Which packets of a ring the doorbell has announced, and reading them.

use super::packet::{INVALID, Packet};
use crate::queue::NOT_RUNG;
use crate::{Bus, MemoryFault, Queue};

pub(super) struct Reader {
    /// The doorbell's value when it was last looked at.
    doorbell: u64,
    /// Packets below this index have been announced by the doorbell.
    announced: u64,
}

impl Reader {
    pub fn new() -> Self {
        Self { doorbell: NOT_RUNG, announced: 0 }
    }

    /// Whether the packet at `index` may have been announced.
    pub fn expects(&self, queue: &Queue, index: u64) -> bool {
        index < self.announced || queue.doorbell() != self.doorbell
    }

    /// The packet at `index`, if it has been announced and published. Those from `oldest` on have
    /// not completed.
    pub fn fetch(
        &mut self,
        bus: &mut Bus<'_>,
        queue: &Queue,
        oldest: u64,
        index: u64,
    ) -> Result<Option<Packet>, MemoryFault> {
        if index >= self.announced {
            self.answer_doorbell(bus, queue, oldest)?;
        }
        if index >= self.announced || !is_published(bus, queue, oldest, index)? {
            return Ok(None);
        }
        let slot = queue.layout().slot_address(index);
        let packet = Packet(bus.read(slot)?);
        // The host has these lines, and completing the packet needs them.
        bus.prefetch(packet.completion_signal(), false);
        bus.prefetch(slot, true);
        bus.prefetch(queue.layout().read_index, true);
        Ok(Some(packet))
    }

    /// A producer's smaller value can overwrite another's between two polls, so a doorbell also
    /// announces the packets that are already published behind the one it names. The write index
    /// would tell the same, but reading it would cost every producer a cache miss.
    fn answer_doorbell(
        &mut self,
        bus: &mut Bus<'_>,
        queue: &Queue,
        oldest: u64,
    ) -> Result<(), MemoryFault> {
        let doorbell = queue.doorbell();
        if doorbell != self.doorbell {
            self.doorbell = doorbell;
            self.announced = self.announced.max(doorbell.saturating_add(1));
            while is_published(bus, queue, oldest, self.announced)? {
                self.announced += 1;
            }
        }
        Ok(())
    }
}

fn is_published(
    bus: &mut Bus<'_>,
    queue: &Queue,
    oldest: u64,
    index: u64,
) -> Result<bool, MemoryFault> {
    // Further ahead, the slot still holds a packet of the lap before.
    let slots = queue.layout().ring_bytes / Packet::BYTES;
    Ok(index - oldest < slots && bus.load32(queue.layout().slot_address(index))? & 0xff != INVALID)
}
