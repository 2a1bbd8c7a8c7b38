//! Follows each AQL packet from its publication to its completion, and applies its fences.
//!
//! Once its header is valid, a packet and its kernel's arguments belong to the GPU.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use sim_gpu::{Bus, Location, Packet, PacketKind, Queue, Scope};

use super::arguments::Arguments;
use super::first_difference;
use crate::memory::pages;
use crate::report::Text;
use crate::state::State;

/// A producer may lose its core between a header and the doorbell, but not for this long.
const DOORBELL_PATIENCE: Duration = Duration::from_secs(2);
/// Polls that must pass as well, since a debugger stops the device along with the program.
const DOORBELL_POLLS: u32 = 200;
/// A queue with this many packets to go is as far behind its producer as a pause could put it.
const BACKLOG: usize = 64;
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
    /// The arguments of completed packets.
    spare: Vec<Arguments>,
}

struct Published {
    packet: Packet,
    arguments: Arguments,
}

impl Ring {
    fn get(&mut self, index: u64) -> Option<&mut Published> {
        self.published.get_mut(index.checked_sub(self.oldest)? as usize)
    }
}

fn describe(queue: &Queue, index: u64) -> String {
    format!("packet {index} of queue {} on GPU {}", queue.layout().id, queue.layout().gpu)
}

impl State {
    fn ring(&mut self, queue: &Queue) -> &mut Ring {
        self.rings.entry(queue.layout().id).or_default()
    }

    /// Whether pausing the packet at `index` could change the order of anything. It cannot if all
    /// other work waits behind it, and the host is far ahead already.
    pub fn is_worth_pausing(&mut self, queue: &Queue, index: u64) -> bool {
        let ring = self.ring(queue);
        let holds_up_a_backlog = ring.published.len() > BACKLOG
            && ring.get(index + 1).is_some_and(|next| next.packet.has_barrier_bit());
        let is_own = |id: u32| id == queue.layout().id;
        !(holds_up_a_backlog
            && self.rings.iter().all(|(&id, ring)| is_own(id) || ring.published.is_empty())
            && self.running.iter().all(|work| is_own(work.queue))
            && !self.signals.is_any_copy_waiting())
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
            let mut arguments = Arguments::of(bus, &packet, self.ring(queue).spare.pop());
            // Arguments in VRAM may yet be written by work that comes before this packet.
            if let Some((page, _)) = pages(arguments.range.clone()).next()
                && let Some(page) = self.translations.find(bus.memory(), layout.gpu, page)
                && page.location == Location::Host
            {
                arguments.settle(bus);
            }
            self.watch_signals(bus, queue, index, &packet);
            self.ring(queue).published.push_back(Published { packet, arguments });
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
            self.release_at(Scope::System, bus.memory(), gpu);
            self.acquire_at(Scope::System, gpu);
        }
        self.acquire_at(packet.acquire(), gpu);
        if packet.kind() == PacketKind::Dispatch {
            let object = packet.kernel_object();
            let arguments = self.settle_arguments(bus, queue, index).unwrap_or_default();
            let kernel = self.kernels.find(bus, object);
            if self.agents[gpu].needs_system_acquire && packet.acquire() != Scope::System {
                let title = "missing acquire: on gfx12, every dispatch needs one of system scope";
                self.reporter.finding(title, object, || {
                    Text::from(format!("for {}", kernel.name)).about(&kernel)
                });
            }
            let task = self.order.claim_packet(queue.layout().slot_address(index));
            self.reporter.count(&task, &kernel);
            self.begin_work(
                queue,
                index,
                task,
                kernel,
                [arguments, object..object.saturating_add(1)],
            );
        }
    }

    /// The arguments of a dispatch that is starting are the GPU's. Returns where they lie.
    fn settle_arguments(
        &mut self,
        bus: &mut Bus<'_>,
        queue: &Queue,
        index: u64,
    ) -> Option<Range<u64>> {
        let arguments = &self.ring(queue).get(index)?.arguments;
        let range = arguments.range.clone();
        if !arguments.is_settled() && !self.is_in_flux(bus, queue.layout().gpu, range.clone()) {
            self.ring(queue).get(index)?.arguments.settle(bus);
        }
        Some(range)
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
        self.release_at(packet.release(), bus.memory(), queue.layout().gpu);
        let ring = self.ring(queue);
        ring.oldest = index + 1;
        let published = ring.published.pop_front();
        let signal = published.as_ref().map_or(packet, |it| &it.packet).completion_signal();
        ring.spare.extend(published.map(|published| published.arguments));
        self.completing(bus, queue, index, signal);
    }

    fn check_unchanged(&mut self, bus: &mut Bus<'_>, queue: &Queue, index: u64) {
        let ring = self.rings.entry(queue.layout().id).or_default();
        let Some(Published { packet, arguments }) = ring.get(index) else { return };
        let Ok(mut now) = bus.read::<[u64; 8]>(queue.layout().slot_address(index)) else { return };
        // ROCr itself widens the release of a dispatch whose scratch memory it will take back.
        if packet.kind() == PacketKind::Dispatch && packet.private_segment_size() != 0 {
            now[0] = now[0] & !RELEASE_BITS | packet.0[0] & RELEASE_BITS;
        }
        if let Some(word) = first_difference(&packet.0, &now) {
            let title = "packet changed after publication";
            self.reporter.finding(title, queue.layout().id.into(), || {
                let (offset, before, after) = (8 * word, packet.0[word], now[word]);
                let packet = describe(queue, index);
                format!("{packet}\nthe word at offset {offset} was {before:#x} and is {after:#x}")
            });
        }
        if let Some(offset) = arguments.first_change(bus) {
            let Range { start, end } = arguments.range;
            let kernel = self.kernels.find(bus, packet.kernel_object());
            let title = "kernel arguments overwritten before their dispatch completed";
            self.reporter.finding(title, kernel.object, || {
                let (name, packet, size) = (&kernel.name, describe(queue, index), end - start);
                format!("{name} ({packet})\nbyte {offset} of the {size} at {start:#x} has changed")
            });
        }
    }
}
