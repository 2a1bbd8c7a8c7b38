//! AQL queues. Packets start in order, overlap unless a barrier forbids it, and complete in order.

mod control;
mod launch;
mod packet;
mod pm4;
mod reader;
mod signal;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use sim_isa::Target;
use sim_machine::Counter;

pub(crate) use self::control::Control;
use self::control::{Scratch, ScratchRequest};
pub use self::packet::{Packet, PacketKind, Scope};
use self::reader::Reader;
pub(crate) use self::signal::Signal;
use crate::backoff::Progress;
use crate::compute::{Grid, Session};
use crate::delay::Pause;
use crate::fault::{QueueError, Stop};
use crate::processor::Ring;
use crate::{Bus, Device, MemoryFault, Phase, Queue, clock};

/// The most packets of one queue that overlap.
const MAX_STARTED: usize = 32;

pub(crate) struct AqlRing {
    queue: Arc<Queue>,
    target: Target,
    control: Control,
    reader: Reader,
    /// The index of the first packet that has not started.
    next: u64,
    /// That packet, once it has been read.
    waiting: Option<Waiting>,
    started: VecDeque<Started>,
    /// Whose turn it is among the started packets.
    turn: usize,
    scratch_request: Option<ScratchRequest>,
}

struct Waiting {
    packet: Packet,
    /// A bit for each dependency that has been seen met.
    met: u8,
}

struct Started {
    packet: Packet,
    /// When it started, if anybody can ask.
    start_time: Option<u64>,
    grid: Option<Arc<Grid>>,
    returns_scratch: bool,
    phase: Phase,
    pause: Pause,
}

impl Ring for AqlRing {
    fn has_work(&self) -> bool {
        !self.started.is_empty() || self.reader.expects(&self.queue, self.next)
    }

    fn step(&mut self, session: &mut Session<'_>) -> Result<Progress, Stop> {
        let mut progress = Progress::Idle;
        if self.start_next(session)? {
            progress = Progress::Busy;
        }
        if let Some(grid) = self.next_running_grid() {
            progress = progress.max(session.run_and_share(grid));
        }
        if !session.device.observers.is_empty() {
            progress = progress.max(self.pace(session.device));
        }
        while self.complete_oldest(session)? {
            progress = Progress::Busy;
        }
        Ok(progress)
    }

    fn running(&self) -> Vec<&Arc<Grid>> {
        let grids = self.started.iter().filter_map(|started| started.grid.as_ref());
        grids.filter(|grid| !grid.has_ended()).collect()
    }
}

impl AqlRing {
    pub fn new(queue: Arc<Queue>, target: Target) -> Self {
        Self {
            control: Control::of(&queue),
            queue,
            target,
            reader: Reader::new(),
            next: 0,
            waiting: None,
            started: VecDeque::new(),
            turn: 0,
            scratch_request: None,
        }
    }

    /// The index of the first packet that has not completed.
    fn oldest(&self) -> u64 {
        self.next - self.started.len() as u64
    }

    /// Starts the next packet unless something holds it back.
    fn start_next(&mut self, session: &mut Session<'_>) -> Result<bool, Stop> {
        let (device, bus) = (session.device, &mut session.bus);
        if let Some(request) = self.scratch_request {
            if !self.control.has_answered(bus, request)? {
                return Ok(false);
            }
            self.scratch_request = None;
        }
        if self.waiting.is_none() {
            let oldest = self.oldest();
            let packet = self.reader.fetch(bus, &self.queue, oldest, self.next)?;
            self.waiting = packet.map(|packet| Waiting { packet, met: 0 });
        }
        let Some(waiting) = &mut self.waiting else { return Ok(false) };
        let packet = waiting.packet;
        let is_dispatch = packet.kind() == PacketKind::Dispatch;
        let needs_scratch = is_dispatch && packet.private_segment_size() != 0;
        // A dispatch has its queue's scratch memory to itself.
        let limit = if packet.has_barrier_bit() || needs_scratch { 1 } else { MAX_STARTED };
        if self.started.len() >= limit || !waiting.dependencies_met(bus)? {
            return Ok(false);
        }
        let mut scratch = Scratch::default();
        if needs_scratch {
            // ROCr divides by the packet's sizes when it allocates.
            let gpu = &device.gpus()[self.queue.layout().gpu];
            launch::check(gpu, &packet)?;
            let width = launch::kernel(bus, &packet)?.width();
            let wave_bytes = u64::from(packet.private_segment_size()) * width.lanes() as u64;
            match self.control.scratch(bus, (gpu, self.target.family()), self.next, wave_bytes)? {
                Some(enough) => scratch = enough,
                None => return self.ask(session, ScratchRequest::Grow(width)).map(|()| false),
            }
        }
        self.start(session, packet, scratch)?;
        Ok(true)
    }

    fn start(
        &mut self,
        session: &mut Session<'_>,
        packet: Packet,
        scratch: Scratch,
    ) -> Result<(), Stop> {
        let (device, bus) = (session.device, &mut session.bus);
        for observer in device.observers {
            observer.packet_started(bus, &self.queue, self.next, &packet);
        }
        let mut start_time = None;
        if packet.completion_signal() != 0 {
            device.counters.add(Counter::SignalledPackets, 1);
            start_time = self.control.is_profiling(bus)?.then(clock::ticks);
        }
        let mut grid = None;
        match packet.kind() {
            PacketKind::Dispatch => {
                device.counters.add(Counter::DispatchPackets, 1);
                let launched = launch::grid(
                    device,
                    bus,
                    &self.queue,
                    self.target,
                    self.next,
                    &packet,
                    scratch,
                )?;
                grid = Some(Arc::new(launched));
            }
            PacketKind::BarrierAnd | PacketKind::BarrierOr | PacketKind::BarrierValue => {
                device.counters.add(Counter::BarrierPackets, 1);
            }
            PacketKind::Pm4 => pm4::run(session, &packet)?,
            kind @ (PacketKind::UnknownVendor | PacketKind::Unknown) => {
                let error = match kind {
                    PacketKind::UnknownVendor => QueueError::VendorPacket,
                    _ => QueueError::Packet,
                };
                let first_word = packet.0[0] as u32;
                return Err(error.because(format!("unknown AQL packet {first_word:#010x}")));
            }
        }
        let returns_scratch = scratch.single_use;
        let phase = if grid.is_some() { Phase::Work } else { Phase::Completion };
        let pause = Pause::new(device.observers, &self.queue, self.next, phase);
        self.started.push_back(Started { packet, start_time, grid, returns_scratch, phase, pause });
        self.waiting = None;
        self.next += 1;
        Ok(())
    }

    fn next_running_grid(&mut self) -> Option<&Arc<Grid>> {
        self.turn = if self.turn + 1 < self.started.len() { self.turn + 1 } else { 0 };
        let in_turn = self.started.range(self.turn..).chain(self.started.range(..self.turn));
        let unpaused = in_turn.filter(|started| started.pause.is_over());
        unpaused.filter_map(|started| started.grid.as_ref()).find(|grid| !grid.has_ended())
    }

    /// Moves the started packets through the delays that observers ask for.
    fn pace(&mut self, device: &Device) -> Progress {
        let mut progress = Progress::Idle;
        for (index, started) in (self.oldest()..).zip(&mut self.started) {
            if !started.pause.is_over() {
                progress = progress.max(started.pause.tick());
            } else if started.phase == Phase::Work && started.has_done_its_work() {
                started.phase = Phase::Completion;
                started.pause = Pause::new(device.observers, &self.queue, index, started.phase);
            }
        }
        progress
    }

    /// Retires the oldest started packet if its work is done.
    fn complete_oldest(&mut self, session: &mut Session<'_>) -> Result<bool, Stop> {
        let (device, bus) = (session.device, &mut session.bus);
        for grid in self.started.iter().filter_map(|started| started.grid.as_ref()) {
            grid.check(bus)?;
        }
        let index = self.oldest();
        let is_done = |oldest: &mut Started| oldest.pause.is_over() && oldest.has_done_its_work();
        let Some(Started { packet, start_time, returns_scratch, .. }) =
            self.started.pop_front_if(is_done)
        else {
            return Ok(false);
        };
        for observer in device.observers {
            observer.packet_finished(bus, &self.queue, index, &packet);
        }
        bus.confirm()?;
        let header = packet.0[0] as u32 & !0xffff | packet::INVALID;
        bus.atomic32(self.queue.layout().slot_address(index))?.store(header, Relaxed);
        bus.atomic64(self.queue.layout().read_index)?.store(index + 1, Release);
        let signal = Signal(packet.completion_signal());
        if let Some(start_time) = start_time {
            // Tools take equal times for a packet that never ran.
            signal.stamp(bus, start_time, clock::ticks().max(start_time + 1))?;
        }
        if signal.0 != 0 {
            signal.decrement(device, bus)?;
        }
        if returns_scratch {
            self.ask(session, ScratchRequest::Return)?;
        }
        Ok(true)
    }

    fn ask(&mut self, session: &mut Session<'_>, request: ScratchRequest) -> Result<(), Stop> {
        self.scratch_request = Some(request);
        Ok(self.control.send(session.device, &mut session.bus, request)?)
    }
}

impl Started {
    fn has_done_its_work(&self) -> bool {
        self.grid.as_ref().is_none_or(|grid| grid.is_done())
    }
}

impl Waiting {
    fn dependencies_met(&mut self, bus: &mut Bus<'_>) -> Result<bool, MemoryFault> {
        let mut unmet = false;
        for (position, &signal) in self.packet.dependencies().iter().enumerate() {
            if signal != 0 && self.met & 1 << position == 0 {
                match self.packet.is_met_by(Signal(signal).load(bus)?) {
                    true => self.met |= 1 << position,
                    false => unmet = true,
                }
            }
        }
        Ok(if self.packet.kind() == PacketKind::BarrierOr { self.met != 0 } else { !unmet })
    }
}
