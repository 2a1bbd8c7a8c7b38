//! Hands accesses to the device's [`Checker`](crate::Checker).

use std::mem;

use super::global::fault;
use super::{Addresses, Direction, Memory, Transfer, pack, unpack};
use crate::execute::Flow;
use crate::lanes::{ALL_LANES, LANES, Lanes, first};
use crate::{Access, Path, Refused};

/// Neighbouring lanes this far apart are taken to be all over memory.
const SCATTERED_BYTES: u64 = 1024;

impl Memory<'_> {
    pub(super) fn describe(&self, transfer: Transfer, path: Path, address: u64) -> Access {
        Access {
            address,
            lane: 0,
            lane_size: transfer.size as u32,
            wave: self.first_wave + self.member as u32,
            pc: self.pc,
            path,
            glc: transfer.cache.is_coherent(),
        }
    }

    pub(super) fn checked_transfer(
        &mut self,
        transfer: Transfer,
        path: Path,
        addresses: &Addresses,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        self.taped(
            (transfer, path),
            |lane| addresses.0[lane],
            lanes,
            data,
            |memory, data| memory.hand_over(transfer, path, addresses, lanes, data),
        )
    }

    /// One call for each run of neighbouring lanes with consecutive addresses, or for each atomic.
    /// Lanes that load what the lane before them has loaded need none.
    fn hand_over(
        &mut self,
        transfer: Transfer,
        path: Path,
        addresses: &Addresses,
        mut lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        let template = self.describe(transfer, path, 0);
        let Some(checker) = self.device.checker() else { return Ok(()) };
        let size = transfer.size;
        let merges = !matches!(transfer.direction, Direction::Atomic(_));
        if lanes & 3 == 3 && addresses.0[0].abs_diff(addresses.0[1]) >= SCATTERED_BYTES {
            checker.prefetch(&addresses.0[..self.simd.width.lanes()], transfer.access());
            if size == 4 && matches!(transfer.direction, Direction::Load) {
                lanes = checker.gather(&template, &addresses.0, lanes, &mut data[0]);
            }
        }
        let mut buffer = [0; 16 * LANES];
        let steps = addresses.0[..self.simd.width.lanes()]
            .windows(2)
            .map(|pair| pair[1].wrapping_sub(pair[0]));
        let mut is_one_run = merges
            && lanes == self.simd.width.all()
            && steps.fold(0, |strays, step| strays | step ^ size as u64) == 0;
        while lanes != 0 {
            let lane = first(lanes);
            let address = addresses.0[lane];
            let follows = |&next: &usize| {
                let expected = address.wrapping_add(((next - lane) * size) as u64);
                merges && lanes >> next & 1 != 0 && addresses.0[next] == expected
            };
            let count = match mem::take(&mut is_one_run) {
                true => self.simd.width.lanes(),
                false => 1 + (lane + 1..LANES).take_while(follows).count(),
            };
            let access = Access { address, lane: lane as u32, ..template };
            let bytes = &mut buffer[..count * size];
            match transfer.direction {
                Direction::Load => checker
                    .load(&access, bytes)
                    .map(|()| super::with_size!(size, bytes.unpack_run(data, lane))),
                Direction::Store => {
                    super::with_size!(size, bytes.pack_run(data, lane));
                    checker.store(&access, bytes)
                }
                Direction::Atomic(_) if !address.is_multiple_of(size as u64) => {
                    Err(Refused { address })
                }
                Direction::Atomic(update) => checker
                    .atomic(&access, &transfer.update(update, data, lane))
                    .map(|old| transfer.set_value(data, lane, old)),
            }
            .map_err(|refused| {
                let within = refused.address.saturating_sub(address) as usize / size;
                fault(refused.address, transfer.access(), lane + within.min(count - 1))
            })?;
            let (last, mut end) = (lane + count - 1, lane + count);
            if matches!(transfer.direction, Direction::Load) {
                let repeats = |&next: &usize| {
                    lanes >> next & 1 != 0 && addresses.0[next] == addresses.0[last]
                };
                end += (end..LANES).take_while(repeats).count();
                for words in data.iter_mut().take(transfer.words()).filter(|_| end > last + 1) {
                    let word = words[last];
                    words.0[last..end].fill(word);
                }
            }
            lanes &= ALL_LANES.unbounded_shl(end as u32);
        }
        Ok(())
    }
}

/// The bytes of neighbouring lanes, one lane after another.
trait Run {
    fn unpack_run<const SIZE: usize>(&self, data: &mut [Lanes], first: usize);
    fn pack_run<const SIZE: usize>(&mut self, data: &[Lanes], first: usize);
}

impl Run for [u8] {
    fn unpack_run<const SIZE: usize>(&self, data: &mut [Lanes], first: usize) {
        let data = &mut data[..SIZE.div_ceil(4)];
        for (lane, bytes) in (first..LANES).zip(self.as_chunks::<SIZE>().0) {
            unpack(bytes, data, lane);
        }
    }

    fn pack_run<const SIZE: usize>(&mut self, data: &[Lanes], first: usize) {
        let data = &data[..SIZE.div_ceil(4)];
        for (lane, bytes) in (first..LANES).zip(self.as_chunks_mut::<SIZE>().0) {
            pack(bytes, data, lane);
        }
    }
}
