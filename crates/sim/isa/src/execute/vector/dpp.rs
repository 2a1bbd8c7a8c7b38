//! Data-parallel primitives: one operand comes from another lane.

use crate::LANES;
use crate::instruction::Dpp;
use crate::lanes::{ALL_LANES, Lanes, ZERO, filter};

const ROW: usize = 16;

pub(super) struct Shuffle {
    /// The input that it applies to.
    pub input: usize,
    /// The lane that each lane reads.
    sources: [u8; LANES],
    /// Lanes that have a source.
    in_range: u64,
    /// Lanes that the row and bank masks allow to be written.
    enabled: u64,
    zero_fill: bool,
}

impl Shuffle {
    pub fn new(dpp: Dpp, input: usize) -> Option<Self> {
        let (mut sources, mut in_range) = ([0; LANES], 0);
        for (lane, slot) in sources.iter_mut().enumerate() {
            if let Some(source) = source(dpp.control.into(), lane)? {
                *slot = source as u8;
                in_range |= 1 << lane;
            }
        }
        let enabled = filter(ALL_LANES, |lane| {
            dpp.row_mask >> (lane / ROW) & dpp.bank_mask >> (lane % ROW / 4) & 1 != 0
        });
        Some(Self { input, sources, in_range, enabled, zero_fill: dpp.zero_fill })
    }

    /// Lanes whose source exists and is active.
    fn supplied(&self, exec: u64) -> u64 {
        if exec == ALL_LANES {
            return self.in_range;
        }
        filter(self.in_range, |lane| exec >> self.sources[lane] & 1 != 0)
    }

    pub fn apply(&self, words: &mut [Lanes], exec: u64) {
        for word in words {
            let original = *word;
            word.set_each(|lane| original[usize::from(self.sources[lane]) % LANES]);
            word.merge(&ZERO, !self.supplied(exec));
        }
    }

    pub fn written(&self, exec: u64) -> u64 {
        exec & self.enabled & if self.zero_fill { ALL_LANES } else { self.supplied(exec) }
    }
}

/// `None` for a reserved control; otherwise the lane that `lane` reads, if any.
fn source(control: usize, lane: usize) -> Option<Option<usize>> {
    let (row, column, count) = (lane - lane % ROW, lane % ROW, control % ROW);
    Some(match control {
        0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + count < ROW).then_some(lane + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + ROW - count) % ROW),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        // Rows that a broadcast does not reach read their own lanes.
        0x142 => Some(row.checked_sub(1).unwrap_or(lane)),
        0x143 => Some(lane.min(31)),
        0x150..=0x15f => Some(row + count),
        _ => return None,
    })
}
