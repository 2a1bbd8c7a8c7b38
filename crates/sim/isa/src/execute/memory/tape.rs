//! What a wave's accesses come to for its twin.

use super::{Addresses, Direction, Memory, Transfer, Update, pack, unpack};
use crate::execute::{Flow, Stop};
use crate::lanes::{Lanes, active, filter, first};
use crate::{Access, Path};

/// The accesses of the instruction that a wave with a twin is running.
#[derive(Default)]
pub(crate) struct Tape {
    mode: Mode,
    /// Only the first `len` are this instruction's.
    entries: Vec<Entry>,
    len: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    /// The wave has no twin.
    #[default]
    Off,
    Recording,
    /// The twin is running, and has got to this entry.
    Replaying(usize),
}

#[derive(Default)]
struct Entry {
    addresses: Addresses,
    lanes: u64,
    sent: [Lanes; 4],
    received: [Lanes; 4],
    has_unset: bool,
}

impl Tape {
    pub fn record(&mut self) {
        (self.mode, self.len) = (Mode::Recording, 0);
    }

    pub fn replay(&mut self) {
        self.mode = Mode::Replaying(0);
    }

    pub fn stop(&mut self) {
        self.mode = Mode::Off;
    }

    pub(super) fn is_replaying(&self) -> bool {
        matches!(self.mode, Mode::Replaying(_))
    }

    fn push(&mut self) -> &mut Entry {
        self.len += 1;
        if self.entries.len() < self.len {
            self.entries.push(Entry::default());
        }
        &mut self.entries[self.len - 1]
    }

    /// The place of the wave's access that the twin is making too.
    fn follow(
        &mut self,
        at: usize,
        address: impl Fn(usize) -> u64,
        lanes: u64,
    ) -> Result<usize, Stop> {
        let entry = self.entries[..self.len].get(at).ok_or(Stop::Parted(first(lanes)))?;
        let strays =
            lanes ^ entry.lanes | filter(lanes, |lane| address(lane) != entry.addresses.0[lane]);
        self.mode = Mode::Replaying(at + 1);
        if strays == 0 { Ok(at) } else { Err(Stop::Parted(first(strays))) }
    }
}

impl Memory<'_> {
    /// Has `perform` carry out a transfer of a checked wave, or replays it for a twin. A wave that
    /// turns out to need a twin stops first, and comes back to the instruction with one.
    #[inline(always)]
    pub(super) fn taped(
        &mut self,
        (transfer, path): (Transfer, Path),
        address: impl Fn(usize) -> u64,
        lanes: u64,
        data: &mut [Lanes],
        perform: impl FnOnce(&mut Self, &mut [Lanes]) -> Flow,
    ) -> Flow {
        let words = match transfer.direction {
            Direction::Atomic(_) => 2 * transfer.words(),
            _ => transfer.words(),
        };
        match self.tape.mode {
            Mode::Replaying(at) => {
                let at = self.tape.follow(at, address, lanes)?;
                self.replay(at, transfer, path, &mut data[..words]);
                return Ok(());
            }
            Mode::Recording => {
                let entry = self.tape.push();
                entry.addresses.set_each(self.simd.width, &address);
                entry.lanes = lanes;
                entry.sent[..words].copy_from_slice(&data[..words]);
            }
            Mode::Off if matches!(transfer.direction, Direction::Atomic(_)) => {
                let (template, mut set_page) = (self.describe(transfer, path, 0), None);
                if active(lanes).map(&address).any(|address| {
                    if path != Path::Lds && set_page != Some(address >> 12) {
                        self.tell(|checker, _| {
                            set_page =
                                (!checker.may_have_differences(address)).then_some(address >> 12)
                        });
                    }
                    set_page.is_none()
                        && self.differences(&Access { address, ..template }) != [0; 64]
                }) {
                    return Err(Stop::Fork(self.pc));
                }
            }
            Mode::Off => {}
        }
        self.begin(transfer.cache.returns);
        perform(self, data)?;
        if let Some(entry) = self.finish()? {
            entry.received[..words].copy_from_slice(&data[..words]);
        }
        Ok(())
    }

    /// The same for a scalar load, which the checker performs.
    pub(super) fn load_scalar(
        &mut self,
        access: &Access,
        bytes: &mut [u8],
    ) -> Result<Result<(), u64>, Stop> {
        if let Mode::Replaying(at) = self.tape.mode {
            let at = self.tape.follow(at, |_| access.address, 1)?;
            let (differences, words) =
                (self.differences(access), &self.tape.entries[at].received[0]);
            for (index, byte) in bytes.iter_mut().enumerate() {
                *byte = words[index] as u8 ^ differences[index];
            }
            return Ok(Ok(()));
        }
        if self.tape.mode == Mode::Recording {
            let entry = self.tape.push();
            (entry.addresses.0[0], entry.lanes) = (access.address, 1);
        }
        self.begin(false);
        if let Some(Err(refused)) = self.device.checker().map(|checker| checker.load(access, bytes))
        {
            return Ok(Err(refused.address));
        }
        if let Some(entry) = self.finish()? {
            entry.received[0].iter_mut().zip(bytes).for_each(|(word, byte)| *word = (*byte).into());
        }
        Ok(Ok(()))
    }

    fn begin(&mut self, returns: bool) {
        let is_flag = self.is_flag || returns;
        self.tell(|checker, _| checker.begin(is_flag));
    }

    /// Gives the entry of the access that has been performed, if there is a twin.
    fn finish(&mut self) -> Result<Option<&mut Entry>, Stop> {
        let has_unset = self.device.checker().is_some_and(|checker| checker.take_unset());
        match self.tape.mode {
            Mode::Recording => {
                let entry = &mut self.tape.entries[self.tape.len - 1];
                entry.has_unset = has_unset;
                Ok(Some(entry))
            }
            _ if has_unset => Err(Stop::Fork(self.pc)),
            _ => Ok(None),
        }
    }

    fn differences(&mut self, access: &Access) -> [u8; 64] {
        let mut bits = [0; 64];
        self.tell(|checker, _| checker.differences(access, &mut bits[..access.lane_size as usize]));
        bits
    }

    fn replay(&mut self, at: usize, transfer: Transfer, path: Path, data: &mut [Lanes]) {
        let (template, size) = (self.describe(transfer, path, 0), transfer.size);
        let (entry, Some(checker)) = (&self.tape.entries[at], self.device.checker()) else {
            return;
        };
        let of_lane = |lane: usize| Access {
            address: entry.addresses.0[lane],
            lane: lane as u32,
            ..template
        };
        let bytes = |data: &[Lanes], lane| {
            let mut bytes = [0; 16];
            pack(&mut bytes[..size], data, lane);
            u128::from_le_bytes(bytes)
        };
        let differences = |checker: &mut dyn crate::Checker, lane| {
            let mut bits = [0; 16];
            checker.differences(&of_lane(lane), &mut bits[..size]);
            u128::from_le_bytes(bits)
        };
        match transfer.direction {
            Direction::Load => {
                data.iter_mut()
                    .zip(&entry.received)
                    .for_each(|(own, wave)| own.merge(wave, entry.lanes));
                for lane in active(if entry.has_unset { entry.lanes } else { 0 }) {
                    let value = bytes(data, lane) ^ differences(checker, lane);
                    unpack(&value.to_le_bytes()[..size], data, lane);
                }
            }
            Direction::Store if data.iter().zip(&entry.sent).all(|(own, wave)| own.0 == wave.0) => {
            }
            Direction::Store => {
                for lane in active(entry.lanes) {
                    let bits = bytes(data, lane) ^ bytes(&entry.sent, lane);
                    if bits != 0 {
                        checker.set_differences(&of_lane(lane), &bits.to_le_bytes()[..size]);
                    }
                }
            }
            Direction::Atomic(update) => {
                let after = |update: Update, operands: &[Lanes], lane, old| {
                    transfer.update(update, operands, lane)(old)
                };
                for lane in active(entry.lanes) {
                    let old = transfer.value(&entry.received, lane);
                    let own = old ^ differences(checker, lane) as u64;
                    let bits =
                        after(update, &entry.sent, lane, old) ^ after(update, data, lane, own);
                    checker.set_differences(&of_lane(lane), &bits.to_le_bytes()[..size]);
                    transfer.set_value(data, lane, own);
                }
            }
        }
    }
}
