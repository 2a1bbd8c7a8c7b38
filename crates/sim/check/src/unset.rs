//! The bytes of device memory that nothing has set, and what has been made from them.
//!
//! Each byte has *differences*: the bits in which a wave's twin sees it otherwise, as `sim-isa`
//! explains. A new allocation has a fixed pattern of them. A byte that still has one of the pattern's
//! has only been copied, as padding is; any others were computed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use sim_gpu::{PAGE_BYTES, RangeMap};
use sim_isa::Decision;

use crate::memory::{PAGE, pages};
use crate::report::Spot;
use crate::state::State;

/// It turns zeros into a large number of any type, and adding to that changes it.
pub(crate) const PATTERN: [u8; 2] = [0xff, 0x7b];

/// The load by which unset bytes came into a wave.
pub(crate) struct Origin {
    pub load: Spot,
    /// `None` for LDS.
    pub address: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Unset {
    /// What has the pattern, outside `pages`.
    fresh: RangeMap<()>,
    /// What other processes can set unseen.
    shared: RangeMap<()>,
    pages: BTreeMap<u64, Box<Page>>,
    /// The pages that have been used since the last sweep.
    used: Vec<u64>,
}

pub(crate) struct Page {
    pub bits: [u8; PAGE],
    /// That of its latest computed bytes.
    pub origin: Option<Arc<Origin>>,
    is_used: bool,
}

pub(crate) fn is_computed(bits: &u8) -> bool {
    *bits != 0 && !PATTERN.contains(bits)
}

pub(crate) fn any(bits: &[u8]) -> bool {
    bits.iter().fold(0, |any, bits| any | bits) != 0
}

fn whole(page: u64) -> Range<u64> {
    page..page + PAGE_BYTES
}

impl Unset {
    /// `range` is a new allocation.
    pub fn allocate(&mut self, range: &Range<u64>) {
        self.define(range);
        if self.shared.within(range.clone()).next().is_none() {
            self.fresh.insert(range.clone(), ());
            // It may share its first and last pages with others.
            for page in [range.start, range.end - 1].map(|at| at / PAGE_BYTES * PAGE_BYTES) {
                if self.pages.contains_key(&page) {
                    self.page(page);
                }
            }
        }
    }

    pub fn share(&mut self, range: &Range<u64>, is_shared: bool) {
        self.define(range);
        self.shared.remove(range.clone());
        if is_shared {
            self.shared.insert(range.clone(), ());
        }
    }

    pub fn define(&mut self, range: &Range<u64>) {
        self.fresh.remove(range.clone());
        let gone = self.pages.extract_if(
            range.start / PAGE_BYTES * PAGE_BYTES..range.end,
            |&address, page| {
                pages(range.start.max(address)..range.end)
                    .take(1)
                    .for_each(|(_, bytes)| page.bits[bytes].fill(0));
                !any(&page.bits)
            },
        );
        gone.for_each(drop);
    }

    pub fn may_have(&self, page: u64) -> bool {
        self.pages.contains_key(&page) || self.fresh.within(whole(page)).next().is_some()
    }

    /// The page at `address`, which is made if need be.
    pub fn page(&mut self, address: u64) -> &mut Page {
        let page = self
            .pages
            .entry(address)
            .or_insert_with(|| Box::new(Page { bits: [0; PAGE], origin: None, is_used: false }));
        for (range, ()) in self.fresh.remove(whole(address)) {
            let bytes = (range.start - address) as usize..(range.end - address) as usize;
            bytes.clone().zip(&mut page.bits[bytes]).for_each(|(at, bits)| *bits = PATTERN[at % 2]);
        }
        if !std::mem::replace(&mut page.is_used, true) {
            self.used.push(address);
        }
        page
    }

    /// The same, if it has been made.
    #[inline]
    pub fn made(&mut self, address: u64) -> Option<&mut Page> {
        self.pages.get_mut(&address).map(|page| &mut **page)
    }

    /// Drops the pages that have been set whole.
    pub fn sweep(&mut self) {
        for address in self.used.drain(..) {
            match self.pages.get_mut(&address) {
                Some(page) if any(&page.bits) => page.is_used = false,
                _ => _ = self.pages.remove(&address),
            }
        }
    }

    /// The origin of the first computed byte in `range`.
    pub fn first_computed(&self, range: &Range<u64>) -> Option<Arc<Origin>> {
        self.pages.range(range.start / PAGE_BYTES * PAGE_BYTES..range.end).find_map(
            |(&address, page)| {
                let (_, bytes) = pages(range.start.max(address)..range.end).next()?;
                page.origin.clone().filter(|_| page.bits[bytes].iter().any(is_computed))
            },
        )
    }

    /// A copy engine moves the bytes of `from`, within device memory.
    pub fn copy(&mut self, to: u64, from: &Range<u64>) {
        self.define(&(to..to + (from.end - from.start)));
        for (address, bytes) in pages(from.clone()) {
            if !self.may_have(address) {
                continue;
            }
            let (start, source) =
                (to + (address + bytes.start as u64 - from.start), self.page(address));
            let (bits, origin) = (source.bits, source.origin.clone());
            let mut rest = &bits[bytes.clone()];
            for (address, part) in pages(start..start + bytes.len() as u64) {
                let (target, own);
                (target, (own, rest)) = (self.page(address), rest.split_at(part.len()));
                target.bits[part].copy_from_slice(own);
                target.origin = origin.clone().or(target.origin.take());
            }
        }
    }
}

/// What unset bytes have come to.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Decision(Decision),
    Output,
}

impl State {
    /// At `spot`, bytes from `origin` have come to a use.
    #[cold]
    pub fn report_unset(&mut self, origin: Option<&Origin>, spot: &Spot, used: Use) {
        let (title, verb) = match used {
            Use::Decision(Decision::Branch) => {
                ("uninitialised memory decides a branch", "branches on it")
            }
            Use::Decision(Decision::Address) => {
                ("uninitialised memory decides an address", "makes an address of it")
            }
            Use::Output => (
                "uninitialised memory decides a result",
                "gives the host what was computed from it",
            ),
        };
        let culprit = origin.map_or(spot.pc, |origin| origin.load.pc);
        self.reporter.finding(title, culprit, || {
            let Some(Origin { load, address }) = origin else { return spot.doing(verb) };
            let place = address.map_or("in the workgroup's shared memory".into(), |at| self.heap.place(at));
            let fix = "to fix it, set the memory first: neither hipMalloc, a pool nor __shared__ clears it";
            load.doing("reads it").and(place).and(spot.doing(verb)).and(fix)
        });
    }
}
