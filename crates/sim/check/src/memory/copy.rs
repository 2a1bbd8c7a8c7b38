//! Checks what the copy engines move. They go straight to memory, past every GPU's cache.

use std::ops::Range;

use sim_gpu::{Bus, SdmaPacket};
use sim_isa::AccessKind;

use super::translation::Translation;
use super::{PAGE, pages};
use crate::report::{BadAccess, Problem};
use crate::state::State;

/// One copy or fill, about to take effect.
struct Transfer<'a, 'bus> {
    state: &'a mut State,
    bus: &'a mut Bus<'bus>,
    /// Its place in `state.running`.
    work: usize,
    size: u64,
}

impl State {
    /// Checks `packet` if it moves data, as part of the work at this place in `running`.
    pub fn check_transfer(&mut self, bus: &mut Bus<'_>, work: usize, packet: &SdmaPacket) {
        match *packet {
            SdmaPacket::Copy { source, target, extent: [width, rows, slices] } => {
                let mut transfer = Transfer { state: self, bus, work, size: width * rows * slices };
                for line in 0..rows * slices {
                    let [from, to] =
                        [source, target].map(|side| side.row(line % rows, line / rows));
                    transfer.read(from..from.saturating_add(width));
                    transfer.write(to..to.saturating_add(width), |bus, at, bytes| {
                        _ = bus.read_bytes(from + (at - to), bytes);
                    });
                }
            }
            SdmaPacket::Fill { target, value, words } => {
                let mut transfer = Transfer { state: self, bus, work, size: 4 * words };
                transfer.write(target..target.saturating_add(4 * words), |_, _, bytes| {
                    bytes.as_chunks_mut().0.fill(value.to_le_bytes());
                });
            }
            _ => {}
        }
    }
}

impl Transfer<'_, '_> {
    fn read(&mut self, range: Range<u64>) {
        for (page, bytes) in pages(range) {
            if self.admit(AccessKind::Read, page, bytes.clone()).is_none() {
                return;
            }
            let footprint = &mut self.state.running[self.work].footprint;
            if let Some(slot) = footprint.slot(page, false) {
                footprint.marks(slot).read.insert(bytes);
            }
        }
    }

    /// `preview` gives the bytes that will be written at an address.
    fn write(&mut self, range: Range<u64>, preview: impl Fn(&mut Bus<'_>, u64, &mut [u8])) {
        let mut buffer = [0; PAGE];
        for (page, bytes) in pages(range) {
            let Some(target) = self.admit(AccessKind::Write, page, bytes.clone()) else { return };
            let footprint = &mut self.state.running[self.work].footprint;
            if let Some(slot) = footprint.slot(page, false) {
                let new = &mut buffer[bytes.clone()];
                preview(self.bus, page + bytes.start as u64, new);
                if !target.host.holds(bytes.start, new) {
                    footprint.marks(slot).changed.insert(bytes);
                }
            }
        }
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
        reporter.access(heap, &bad, self.size, || format!("by {}", running[self.work].describe()));
        None
    }
}
