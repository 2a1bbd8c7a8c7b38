//! SDMA queues: the copy engines. Packets run strictly in order.

mod packet;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Release, SeqCst};

use sim_machine::Counter;

use sim_isa::Family;

use self::packet::MAX_WORDS;
pub use self::packet::{SdmaPacket, Surface};
use crate::backoff::Progress;
use crate::compute::Session;
use crate::delay::Pause;
use crate::fault::{QueueError, Stop};
use crate::processor::Ring;
use crate::queue::NOT_RUNG;
use crate::{Bus, Device, MemoryFault, Phase, Queue, clock};

/// The bytes that one step moves, which takes about as long as a slice of waves.
const STEP_BYTES: u64 = 1 << 20;
/// What a packet, or a row of a copy, costs in those bytes.
const OVERHEAD_BYTES: u64 = 256;

pub(crate) struct SdmaRing {
    queue: Arc<Queue>,
    family: Family,
    /// The byte position of the current packet. Like the doorbell's, it does not wrap.
    position: u64,
    /// The bytes that the current packet has copied in earlier steps.
    copied: u64,
    /// The position up to which observers have been told of announced packets.
    shown: u64,
    /// The delay before the current packet, once it has been asked for.
    pause: Option<Pause>,
}

impl Ring for SdmaRing {
    fn has_work(&self) -> bool {
        self.announced() > self.position
    }

    fn step(&mut self, session: &mut Session<'_>) -> Result<Progress, Stop> {
        let (start, announced) = (self.position, self.announced());
        // The host has just written these lines; fetch them side by side.
        for position in (start & !63..announced).step_by(64).take(4) {
            session.bus.prefetch(self.address_of(position), false);
        }
        if session.device.is_polled {
            self.show(session, announced)?;
        }
        let (mut budget, mut progress) = (STEP_BYTES, Progress::Idle);
        while self.position < announced && budget > 0 {
            let (packet, words) = self.fetch(&mut session.bus, self.position)?;
            if let Some(pausing) = self.pace(session.device, &packet) {
                progress = pausing;
                break;
            }
            let is_finished = self.execute(session, &packet, &mut budget)?;
            session.bus.confirm()?;
            if !is_finished {
                break;
            }
            budget = budget.saturating_sub(OVERHEAD_BYTES);
            self.position += 4 * words;
            self.pause = None;
        }
        if self.position != start {
            session.bus.atomic64(self.queue.layout().read_index)?.store(self.position, Release);
        }
        Ok(if budget < STEP_BYTES { Progress::Busy } else { progress })
    }
}

impl SdmaRing {
    pub fn new(queue: Arc<Queue>, family: Family) -> Self {
        Self { queue, family, position: 0, copied: 0, shown: 0, pause: None }
    }

    fn announced(&self) -> u64 {
        Some(self.queue.doorbell()).filter(|&position| position != NOT_RUNG).unwrap_or(0)
    }

    fn address_of(&self, position: u64) -> u64 {
        let layout = self.queue.layout();
        layout.ring + (position & (layout.ring_bytes - 1))
    }

    fn show(&mut self, session: &mut Session<'_>, announced: u64) -> Result<(), Stop> {
        while self.shown < announced {
            let (packet, words) = self.fetch(&mut session.bus, self.shown)?;
            for observer in session.device.observers {
                observer.sdma_announced(&mut session.bus, &self.queue, &packet);
            }
            self.shown += 4 * words;
        }
        Ok(())
    }

    /// Lets a round of the current packet's delay pass, if any of it is left.
    #[inline]
    fn pace(&mut self, device: &Device, packet: &SdmaPacket) -> Option<Progress> {
        let phase = match packet {
            SdmaPacket::Copy { .. } | SdmaPacket::Fill { .. } => Phase::Work,
            SdmaPacket::AtomicAdd { .. } => Phase::Completion,
            _ => return None,
        };
        let ask = || Pause::new(device.observers, &self.queue, self.position, phase);
        let pause = self.pause.get_or_insert_with(ask);
        (!pause.is_over()).then(|| pause.tick())
    }

    fn fetch(&self, bus: &mut Bus<'_>, position: u64) -> Result<(SdmaPacket, u64), Stop> {
        let address = |word: u64| self.address_of(position + 4 * word);
        let header = bus.load32(address(0))?;
        let unknown = || QueueError::Packet.because(format!("unknown SDMA packet {header:#010x}"));
        let mut words = [header; MAX_WORDS];
        for (index, word) in
            (1..SdmaPacket::words(header, self.family).ok_or_else(unknown)?).zip(&mut words[1..])
        {
            *word = bus.load32(address(index))?;
        }
        SdmaPacket::decode(&words, self.family).ok_or_else(unknown)
    }

    /// Returns whether the packet is finished.
    fn execute(
        &mut self,
        session: &mut Session<'_>,
        packet: &SdmaPacket,
        budget: &mut u64,
    ) -> Result<bool, MemoryFault> {
        let (device, bus) = (session.device, &mut session.bus);
        if let SdmaPacket::Poll { address, value, mask } = *packet
            && bus.load32(address)? & mask != value
        {
            return Ok(false);
        }
        if self.copied == 0 && *packet != SdmaPacket::Nop {
            device.counters.add(Counter::SdmaPackets, 1);
            device.observers.iter().for_each(|each| each.sdma_started(bus, &self.queue, packet));
        }
        match *packet {
            SdmaPacket::Nop | SdmaPacket::Poll { .. } | SdmaPacket::HdpFlush => {}
            SdmaPacket::Copy { source, target, extent } => {
                if !self.copy(bus, source, target, extent, budget)? {
                    return Ok(false);
                }
                device.counters.add(Counter::SdmaBytes, extent.iter().product());
            }
            SdmaPacket::Fill { target, value, words } => {
                bus.fill(target, value, words)?;
                device.counters.add(Counter::SdmaBytes, 4 * words);
                *budget = budget.saturating_sub(4 * words);
            }
            SdmaPacket::Fence { address, value } => bus.atomic32(address)?.store(value, Release),
            SdmaPacket::Trap { event } => device.host.interrupt(event),
            SdmaPacket::AtomicAdd { address, addend } => {
                bus.atomic64(address)?.fetch_add(addend, SeqCst);
            }
            SdmaPacket::Timestamp { address } => {
                bus.atomic64(address)?.store(clock::ticks(), Release);
            }
        }
        Ok(true)
    }

    /// Goes on with a copy while the budget lasts. Returns whether it is finished.
    fn copy(
        &mut self,
        bus: &mut Bus<'_>,
        source: Surface,
        target: Surface,
        [width, rows, slices]: [u64; 3],
        budget: &mut u64,
    ) -> Result<bool, MemoryFault> {
        while self.copied < width * rows * slices {
            if *budget == 0 {
                return Ok(false);
            }
            let (line, column) = (self.copied / width, self.copied % width);
            let at = |side: Surface| side.row(line % rows, line / rows).wrapping_add(column);
            let len = (width - column).min(*budget);
            bus.copy(at(target), at(source), len)?;
            self.copied += len;
            *budget = budget.saturating_sub(len + OVERHEAD_BYTES);
        }
        self.copied = 0;
        Ok(true)
    }
}
