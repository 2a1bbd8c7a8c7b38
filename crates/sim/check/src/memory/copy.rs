//! Checks what the copy engines move. They go straight to memory, past every GPU's cache.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use sim_gpu::{Bus, Location, PAGE_BYTES, Queue, SdmaPacket};
use sim_isa::AccessKind;

use super::translation::Translation;
use super::{PAGE, pages};
use crate::order::{Task, unannounced};
use crate::races::{Accessor, Kind};
use crate::report::{BadAccess, Problem, Spot, Text};
use crate::state::State;
use crate::unset::Use;

/// One copy or fill, about to take effect.
struct Transfer<'a, 'bus> {
    state: &'a mut State,
    bus: &'a mut Bus<'bus>,
    /// Its place in `state.running`.
    work: usize,
    by: Accessor,
    size: u64,
}

impl State {
    /// Checks `packet` if it moves data.
    pub fn check_transfer(&mut self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {
        match *packet {
            SdmaPacket::Copy { source, target, extent: [width, rows, slices] } => {
                let task = self.order.claim_copy(target.row(0, 0), source.row(0, 0), width);
                let mut transfer = Transfer::new(self, bus, queue, task, width * rows * slices);
                for line in 0..rows * slices {
                    let [from, to] =
                        [source, target].map(|side| side.row(line % rows, line / rows));
                    let [source, target] = [from, to].map(|at| at..at.saturating_add(width));
                    transfer.touch(Kind::Read, source.clone(), |_, _, _| {});
                    transfer.touch(Kind::Write, target, |bus, at, bytes| {
                        _ = bus.read_bytes(from + (at - to), bytes);
                    });
                    transfer.carry_unset(to, &source);
                }
            }
            SdmaPacket::Fill { target, value, words } => {
                let range = target..target.saturating_add(4 * words);
                Transfer::new(self, bus, queue, unannounced(), 4 * words).touch(
                    Kind::Write,
                    range.clone(),
                    |_, _, bytes| {
                        bytes.as_chunks_mut().0.fill(value.to_le_bytes());
                    },
                );
                self.unset.define(&range);
            }
            _ => {}
        }
    }
}

impl<'a, 'bus> Transfer<'a, 'bus> {
    /// One task may take several packets, and an engine goes on to the next without a signal between.
    fn new(
        state: &'a mut State,
        bus: &'a mut Bus<'bus>,
        queue: &Queue,
        task: Arc<Task>,
        size: u64,
    ) -> Self {
        let is_same = |&at: &usize| {
            let running = &state.running[at].task;
            Arc::ptr_eq(running, &task) || running.moment.or(task.moment).is_none()
        };
        let work = state.find_work(queue, 0).filter(is_same).unwrap_or_else(|| {
            state.end_work(queue, 0);
            state.begin_work(queue, 0, task, Arc::default(), [0..0, 0..0])
        });
        let by = Accessor::alone(state.running[work].task.clone(), state.running[work].floor);
        Self { state, bus, work, by, size }
    }

    /// `preview` gives the bytes that will be written at an address.
    fn touch(
        &mut self,
        kind: Kind,
        range: Range<u64>,
        preview: impl Fn(&mut Bus<'_>, u64, &mut [u8]),
    ) {
        let record = self.state.history.record(&self.by, None, kind, self.state.order.tick());
        let (mut buffer, access) =
            ([0; PAGE], if kind.is_read() { AccessKind::Read } else { AccessKind::Write });
        for (page, bytes) in pages(range) {
            let Some(translation) = self.admit(access, page, bytes.clone()) else { return };
            let footprint = &mut self.state.running[self.work].footprint;
            if let Some(slot) = footprint.slot(page, false) {
                let marks = footprint.marks(slot);
                if kind.is_read() { &mut marks.read } else { &mut marks.changed }
                    .insert(bytes.clone());
            }
            let range = page + bytes.start as u64..page + bytes.end as u64;
            if self.by.task().moment.is_none() || self.state.heap.is_programs(range.start) {
                let is_idle = RefCell::new(|part: Range<u64>| {
                    let new = &mut buffer[..(part.end - part.start) as usize];
                    preview(self.bus, part.start, new);
                    !kind.is_read() && translation.host.holds((part.start - page) as usize, new)
                });
                self.state.touch_range(&self.by, record, &range, |part| is_idle.borrow_mut()(part));
            }
        }
    }

    fn carry_unset(&mut self, to: u64, from: &Range<u64>) {
        let (state, gpu) =
            (&mut *self.state, self.by.task().packet.get().map_or(0, |packet| packet.gpu));
        let [source, target] = [from.start, to].map(|at| {
            state.translations.find(self.bus.memory(), gpu, at / PAGE_BYTES * PAGE_BYTES)
        });
        let Some((source, target)) = source.zip(target) else { return };
        if target.location == Location::Host {
            if let Some(origin) = state.unset.first_computed(from) {
                let spot = Spot {
                    task: self.by.task().clone(),
                    workgroup: [0; 3],
                    wave: 0,
                    lane: None,
                    pc: 0,
                };
                state.report_unset(Some(&origin), &spot, Use::Output);
            }
        } else if source.coherent {
            state.unset.define(&(to..to + (from.end - from.start)));
        } else {
            state.unset.copy(to, from);
        }
        state.recent.clear();
    }

    /// The translation of `page`, unless there is something to report about these bytes of it.
    fn admit(&mut self, kind: AccessKind, page: u64, bytes: Range<usize>) -> Option<Translation> {
        let state = &mut *self.state;
        let gpu = state.running[self.work].gpu;
        let range = page + bytes.start as u64..page + bytes.end as u64;
        let (address, problem) = match state.translations.find(self.bus.memory(), gpu, page) {
            None => (range.start, Problem::Unmapped),
            Some(translation) => match state.heap.first_unusable(range, &translation) {
                Some(address) => (address, Problem::OutOfBounds),
                None => match state.unreleased(None, translation.host, bytes) {
                    Some((byte, problem)) => (page + byte as u64, problem),
                    None => return Some(translation),
                },
            },
        };
        let State { running, heap, reporter, .. } = state;
        let bad = BadAccess { kind, size: self.size, address, problem };
        reporter.access(heap, &bad, self.size, || {
            Text::from(format!("by {}", running[self.work].describe()))
                .and(running[self.work].task.submission())
        });
        None
    }
}
