//! The accesses that later ones may race with: for each word, the latest write and two reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::access::{Accessor, Kind, Record};
use super::cells::{Cell, Lanes, Plane, words};
use crate::memory::host_page::prefetch;
use crate::memory::{PAGE, pages};

/// Records are swept once there are this many, or four times as many as the last sweep left.
const FEWEST_SWEPT: usize = 1 << 14;
/// A sweep looks at every page, so there is room for this many more records for each.
const RECORDS_PER_PAGE: usize = 32;

/// A record this many before is taken to be another workgroup's, where a mistake hides little.
const REMOTE: usize = 1024;

#[derive(Default)]
pub(crate) struct History {
    /// In order of time. The first has the number 1.
    records: Vec<Record>,
    kept: usize,
    /// A time, and how many records come before it. That spares looking them up.
    milestone: (u64, usize),
    /// Where each page is in `pages`, by its address.
    slots: FxHashMap<u64, u32>,
    pages: Vec<Page>,
}

#[derive(Default)]
struct Page {
    write: Plane,
    /// A read that no later one has followed, and the latest of those later ones.
    reads: [Plane; 2],
}

/// A part of an access that lies on one page.
pub(crate) struct Touch<'a> {
    pub record: u32,
    pub kind: Kind,
    pub bytes: Range<usize>,
    pub lanes: Lanes,
    /// Whether it stores only what was there already.
    pub is_idle: bool,
    /// The same for some of the bytes.
    pub is_idle_at: &'a dyn Fn(Range<usize>) -> bool,
    /// Whether lanes of its own instruction can clash with it.
    pub minds_lanes: bool,
}

pub(crate) struct Clash {
    pub earlier: Record,
    /// That of the earlier access, and that of the later.
    pub lanes: [u32; 2],
    pub byte: usize,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.pages.is_empty()
    }

    /// All records so far come before `floor`, which a task has.
    pub fn note_floor(&mut self, floor: u64) {
        self.milestone = (floor, self.records.len());
    }

    /// The place of the page at `address`.
    pub fn slot(&mut self, address: u64) -> u32 {
        *self.slots.entry(address).or_insert_with(|| {
            self.pages.push(Page::default());
            self.pages.len() as u32 - 1
        })
    }

    /// The addresses of the pages in `range` that have been touched.
    pub fn known_in(&self, range: &Range<u64>) -> Vec<u64> {
        let mut known = match range.end - range.start > (self.slots.len() * PAGE) as u64 {
            true => Vec::from_iter(
                self.slots
                    .keys()
                    .copied()
                    .filter(|&page| page < range.end && page + PAGE as u64 > range.start),
            ),
            false => pages(range.clone())
                .map(|(page, _)| page)
                .filter(|page| self.slots.contains_key(page))
                .collect(),
        };
        known.sort_unstable();
        known
    }

    /// Forgets the accesses to `range`, which is a new allocation.
    pub fn forget(&mut self, range: &Range<u64>) {
        for address in self.known_in(range) {
            let Some((_, bytes)) = pages(range.start.max(address)..range.end).next() else {
                continue;
            };
            let Page { write, reads: [first, second] } =
                &mut self.pages[self.slots[&address] as usize];
            [write, first, second]
                .into_iter()
                .for_each(|plane| plane.fill(&bytes, Cell::default(), Lanes::ONE, &self.records));
        }
    }

    /// Adds a record, and returns its number. The numbers of earlier ones may change. A wave's
    /// `access` is its instruction and the bytes of each lane.
    #[inline]
    pub fn record(
        &mut self,
        by: &Accessor,
        access: Option<(u64, u32)>,
        kind: Kind,
        time: u64,
    ) -> u32 {
        let room = FEWEST_SWEPT.max(4 * self.kept + RECORDS_PER_PAGE * self.pages.len());
        if self.records.len() >= room.min(Cell::RECORDS - 1) {
            self.sweep();
        }
        let (pc, lane_size) = access.map_or((0, 0), |(pc, size)| (pc, size as u8));
        self.records.push(Record {
            group: by.group.clone(),
            pc,
            time,
            wave: by.wave,
            lane_size,
            kind,
        });
        self.records.len() as u32
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> &Record {
        &self.records[number as usize - 1]
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: u32, byte: usize) {
        let Page { write, reads: [first, _] } = &self.pages[slot as usize];
        [write, first]
            .into_iter()
            .for_each(|plane| prefetch(plane.cells(&(byte..byte + 1)).as_ptr()));
    }

    /// The latest write to any of these bytes, which an atomic or volatile access of this `kind` reads.
    /// A store that is polled counts as an atomic one from then on.
    pub fn read_flag(&mut self, slot: u32, bytes: &Range<usize>, kind: Kind) -> Option<&Record> {
        let newest = self.pages[slot as usize].write.cells(bytes).iter().max()?;
        let record = self.records.get_mut(newest.record().checked_sub(1)?)?;
        if kind == Kind::Poll && record.kind == Kind::Write && !record.group.task.only_moves() {
            record.kind = Kind::Swap;
        }
        Some(record)
    }

    /// Enters a plain read of one word, by a task that follows all others, if the numbers of the
    /// records alone can tell that it is no race. Returns whether it has.
    #[inline(always)]
    pub fn read_word(
        &mut self,
        slot: u32,
        by: &Accessor,
        word: usize,
        record: u32,
        lane: u32,
    ) -> bool {
        let (Page { write, reads: [Plane::Words(reads), _] }, (floor, past)) =
            (&mut self.pages[slot as usize], self.milestone)
        else {
            return false;
        };
        if by.floor == 0
            || by.floor != floor
            || write.cells(&(4 * word..4 * word + 4))[0].record() > past
        {
            return false;
        }
        let old = reads[word].record();
        if old <= past {
            reads[word] = Cell::new(record, false).in_lane(lane);
        }
        // Another workgroup's read races with whatever this one would, but for its own writes.
        old <= past || old + REMOTE < record as usize
    }

    /// Enters an access, and gives an earlier one that it races with.
    #[inline(always)]
    pub fn touch(&mut self, slot: u32, by: &Accessor, touch: &Touch) -> Option<Box<Clash>> {
        let past = if by.floor >= self.milestone.0 { self.milestone.1 } else { 0 };
        let (page, judge) =
            (&mut self.pages[slot as usize], Judge { records: &self.records, past, by, touch });
        let (cell, bytes) = (Cell::new(touch.record, touch.is_idle), &touch.bytes);
        let clash = judge.clash(&page.write);
        if touch.kind.is_read() {
            let [first, second] = &mut page.reads;
            if judge.follows_all(first) {
                first.fill(bytes, cell, touch.lanes, &self.records);
            } else if by.floor > 0
                || !judge.is_another_tasks(second)
                || judge.is_another_tasks(first)
            {
                second.fill(bytes, cell, touch.lanes, &self.records);
            }
            return clash;
        }
        let clash = clash.or(judge.clash(&page.reads[0])).or(judge.clash(&page.reads[1]));
        // Other waves' updates must follow a plain store too, so that is kept among the reads.
        let old = page.write.cells(bytes)[0];
        if touch.kind == Kind::Update
            && old.record() != 0
            && self.records[old.record() - 1].kind == Kind::Write
        {
            page.reads[1].fill(
                bytes,
                Cell::new(old.record() as u32, false),
                Lanes { first: old.lane(), size: 0 },
                &self.records,
            );
        }
        // Lanes that agree with the first leave its store a real one.
        if !(touch.is_idle && page.write.cells(bytes)[0].record() == cell.record()) {
            page.write.fill(bytes, cell, touch.lanes, &self.records);
        }
        clash
    }

    /// Drops the records that no cell names and, if very many are left, the oldest.
    #[cold]
    fn sweep(&mut self) {
        let mut numbers = vec![0; self.records.len() + 1];
        let planes = |pages: &mut Vec<Page>, visit: &mut dyn FnMut(&mut Plane)| {
            pages
                .iter_mut()
                .flat_map(|Page { write, reads: [first, second] }| [write, first, second])
                .for_each(visit);
        };
        planes(&mut self.pages, &mut |plane| {
            plane.all_mut().iter().for_each(|cell| numbers[cell.record()] = 1)
        });
        numbers[0] = 0;
        let named: u32 = numbers.iter().sum();
        let (dropped, mut count) = (named.saturating_sub(Cell::RECORDS as u32 / 2), 0);
        for number in numbers.iter_mut().filter(|number| **number != 0) {
            count += 1u32;
            *number = count.saturating_sub(dropped);
        }
        planes(&mut self.pages, &mut |plane| {
            plane
                .all_mut()
                .iter_mut()
                .for_each(|cell| *cell = cell.renumbered(numbers[cell.record()]));
        });
        let mut numbers = numbers[1..].iter();
        self.records.retain(|_| numbers.next() != Some(&0));
        self.kept = self.records.len();
        self.milestone.1 = self.records.partition_point(|record| record.time < self.milestone.0);
    }
}

struct Judge<'a> {
    records: &'a [Record],
    /// The accessor follows the records up to this number.
    past: usize,
    by: &'a Accessor,
    touch: &'a Touch<'a>,
}

impl Judge<'_> {
    #[inline(always)]
    fn follows(&self, cell: Cell) -> bool {
        cell.record() <= self.past || self.by.follows(&self.records[cell.record() - 1])
    }

    /// Nearly always, the newest and the oldest tell. `None` if they do not.
    #[inline(always)]
    fn follows_at_a_glance(&self, cells: &[Cell]) -> Option<bool> {
        if let [only] = cells {
            return Some(self.follows(*only));
        }
        let [oldest, newest] =
            cells.iter().fold([cells[0]; 2], |[low, high], &cell| [low.min(cell), high.max(cell)]);
        match newest.record().checked_sub(1) {
            Some(at) if at >= self.past && self.records[at].time >= self.by.floor => {
                let follows = self.follows(newest);
                (!follows || oldest.record() == newest.record()).then_some(follows)
            }
            _ => Some(true),
        }
    }

    #[inline(always)]
    fn follows_all(&self, plane: &Plane) -> bool {
        let cells = plane.cells(&self.touch.bytes);
        self.follows_at_a_glance(cells).unwrap_or_else(|| self.follows_each(cells))
    }

    #[inline(never)]
    fn follows_each(&self, cells: &[Cell]) -> bool {
        cells.chunk_by(|a, b| a.record() == b.record()).all(|same| self.follows(same[0]))
    }

    /// Whether the first cell is an unordered access of another task's.
    fn is_another_tasks(&self, plane: &Plane) -> bool {
        let first = plane.cells(&self.touch.bytes)[0];
        !self.follows(first) && !self.by.shares_task_with(&self.records[first.record() - 1])
    }

    #[inline(always)]
    fn clash(&self, plane: &Plane) -> Option<Box<Clash>> {
        if matches!(plane, Plane::Whole(cell) if cell.record() == 0) {
            return None;
        }
        let cells = plane.cells(&self.touch.bytes);
        // Atomics on one word are the commonest unordered accesses.
        if let ([cell], Kind::Swap | Kind::Update) = (cells, self.touch.kind)
            && cell
                .record()
                .checked_sub(1)
                .is_none_or(|at| matches!(self.records[at].kind, Kind::Swap | Kind::Update))
        {
            return None;
        }
        let meets_itself = self.touch.minds_lanes
            && cells
                .iter()
                .fold(false, |any, cell| any | (cell.record() == self.touch.record as usize));
        if meets_itself || !self.follows_all(plane) { self.search(plane) } else { None }
    }

    #[inline(never)]
    fn search(&self, plane: &Plane) -> Option<Box<Clash>> {
        let (touch, mut harmless) = (self.touch, 0);
        for word in words(&touch.bytes) {
            let cell = plane.at(word, self.records);
            let Some(shared) = cell
                .overlap(word, &touch.bytes)
                .filter(|_| cell.record() != harmless && cell.record() != 0)
            else {
                continue;
            };
            let earlier = &self.records[cell.record() - 1];
            let is_itself = touch.minds_lanes && cell.record() == touch.record as usize;
            if !is_itself && self.by.follows(earlier)
                || !self.by.clashes(touch.kind, earlier, [false; 2])
            {
                harmless = cell.record();
            } else if self.by.clashes(
                touch.kind,
                earlier,
                [(touch.is_idle_at)(shared.clone()), cell.is_idle()],
            ) {
                let lanes = [cell.lane(), touch.lanes.at(shared.start - touch.bytes.start)];
                return Some(Box::new(Clash {
                    earlier: earlier.clone(),
                    lanes,
                    byte: shared.start,
                }));
            }
        }
        None
    }
}
