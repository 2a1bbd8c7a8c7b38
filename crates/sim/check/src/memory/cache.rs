//! One GPU's L2 cache of coarse-grained memory.
//!
//! A write stays here until a release, and a line that was read stays until an acquire. Only the
//! bytes that were written go back to memory, so agents that share a line do not undo each other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::PAGE;
use super::bytes::ByteSet;
use super::host_page::{self, HostPage};
use crate::report::Kernel;

/// The line size of gfx90a's L2.
const LINE: usize = 128;
/// 64 MiB, eight times the real cache. What this one loses by overflowing, that one loses too.
pub(crate) const CAPACITY_PAGES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Cache {
    /// Where each page is in `pages`, by its host address.
    slots: BTreeMap<u64, u16>,
    pages: Vec<CachedPage>,
    vacant: Vec<u16>,
    /// The slots of the pages that have been written, and when the first of them was.
    written: Vec<u16>,
    written_since: Option<Instant>,
}

/// In this order, the fields that every access needs share a line of the host's cache.
#[repr(C, align(64))]
pub(crate) struct CachedPage {
    bytes: [u8; PAGE],
    dirty: ByteSet,
    /// A bit for each line that is in the cache.
    present: u32,
    /// The first kernel to write it since the last release. No byte is dirty without one.
    writer: Option<Arc<Kernel>>,
    host: HostPage,
    /// A GPU address that led to it.
    address: u64,
}

#[inline(always)]
fn lines(range: &Range<usize>) -> u32 {
    u32::MAX << (range.start / LINE) & u32::MAX >> (31 - (range.end - 1) / LINE)
}

impl Cache {
    pub fn is_full(&self) -> bool {
        self.slots.len() == CAPACITY_PAGES
    }

    /// The place of `host`, which this GPU finds at `address`. It holds until the next
    /// [`Self::invalidate`] or [`Self::evict`].
    pub fn slot(&mut self, host: HostPage, address: u64) -> u16 {
        *self.slots.entry(host.address()).or_insert_with(|| match self.vacant.pop() {
            Some(slot) => {
                let page = &mut self.pages[usize::from(slot)];
                (page.host, page.address, page.present) = (host, address, 0);
                slot
            }
            None => {
                let (bytes, dirty) = ([0; PAGE], ByteSet::default());
                let page = CachedPage { bytes, present: 0, dirty, writer: None, host, address };
                if self.pages.is_empty() {
                    self.pages = host_page::in_huge_pages(CAPACITY_PAGES);
                }
                self.pages.push(page);
                self.pages.len() as u16 - 1
            }
        })
    }

    #[inline(always)]
    pub fn page(&mut self, slot: u16) -> &mut CachedPage {
        &mut self.pages[usize::from(slot)]
    }

    /// Writes `bytes` on behalf of `kernel`. Returns whether they differ from what was there.
    #[inline(always)]
    pub fn write(&mut self, slot: u16, offset: usize, bytes: &[u8], kernel: &Arc<Kernel>) -> bool {
        let (page, range) = (&mut self.pages[usize::from(slot)], offset..offset + bytes.len());
        if page.writer.is_none() {
            page.writer = Some(kernel.clone());
            self.written.push(slot);
            self.written_since.get_or_insert_with(Instant::now);
        }
        page.fetch(&range);
        page.dirty.insert(range.clone());
        let changes = !host_page::equal(bytes, &page.bytes[range.clone()]);
        host_page::copy(&mut page.bytes[range], bytes);
        changes
    }

    /// The first byte in `range` of `host` that has been written and not released, and by whom.
    pub fn unreleased(&self, host: HostPage, range: Range<usize>) -> Option<(usize, &Arc<Kernel>)> {
        self.written_since?;
        let page = &self.pages[usize::from(*self.slots.get(&host.address())?)];
        let writer = page.writer.as_ref()?;
        Some((page.dirty.first_in(range)?, writer))
    }

    pub fn written_since(&self) -> Option<Instant> {
        self.written_since
    }

    /// A release. `locate` gives the page that a GPU address leads to now: writes to memory that
    /// has gone meanwhile are dropped.
    pub fn write_back(&mut self, mut locate: impl FnMut(u64) -> Option<HostPage>) {
        self.written_since = None;
        for slot in self.written.drain(..) {
            let page = &mut self.pages[usize::from(slot)];
            page.write_back(locate(page.address) == Some(page.host));
        }
    }

    /// An acquire: forgets every byte but those still to be written back.
    pub fn invalidate(&mut self) {
        self.slots.retain(|_, &mut slot| {
            let page = &mut self.pages[usize::from(slot)];
            page.present = 0;
            if page.writer.is_none() {
                self.vacant.push(slot);
            }
            page.writer.is_some()
        });
    }

    /// Writes back and forgets the pages at these host addresses, which must still exist.
    pub fn evict(&mut self, hosts: Range<u64>) {
        let mut any_written = false;
        for (_, slot) in self.slots.extract_if(hosts, |_, _| true) {
            let page = &mut self.pages[usize::from(slot)];
            any_written |= page.writer.is_some();
            page.write_back(true);
            self.vacant.push(slot);
        }
        if any_written {
            self.written.retain(|&slot| self.pages[usize::from(slot)].writer.is_some());
        }
    }
}

impl CachedPage {
    #[inline(always)]
    pub fn prefetch(&self, offset: usize, for_writing: bool) {
        host_page::prefetch(&self.present);
        host_page::prefetch(&self.bytes[offset]);
        if for_writing {
            self.dirty.prefetch(offset);
        }
    }

    /// Fills `bytes` from `offset`. Returns whether they are surely the newest.
    #[inline(always)]
    pub fn read(&mut self, offset: usize, bytes: &mut [u8]) -> bool {
        let range = offset..offset + bytes.len();
        self.fetch(&range);
        host_page::copy(bytes, &self.bytes[range.clone()]);
        self.writer.is_some() && self.dirty.covers(range) || self.host.holds(offset, bytes)
    }

    /// The first byte in `range`, which has been read, that somebody else has changed since.
    pub fn first_stale(&self, mut range: Range<usize>) -> Option<usize> {
        range.find(|&at| !self.dirty.contains(at) && !self.host.holds(at, &self.bytes[at..=at]))
    }

    /// Has the next read of `range` go to memory.
    pub fn forget(&mut self, range: Range<usize>) {
        self.present &= !lines(&range);
    }

    #[inline(always)]
    fn fetch(&mut self, range: &Range<usize>) {
        let missing = lines(range) & !self.present;
        if missing != 0 {
            self.fetch_lines(missing);
        }
    }

    fn fetch_lines(&mut self, mut lines: u32) {
        self.present |= lines;
        while lines != 0 {
            let start = lines.trailing_zeros() as usize * LINE;
            lines &= lines - 1;
            if self.writer.is_none() || self.dirty.first_in(start..start + LINE).is_none() {
                self.host.read(start, &mut self.bytes[start..start + LINE]);
                continue;
            }
            for at in (start..start + LINE).filter(|&at| !self.dirty.contains(at)) {
                self.host.read(at, &mut self.bytes[at..=at]);
            }
        }
    }

    fn write_back(&mut self, memory_exists: bool) {
        self.writer = None;
        self.dirty.drain(|range| {
            if memory_exists {
                self.host.write(range.start, &self.bytes[range]);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cached_page() -> (Cache, u16, HostPage) {
        // SAFETY: the page is leaked.
        let host = unsafe { HostPage::new(vec![0u8; PAGE].leak().as_mut_ptr() as u64) };
        let mut cache = Cache::default();
        let slot = cache.slot(host, 0);
        (cache, slot, host)
    }

    #[test]
    fn a_release_writes_back_only_the_written_bytes() {
        let (mut cache, slot, host) = cached_page();
        cache.write(slot, 1, &[7, 7], &Arc::default());
        host.write(3, &[9]);
        assert!(host.holds(0, &[0, 0, 0, 9]));
        assert_eq!(cache.unreleased(host, 0..4).map(|(byte, _)| byte), Some(1));
        cache.write_back(|_| Some(host));
        assert!(host.holds(0, &[0, 7, 7, 9]));
        assert!(cache.unreleased(host, 0..4).is_none());
    }

    #[test]
    fn a_whole_line_stays_stale_until_an_acquire_which_keeps_writes() {
        let (mut cache, slot, host) = cached_page();
        cache.write(slot, 0, &[7], &Arc::default());
        host.write(LINE - 1, &[1, 2]);
        let mut bytes = [0; LINE + 1];
        assert!(!cache.page(slot).read(0, &mut bytes));
        assert_eq!([bytes[0], bytes[LINE - 1], bytes[LINE]], [7, 0, 2]);
        assert_eq!(cache.page(slot).first_stale(0..LINE + 1), Some(LINE - 1));

        cache.invalidate();
        let slot = cache.slot(host, 0);
        cache.page(slot).read(0, &mut bytes);
        assert_eq!([bytes[0], bytes[LINE - 1], bytes[LINE]], [7, 1, 2]);
    }
}
