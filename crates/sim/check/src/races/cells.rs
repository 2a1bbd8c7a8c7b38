//! For each word of a page, one access to it.

use std::ops::Range;
use std::slice;

use super::access::Record;
use crate::memory::PAGE;

const WORDS: usize = PAGE / 4;
/// Whole waves mostly touch whole lines of this many bytes.
const LINE: usize = 64;

/// From the top: the number of a record, a lane, whether it stored what was there, and a bit for each
/// byte. Record 0 is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell(u32);

impl Cell {
    const RECORD_SHIFT: u32 = 11;
    pub const RECORDS: usize = 1 << (32 - Self::RECORD_SHIFT);
    const BYTES: u32 = 0xf;

    /// For all four bytes, and lane 0.
    pub fn new(record: u32, is_idle: bool) -> Self {
        Self(record << Self::RECORD_SHIFT | u32::from(is_idle) << 4 | Self::BYTES)
    }

    #[inline(always)]
    pub fn record(self) -> usize {
        (self.0 >> Self::RECORD_SHIFT) as usize
    }

    #[inline(always)]
    pub fn in_lane(self, lane: u32) -> Self {
        Self(self.0 & !(63 << 5) | lane << 5)
    }

    pub fn lane(self) -> u32 {
        self.0 >> 5 & 63
    }

    /// Given that it stands for a line, what it is for the word at this `byte` of the page.
    fn within_line(self, byte: usize, records: &[Record]) -> Self {
        let Some(at) = self.record().checked_sub(1) else { return self };
        let lanes = Lanes { first: self.lane(), size: records[at].lane_size.into() };
        self.in_lane(lanes.at(byte % LINE).min(63))
    }

    pub fn is_idle(self) -> bool {
        self.0 >> 4 & 1 != 0
    }

    /// Those of `bytes`, on its page, that it has touched as this `word`.
    #[inline(always)]
    pub fn overlap(self, word: usize, bytes: &Range<usize>) -> Option<Range<usize>> {
        let shared = self.0 & mask(word, bytes);
        (shared != 0).then(|| {
            4 * word + shared.trailing_zeros() as usize..4 * word + 1 + shared.ilog2() as usize
        })
    }

    #[inline(always)]
    pub fn renumbered(self, record: u32) -> Self {
        if record == 0 {
            Self(0)
        } else {
            Self(self.0 & ((1 << Self::RECORD_SHIFT) - 1) | record << Self::RECORD_SHIFT)
        }
    }
}

/// A bit for each of `bytes` that lies in `word`, of which there is one at least.
#[inline(always)]
fn mask(word: usize, bytes: &Range<usize>) -> u32 {
    let (before, after) =
        (bytes.start.saturating_sub(4 * word), (4 * word + 4).saturating_sub(bytes.end));
    Cell::BYTES << before & Cell::BYTES >> after
}

#[inline(always)]
pub(super) fn words(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / 4..bytes.end.div_ceil(4)
}

/// The lanes that share a run of bytes between them.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    pub first: u32,
    /// The bytes of each; 0 if they are all the first's.
    pub size: u32,
}

impl Lanes {
    pub const ONE: Self = Self { first: 0, size: 0 };

    /// The one that has the byte at `offset` in the run.
    pub fn at(self, offset: usize) -> u32 {
        self.first + (offset as u32).checked_div(self.size).unwrap_or(0)
    }
}

pub(super) enum Plane {
    /// The same for all words, as a copy leaves them.
    Whole(Cell),
    /// Each with the lane of its first word.
    Lines(Box<[Cell; PAGE / LINE]>),
    Words(Box<[Cell; WORDS]>),
}

impl Default for Plane {
    fn default() -> Self {
        Self::Whole(Cell(0))
    }
}

impl Plane {
    /// Those that stand for `bytes`.
    #[inline(always)]
    pub fn cells(&self, bytes: &Range<usize>) -> &[Cell] {
        match self {
            Self::Whole(cell) => slice::from_ref(cell),
            Self::Lines(cells) => &cells[bytes.start / LINE..bytes.end.div_ceil(LINE)],
            Self::Words(cells) => &cells[words(bytes)],
        }
    }

    #[inline(always)]
    pub fn at(&self, word: usize, records: &[Record]) -> Cell {
        match self {
            Self::Whole(cell) => *cell,
            Self::Lines(cells) => cells[4 * word / LINE].within_line(4 * word, records),
            Self::Words(cells) => cells[word],
        }
    }

    pub fn all_mut(&mut self) -> &mut [Cell] {
        match self {
            Self::Whole(cell) => slice::from_mut(cell),
            Self::Lines(cells) => &mut **cells,
            Self::Words(cells) => &mut **cells,
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, bytes: &Range<usize>, cell: Cell, lanes: Lanes, records: &[Record]) {
        let cells = match self {
            _ if bytes.len() == PAGE => return *self = Self::Whole(cell),
            Self::Words(cells) => cells,
            _ if (bytes.start | bytes.end).is_multiple_of(LINE) => {
                return self.fill_lines(bytes, cell, lanes);
            }
            _ => self.spread(records),
        };
        let (words, cell) = (words(bytes), cell.0 + (lanes.first << 5));
        let edge = |word: usize, old: Cell, new: u32| {
            let kept = if old.record() == Cell(cell).record() { old.0 & Cell::BYTES } else { 0 };
            Cell(new & !Cell::BYTES | kept | mask(word, bytes))
        };
        let (first, last) = (words.start, words.end - 1);
        if first == last {
            cells[first] = edge(first, cells[first], cell);
            return;
        }
        let old = [cells[first], cells[last]];
        // A division would not vectorise.
        let step = if lanes.size == 0 { 0 } else { (4u32 << 16).div_ceil(lanes.size) };
        for (word, slot) in (0u32..).zip(&mut cells[words]) {
            *slot = Cell(cell + (((word * step) >> 16).min(63 - lanes.first) << 5));
        }
        if !(bytes.start | bytes.end).is_multiple_of(4) {
            (cells[first], cells[last]) =
                (edge(first, old[0], cells[first].0), edge(last, old[1], cells[last].0));
        }
    }

    #[inline]
    fn fill_lines(&mut self, bytes: &Range<usize>, cell: Cell, lanes: Lanes) {
        if let Self::Whole(old) = *self {
            *self = Self::Lines(Box::new([old; PAGE / LINE]));
        }
        for (line, slot) in
            self.all_mut()[bytes.start / LINE..bytes.end / LINE].iter_mut().enumerate()
        {
            *slot = Cell(cell.0 + (lanes.at(line * LINE).min(63) << 5));
        }
    }

    #[cold]
    fn spread(&mut self, records: &[Record]) -> &mut Box<[Cell; WORDS]> {
        *self = Self::Words(Box::new(std::array::from_fn(|word| self.at(word, records))));
        let Self::Words(cells) = self else { unreachable!() };
        cells
    }
}
