//! Follows each AQL packet from its publication to its completion, and applies its fences.
//!
//! Once its header is valid, a packet and its kernel's arguments belong to the GPU.

use std::collections::VecDeque;
use std::iter;
use std::ops::Range;
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use sim_gpu::{Bus, Location, Packet, PacketKind, Queue, Scope};
use sim_isa::KernelDescriptor;

use crate::memory::pages;
use crate::state::State;

/// A producer may lose its core between a header and the doorbell, but not for this long.
const DOORBELL_PATIENCE: Duration = Duration::from_secs(2);
/// Polls that must pass as well, since a debugger stops the device along with the program.
const DOORBELL_POLLS: u32 = 200;
const MAX_KERNARG_BYTES: u32 = 1 << 20;
/// The release scope in a packet's first word.
const RELEASE_BITS: u64 = 3 << 11;

#[derive(Default)]
pub(crate) struct Ring {
    /// The index of the first packet that has not completed.
    oldest: u64,
    /// The index of the first packet that has not started.
    next: u64,
    /// The packets from `oldest` on, as they were first seen.
    published: VecDeque<Published>,
    /// Since when, and for how many polls, a packet has been waiting for its doorbell.
    unannounced: Option<(Instant, u32)>,
}

struct Published {
    packet: Packet,
    /// A dispatch's arguments, from when they may no longer change.
    kernargs: Option<Vec<u8>>,
}

impl Ring {
    fn get(&mut self, index: u64) -> Option<&mut Published> {
        self.published.get_mut(index.checked_sub(self.oldest)? as usize)
    }
}

fn kernarg_range(bus: &mut Bus<'_>, packet: &Packet) -> Range<u64> {
    let (object, start) = (packet.kernel_object(), packet.kernarg_address());
    let size =
        bus.read(object).map_or(0, |bytes| KernelDescriptor::parse(object, &bytes).kernarg_size);
    start..start.saturating_add(size.min(MAX_KERNARG_BYTES).into())
}

fn contents(bus: &mut Bus<'_>, range: Range<u64>) -> Option<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    bus.read_bytes(range.start, &mut bytes).ok().map(|()| bytes)
}

fn first_difference<T: PartialEq>(a: &[T], b: &[T]) -> Option<usize> {
    // Comparing the whole is much quicker, and nearly always enough.
    (a != b).then(|| iter::zip(a, b).position(|(a, b)| a != b))?
}

fn describe(queue: &Queue, index: u64) -> String {
    format!("packet {index} of queue {} on GPU {}", queue.layout().id, queue.layout().gpu)
}

impl State {
    fn ring(&mut self, queue: &Queue) -> &mut Ring {
        self.rings.entry(queue.layout().id).or_default()
    }

    pub fn poll_ring(&mut self, bus: &mut Bus<'_>, queue: &Queue, has_work: bool) {
        self.note_new_packets(bus, queue);
        let ring = self.ring(queue);
        let next = ring.next;
        let waiting = ring.get(next).map(|published| published.packet);
        if waiting.is_none() || has_work {
            ring.unannounced = None;
        } else {
            let (since, polls) = ring.unannounced.get_or_insert((Instant::now(), 0));
            *polls += 1;
            if *polls > DOORBELL_POLLS && since.elapsed() > DOORBELL_PATIENCE {
                self.supply_doorbell(queue, next);
            }
        }
        if let Some(packet) = waiting {
            self.check_dependencies(bus, queue, next, &packet);
        }
    }

    fn supply_doorbell(&mut self, queue: &Queue, index: u64) {
        self.reporter.finding("missing doorbell", queue.layout().id.into(), || {
            let seconds = DOORBELL_PATIENCE.as_secs();
            let packet = describe(queue, index);
            format!("{packet} was published {seconds} s ago, and hardware might never run it")
        });
        // So that the program ends.
        queue.layout().doorbell.store(index, Release);
    }

    fn note_new_packets(&mut self, bus: &mut Bus<'_>, queue: &Queue) {
        let layout = queue.layout();
        let ring = self.ring(queue);
        let unseen = ring.oldest + ring.published.len() as u64;
        for index in unseen..ring.oldest + layout.ring_bytes / Packet::BYTES {
            let slot = layout.slot_address(index);
            // The header first: it releases the rest.
            let is_valid = |first| Packet([first; 8]).is_valid();
            if !bus.load64(slot).is_ok_and(is_valid) {
                return;
            }
            let Ok(packet) = bus.read(slot).map(Packet) else { return };
            // Arguments in VRAM may yet be written by work that comes before this packet.
            let in_host_memory = packet.kind() == PacketKind::Dispatch && {
                let page = pages(packet.kernarg_address()..u64::MAX).next();
                let found = page
                    .and_then(|(page, _)| self.translations.find(bus.memory(), layout.gpu, page));
                found.is_some_and(|page| page.location == Location::Host)
            };
            let range = in_host_memory.then(|| kernarg_range(bus, &packet));
            let kernargs = range.and_then(|range| contents(bus, range));
            self.watch_signals(bus, queue, index, &packet);
            self.ring(queue).published.push_back(Published { packet, kernargs });
        }
    }

    pub fn start_packet(&mut self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {
        let gpu = queue.layout().gpu;
        if self.ring(queue).get(index).is_none() {
            self.note_new_packets(bus, queue);
        }
        self.ring(queue).next = index + 1;
        self.check_unchanged(bus, queue, index);
        let published = self.ring(queue).get(index).map_or(*packet, |published| published.packet);
        self.dependencies_met(queue, index, &published);
        if packet.kind() == PacketKind::Pm4 {
            // ROCr has loaded code, and writes back and invalidates every cache.
            self.kernels.forget_addresses();
            self.release(bus.memory(), gpu);
            self.acquire(gpu);
        }
        if packet.acquire() == Scope::System {
            self.acquire(gpu);
        }
        if packet.kind() == PacketKind::Dispatch {
            let (object, arguments) = (packet.kernel_object(), kernarg_range(bus, packet));
            let kernel = self.kernels.find(bus, object);
            self.begin_work(
                queue,
                index,
                kernel,
                [arguments.clone(), object..object.saturating_add(1)],
            );
            let settled = !self.is_in_flux(bus, gpu, arguments.clone());
            if let Some(Published { kernargs: kernargs @ None, .. }) = self.ring(queue).get(index) {
                *kernargs = settled.then(|| contents(bus, arguments)).flatten();
            }
        }
    }

    /// Whether a release is going to change what memory holds at `range`.
    fn is_in_flux(&mut self, bus: &Bus<'_>, gpu: usize, range: Range<u64>) -> bool {
        pages(range).any(|(page, bytes)| {
            let page = self.translations.find(bus.memory(), gpu, page);
            page.is_some_and(|page| self.unreleased(None, page.host, bytes).is_some())
        })
    }

    pub fn finish_packet(&mut self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {
        self.check_unchanged(bus, queue, index);
        self.end_work(queue, index);
        if packet.release() == Scope::System {
            self.release(bus.memory(), queue.layout().gpu);
        }
        let ring = self.ring(queue);
        ring.oldest = index + 1;
        let published = ring.published.pop_front().map_or(*packet, |published| published.packet);
        self.completing(bus, queue, index, published.completion_signal());
    }

    fn check_unchanged(&mut self, bus: &mut Bus<'_>, queue: &Queue, index: u64) {
        let ring = self.rings.entry(queue.layout().id).or_default();
        let Some(Published { packet, kernargs }) = ring.get(index) else { return };
        let Ok(mut now) = bus.read::<[u64; 8]>(queue.layout().slot_address(index)) else { return };
        // ROCr itself widens the release of a dispatch whose scratch memory it will take back.
        if packet.kind() == PacketKind::Dispatch && packet.private_segment_size() != 0 {
            now[0] = now[0] & !RELEASE_BITS | packet.0[0] & RELEASE_BITS;
        }
        if let Some(word) = first_difference(&packet.0, &now) {
            self.reporter.finding(
                "packet changed after publication",
                queue.layout().id.into(),
                || {
                    let (offset, before, after) = (8 * word, packet.0[word], now[word]);
                    let packet = describe(queue, index);
                    format!(
                        "{packet}\nthe word at offset {offset} was {before:#x} and is {after:#x}"
                    )
                },
            );
        }
        let start = packet.kernarg_address();
        if let Some(before) = kernargs
            && let Some(after) = contents(bus, start..start + before.len() as u64)
            && let Some(offset) = first_difference(before, &after)
        {
            let kernel = self.kernels.find(bus, packet.kernel_object());
            let title = "kernel arguments overwritten before their dispatch completed";
            self.reporter.finding(title, kernel.object, || {
                let (name, packet, size) = (&kernel.name, describe(queue, index), before.len());
                format!("{name} ({packet})\nbyte {offset} of the {size} at {start:#x} has changed")
            });
        }
    }
}
