//! Remembers what page tables said, and what else is known of a page, until either may change.

use std::collections::BTreeMap;
use std::ops::Range;

use sim_gpu::{AddressSpace, Location, PAGE_BYTES};

use super::host_page::HostPage;

/// What a GPU's page table says of one page.
#[derive(Clone, Copy)]
pub(crate) struct Translation {
    pub host: HostPage,
    pub writable: bool,
    /// Whether it is fine-grained, and so never cached.
    pub coherent: bool,
    pub location: Location,
    /// Whether the GPU reaches it only because some bytes of it have been pinned.
    pub is_only_pinned: bool,
    /// The first address of the mapping that holds the page, and the one after its last.
    pub mapping: (u64, u64),
}

/// The mappings used lately. Asking the page table can take a system call.
#[derive(Default)]
pub(crate) struct Translations {
    generation: u64,
    /// The translation of each mapping's first page, by GPU and address.
    mappings: BTreeMap<(usize, u64), Translation>,
}

impl Translations {
    /// The result may be used until the device thread's step ends.
    pub fn find(&mut self, memory: &AddressSpace, gpu: usize, page: u64) -> Option<Translation> {
        let generation = memory.generation();
        if self.generation != generation {
            *self = Self { generation, mappings: BTreeMap::new() };
        }
        let before = self.mappings.range((gpu, 0)..=(gpu, page)).next_back();
        let first = match before.filter(|(_, first)| page < first.mapping.1) {
            Some((_, &first)) => first,
            None => {
                let (range, region) = memory.region(gpu, page)?;
                let first = Translation {
                    // SAFETY: unmapping waits for the step, and then changes the generation.
                    host: unsafe { HostPage::new(range.start.wrapping_add(region.host_offset)) },
                    writable: region.writable,
                    coherent: region.coherent || region.location == Location::Registers,
                    location: region.location,
                    is_only_pinned: region.is_only_pinned,
                    mapping: (range.start, range.end),
                };
                self.mappings.insert((gpu, range.start), first);
                first
            }
        };
        // SAFETY: the page lies in the same mapping.
        let host = unsafe { HostPage::new(first.host.address() + (page - first.mapping.0)) };
        Some(Translation { host, ..first })
    }
}

/// All that an access to one page needs.
#[derive(Clone, Copy)]
pub(crate) struct Page {
    pub host: HostPage,
    /// The start and end of the latest bytes of it that were found to be in bounds.
    pub usable: [u16; 2],
    pub writable: bool,
    /// Whether it lies in the accessing GPU's own memory.
    pub is_local: bool,
    /// Whether another GPU's cache holds writes to it.
    pub is_contended: bool,
    /// Its place in the GPU's cache.
    pub cached: Option<u16>,
    /// Its place in the dispatch's footprint.
    pub marks: Option<u16>,
    /// Its place in the history, unless it is scratch memory.
    pub history: Option<u32>,
    /// Whether it is not a runtime's own.
    pub is_programs: bool,
    pub sharing: Sharing,
    pub has_unset: bool,
}

/// Whether the host uses a page as its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Device,
    Host,
    Managed,
}

impl Page {
    #[inline(always)]
    pub fn is_known_usable(&self, bytes: &Range<usize>) -> bool {
        bytes.start >= self.usable[0].into() && bytes.end <= self.usable[1].into()
    }
}

/// The pages that the running dispatch has used lately.
pub(crate) struct RecentPages {
    /// Each page, after its address and the epoch in which it was entered.
    entries: Box<[Option<(u64, u64, Page)>; Self::ENTRIES]>,
    epoch: u64,
    /// The work and the page tables' generation for which the entries hold.
    user: (u64, u64),
}

impl Default for RecentPages {
    fn default() -> Self {
        let entries = vec![None; Self::ENTRIES].try_into().ok().expect("the lengths agree");
        Self { entries, epoch: 0, user: (0, 0) }
    }
}

impl RecentPages {
    /// Enough for as many pages as a cache holds.
    const ENTRIES: usize = super::cache::CAPACITY_PAGES;

    #[inline(always)]
    fn index(address: u64) -> usize {
        (address / PAGE_BYTES) as usize % Self::ENTRIES
    }

    #[inline(always)]
    pub fn get(&self, address: u64) -> Option<Page> {
        let (known, epoch, page) = self.entries[Self::index(address)]?;
        (known == address && epoch == self.epoch).then_some(page)
    }

    pub fn insert(&mut self, address: u64, page: Page) {
        self.entries[Self::index(address)] = Some((address, self.epoch, page));
    }

    pub fn clear(&mut self) {
        self.epoch += 1;
    }

    /// Forgets pages that were entered for other work, or under other page tables.
    pub fn serve(&mut self, work: u64, generation: u64) {
        if self.user != (work, generation) {
            self.user = (work, generation);
            self.clear();
        }
    }
}
