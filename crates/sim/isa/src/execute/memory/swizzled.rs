//! Memory in which the lanes' words are interleaved, as in scratch: a lane's consecutive words lie
//! a row apart, so that the same word of all lanes is contiguous.

use super::{Direction, Memory, Staging, Transfer, Update};
use crate::execute::Flow;
use crate::host::Simd;
use crate::lanes::{LANES, Lanes, active};
use crate::{Path, Width};

/// Where the bytes of each lane are.
#[derive(Clone, Copy)]
pub(super) struct Swizzle<'a> {
    pub base: u64,
    /// The lanes in a row, as a power of two.
    pub row_shift: u32,
    /// Each lane's distance from `base` to its first word.
    pub columns: &'a Lanes,
    pub path: Path,
}

/// The columns of a wave's own scratch memory.
pub(super) static SCRATCH_COLUMNS: Lanes = {
    let mut columns = crate::lanes::LANE_INDEX;
    let mut lane = 0;
    while lane < LANES {
        columns.0[lane] *= 4;
        lane += 1;
    }
    columns
};

impl Swizzle<'_> {
    /// Carries out `transfer` at the staged offsets.
    #[inline(always)]
    pub fn transfer(
        self,
        simd: Simd,
        memory: &mut Memory,
        transfer: Transfer,
        lanes: u64,
        staging: &mut Staging,
    ) -> Flow {
        let piece = transfer.size.min(4);
        let mut low_bits = 0;
        memory.simd.width.each(
            #[inline(always)]
            |lane| low_bits |= staging.offsets[lane] as usize,
        );
        let misaligned = |lane: usize| staging.offsets[lane] as usize & (piece - 1) != 0;
        if let Direction::Atomic(update) = transfer.direction {
            return self.atomic(memory, transfer, update, lanes, staging);
        }
        if low_bits & (piece - 1) != 0 && active(lanes).any(misaligned) {
            return self.bytewise(memory, transfer, lanes, staging);
        }
        for word in 0..transfer.words() {
            self.locate(memory.simd.width, staging, 4 * word as u32);
            let (transfer, data) =
                (Transfer { size: piece, ..transfer }, &mut staging.data[word..]);
            memory.transfer(simd, transfer, self.path, &staging.addresses, lanes, data)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn locate(self, width: Width, staging: &mut Staging, byte: u32) {
        let offsets = &staging.offsets;
        staging.addresses.set_each(width, |lane| {
            let offset = offsets[lane].wrapping_add(byte);
            let within =
                ((offset & !3) << self.row_shift | offset & 3).wrapping_add(self.columns[lane]);
            self.base.wrapping_add(within.into())
        });
    }

    #[cold]
    fn bytewise(
        self,
        memory: &mut Memory,
        transfer: Transfer,
        lanes: u64,
        staging: &mut Staging,
    ) -> Flow {
        for byte in 0..transfer.size {
            let (word, shift) = (byte / 4, byte % 4 * 8);
            let mut piece = [staging.data[word]];
            piece[0].update(memory.simd.width, |value| value >> shift);
            self.locate(memory.simd.width, staging, byte as u32);
            let one = Transfer { size: 1, ..transfer };
            memory.transfer(
                memory.simd.plain(),
                one,
                self.path,
                &staging.addresses,
                lanes,
                &mut piece,
            )?;
            if matches!(transfer.direction, Direction::Load) {
                for lane in active(lanes) {
                    let value = &mut staging.data[word][lane];
                    *value = *value & ((1 << shift) - 1) | piece[0][lane] << shift;
                }
            }
        }
        Ok(())
    }

    /// No other lane shares these bytes, so a load and a store will do.
    #[cold]
    fn atomic(
        self,
        memory: &mut Memory,
        transfer: Transfer,
        update: Update,
        lanes: u64,
        staging: &mut Staging,
    ) -> Flow {
        let operands = staging.data;
        self.bytewise(memory, Transfer { direction: Direction::Load, ..transfer }, lanes, staging)?;
        let old = staging.data;
        for lane in active(lanes) {
            let new = transfer.update(update, &operands, lane)(transfer.value(&old, lane));
            transfer.set_value(&mut staging.data, lane, new);
        }
        self.bytewise(
            memory,
            Transfer { direction: Direction::Store, ..transfer },
            lanes,
            staging,
        )?;
        staging.data = old;
        Ok(())
    }
}
