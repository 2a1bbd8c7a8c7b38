//! Catches signals that are reused too early.
//!
//! A signal that has reached zero must stay there until every packet that waits for it has seen
//! that. Otherwise the packet waits for the signal's next use, or for ever.

use std::collections::{BTreeMap, VecDeque};

use sim_gpu::{Bus, Packet, PacketKind, Queue, SdmaPacket};

use crate::report::Reporter;
use crate::state::State;

/// Where the value lies in an `amd_signal_t`, whose address is the signal's handle.
const VALUE: u64 = 8;
const SIGNAL_ALIGNMENT: u64 = 64;

/// The published packets that name each signal, oldest first, by the signal's handle.
#[derive(Default)]
pub(crate) struct Signals {
    users: BTreeMap<u64, VecDeque<User>>,
    /// For each SDMA queue, the signals that its announced packets wait for, in order.
    polled: BTreeMap<u32, VecDeque<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The AQL packet with this index waits for the signal.
    Waits(u64),
    /// An SDMA packet waits for it.
    Polls,
    /// The AQL packet with this index lowers it.
    Completes(u64),
}

struct User {
    queue: u32,
    role: Role,
    /// Whether the signal has been zero since the packet was published.
    has_been_zero: bool,
}

impl User {
    fn report_reuse(&self, reporter: &mut Reporter, signal: u64) {
        let title = match self.role {
            Role::Completes(_) => "signal completed while another packet is still to lower it",
            _ => "signal re-armed while a packet depends on it",
        };
        reporter.finding(title, self.queue.into(), || {
            let packet = match self.role {
                Role::Waits(index) | Role::Completes(index) => format!("packet {index}"),
                Role::Polls => "a copy".into(),
            };
            format!(
                "{packet} of queue {} names signal {signal:#x}, and has not retired",
                self.queue
            )
        });
    }
}

impl Signals {
    fn add(&mut self, bus: &mut Bus<'_>, signal: u64, queue: &Queue, role: Role) {
        let user =
            User { queue: queue.layout().id, role, has_been_zero: value(bus, signal) == Some(0) };
        self.users.entry(signal).or_default().push_back(user);
    }

    fn remove(&mut self, signal: u64, queue: &Queue, role: Role) {
        let Some(users) = self.users.get_mut(&signal) else { return };
        let place =
            users.iter().position(|user| (user.queue, user.role) == (queue.layout().id, role));
        place.and_then(|place| users.remove(place));
        if users.is_empty() {
            self.users.remove(&signal);
        }
    }

    pub(super) fn is_any_copy_waiting(&self) -> bool {
        self.polled.values().any(|signals| !signals.is_empty())
    }

    pub fn forget_queue(&mut self, queue: u32) {
        self.polled.remove(&queue);
        self.users.retain(|_, users| {
            users.retain(|user| user.queue != queue);
            !users.is_empty()
        });
    }
}

fn value(bus: &mut Bus<'_>, signal: u64) -> Option<u64> {
    bus.load64(signal.wrapping_add(VALUE)).ok()
}

/// The signal whose value lies at `address`, if that can be one.
fn signal_at(address: u64) -> Option<u64> {
    (address % SIGNAL_ALIGNMENT == VALUE).then(|| address - VALUE)
}

fn polled_signal(packet: &SdmaPacket) -> Option<u64> {
    match *packet {
        SdmaPacket::Poll { address, value: 0, mask: u32::MAX } => signal_at(address),
        _ => None,
    }
}

/// The signals of a barrier-AND. Other barriers do not need every one to be zero.
fn dependencies(packet: &Packet) -> impl Iterator<Item = u64> {
    let all = if packet.kind() == PacketKind::BarrierAnd { packet.dependencies() } else { &[] };
    all.iter().copied().filter(|&signal| signal != 0)
}

impl State {
    pub(super) fn watch_signals(
        &mut self,
        bus: &mut Bus<'_>,
        queue: &Queue,
        index: u64,
        packet: &Packet,
    ) {
        dependencies(packet)
            .for_each(|signal| self.signals.add(bus, signal, queue, Role::Waits(index)));
        if packet.completion_signal() != 0 {
            self.signals.add(bus, packet.completion_signal(), queue, Role::Completes(index));
        }
    }

    /// Looks at the signals of the packet that is next to start.
    pub(super) fn check_dependencies(
        &mut self,
        bus: &mut Bus<'_>,
        queue: &Queue,
        index: u64,
        packet: &Packet,
    ) {
        dependencies(packet)
            .for_each(|signal| self.check_waiter(bus, signal, queue, Role::Waits(index)));
    }

    pub(super) fn dependencies_met(&mut self, queue: &Queue, index: u64, packet: &Packet) {
        dependencies(packet)
            .for_each(|signal| self.signals.remove(signal, queue, Role::Waits(index)));
    }

    /// An AQL packet is about to lower `signal`, unless that is 0.
    pub(super) fn completing(&mut self, bus: &mut Bus<'_>, queue: &Queue, index: u64, signal: u64) {
        if signal != 0 {
            self.signals.remove(signal, queue, Role::Completes(index));
            if value(bus, signal) == Some(1) {
                self.reaching_zero(signal);
            }
        }
    }

    pub fn watch_sdma_signals(&mut self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {
        if let Some(signal) = polled_signal(packet) {
            self.signals.add(bus, signal, queue, Role::Polls);
            self.signals.polled.entry(queue.layout().id).or_default().push_back(signal);
        }
    }

    /// Looks at the signal that an SDMA queue waits for next.
    pub fn check_sdma_dependency(&mut self, bus: &mut Bus<'_>, queue: &Queue) {
        if let Some(&signal) = self.signals.polled.get(&queue.layout().id).and_then(VecDeque::front)
        {
            self.check_waiter(bus, signal, queue, Role::Polls);
        }
    }

    /// An SDMA packet is about to take effect, perhaps on a signal.
    pub fn follow_sdma_signals(&mut self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {
        if let Some(signal) = polled_signal(packet) {
            self.signals.remove(signal, queue, Role::Polls);
            self.signals.polled.entry(queue.layout().id).or_default().pop_front();
        }
        if let SdmaPacket::AtomicAdd { address, addend: u64::MAX }
        | SdmaPacket::Fence { address, value: 0 } = *packet
            && let Some(signal) = signal_at(address)
            && value(bus, signal) == Some(1)
        {
            self.reaching_zero(signal);
        }
    }

    fn check_waiter(&mut self, bus: &mut Bus<'_>, signal: u64, queue: &Queue, role: Role) {
        let mut users = self.signals.users.get_mut(&signal).into_iter().flatten();
        let Some(user) = users.find(|user| (user.queue, user.role) == (queue.layout().id, role))
        else {
            return;
        };
        match value(bus, signal) {
            Some(0) => user.has_been_zero = true,
            Some(_) if user.has_been_zero => user.report_reuse(&mut self.reporter, signal),
            _ => {}
        }
    }

    fn reaching_zero(&mut self, signal: u64) {
        for user in self.signals.users.get_mut(&signal).into_iter().flatten() {
            if user.has_been_zero || matches!(user.role, Role::Completes(_)) {
                user.report_reuse(&mut self.reporter, signal);
            }
            user.has_been_zero = true;
        }
    }
}
