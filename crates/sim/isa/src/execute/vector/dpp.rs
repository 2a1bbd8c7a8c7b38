//! Data-parallel primitives: one operand comes from another lane.

use std::mem;

use crate::host::Simd;
use crate::instruction::{Dpp, Pattern};
use crate::lanes::{ALL_LANES, LANES, Lanes, ZERO, filter};
use crate::{Target, Width};

const ROW: usize = 16;

pub(super) struct Shuffle {
    /// The input that it applies to.
    pub input: usize,
    /// The lane that each lane reads.
    sources: Lanes,
    /// Lanes that have a source.
    in_range: u64,
    /// Lanes that the row and bank masks allow to be written.
    enabled: u64,
    zero_fill: bool,
    reads_inactive: bool,
}

impl Shuffle {
    pub fn new(dpp: Dpp, input: usize, target: Target) -> Option<Self> {
        let (mut sources, mut in_range) = (ZERO, 0);
        for (lane, slot) in sources.iter_mut().enumerate() {
            let source = match dpp.pattern {
                Pattern::Control(control) => source(control.into(), lane, target)?,
                Pattern::Eights(choices) => {
                    Some(lane & !7 | (choices >> (3 * (lane & 7)) & 7) as usize)
                }
            };
            if let Some(source) = source {
                *slot = source as u32;
                in_range |= 1 << lane;
            }
        }
        let enabled = filter(ALL_LANES, |lane| {
            dpp.row_mask >> (lane / ROW) & dpp.bank_mask >> (lane % ROW / 4) & 1 != 0
        });
        let Dpp { zero_fill, reads_inactive, .. } = dpp;
        Some(Self { input, sources, in_range, enabled, zero_fill, reads_inactive })
    }

    /// Lanes whose source exists and is active.
    fn supplied(&self, width: Width, exec: u64) -> u64 {
        if exec == width.all() || self.reads_inactive {
            return self.in_range;
        }
        filter(self.in_range & width.all(), |lane| exec >> self.sources[lane] & 1 != 0)
    }

    #[inline(always)]
    pub fn apply(&self, words: &mut [Lanes], simd: Simd, exec: u64) {
        let width = simd.width;
        for word in words {
            let original = mem::replace(word, self.sources);
            simd.look_up(word, &original);
            word.merge(&ZERO, width.all() & !self.supplied(width, exec));
        }
    }

    pub fn written(&self, width: Width, exec: u64) -> u64 {
        exec & self.enabled & if self.zero_fill { ALL_LANES } else { self.supplied(width, exec) }
    }
}

/// `None` for a reserved control; otherwise the lane that `lane` reads, if any.
fn source(control: usize, lane: usize, target: Target) -> Option<Option<usize>> {
    let (row, column, count) = (lane - lane % ROW, lane % ROW, control % ROW);
    Some(match control {
        0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + count < ROW).then_some(lane + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + ROW - count) % ROW),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x150..=0x15f => Some(row + count),
        0x160..=0x16f if target.is_rdna() => Some(lane ^ count),
        // RDNA has none that leaves a row.
        _ if target.is_rdna() => return None,
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        // Rows that a broadcast does not reach read their own lanes.
        0x142 => Some(row.checked_sub(1).unwrap_or(lane)),
        0x143 => Some(lane.min(31)),
        _ => return None,
    })
}
