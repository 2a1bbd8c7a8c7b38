//! The bytes that a piece of work has touched.

use std::collections::BTreeMap;
use std::ops::Range;

use sim_gpu::PAGE_BYTES;

use crate::memory::bytes::ByteSet;
use crate::memory::pages;

/// The first 4 MiB that a piece of work touches are remembered, which takes 1 MiB.
const MAX_PAGES: usize = 1024;

/// By GPU address.
#[derive(Default)]
pub(crate) struct Footprint {
    slots: BTreeMap<u64, u16>,
    marks: Vec<Marks>,
}

#[derive(Default)]
pub(crate) struct Marks {
    pub read: ByteSet,
    /// A write of what was there already cannot change any result, and is left out.
    pub changed: ByteSet,
    /// Whether the page is coarse-grained, and the work reached it through the GPU's caches.
    is_cached: bool,
}

impl Footprint {
    /// The place of a page's marks, unless there is no more room.
    pub fn slot(&mut self, page: u64, is_cached: bool) -> Option<u16> {
        if self.marks.len() == MAX_PAGES {
            return self.slots.get(&page).copied();
        }
        Some(*self.slots.entry(page).or_insert_with(|| {
            self.marks.push(Marks { is_cached, ..Marks::default() });
            self.marks.len() as u16 - 1
        }))
    }

    #[inline(always)]
    pub fn marks(&mut self, slot: u16) -> &mut Marks {
        &mut self.marks[usize::from(slot)]
    }

    fn get(&self, page: u64) -> Option<&Marks> {
        self.slots.get(&page).map(|&slot| &self.marks[usize::from(slot)])
    }

    /// The pages that both have touched, each with this one's marks and then the other's.
    fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u64, &'a Marks, &'a Marks)> {
        let smaller = if self.slots.len() < other.slots.len() { self } else { other };
        smaller.slots.keys().filter_map(|&page| Some((page, self.get(page)?, other.get(page)?)))
    }

    /// An address of cached memory that this has changed and `reader` has read.
    pub(super) fn passed_through_caches(&self, reader: &Self) -> Option<u64> {
        self.shared(reader).filter(|(_, own, _)| own.is_cached).find_map(|(page, own, theirs)| {
            Some(page + own.changed.first_shared(&theirs.read)? as u64)
        })
    }

    pub(super) fn has_changed_cached_memory(&self) -> bool {
        self.marks.iter().any(|marks| marks.is_cached && !marks.changed.is_empty())
    }

    pub(super) fn first_in(&self, range: &Range<u64>) -> Option<u64> {
        let touched = self.slots.range(range.start - range.start % PAGE_BYTES..range.end);
        touched.map(|(&page, _)| page).find_map(|page| {
            let (_, bytes) = pages(range.start.max(page)..range.end).next()?;
            let Marks { read, changed, .. } = self.get(page)?;
            Some(page + read.first_in(bytes.clone()).or(changed.first_in(bytes))? as u64)
        })
    }
}
