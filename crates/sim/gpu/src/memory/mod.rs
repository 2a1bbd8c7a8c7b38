//! The GPUs' page tables.
//!
//! A GPU address is never used as a host address: it may differ from the CPU's, or name VRAM that
//! the CPU cannot see.

mod bus;
mod host_pages;
mod lost_pages;
mod range_map;
mod shootdown;
mod svm;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::RwLock;
use sim_isa::Mapping;

pub(crate) use self::bus::TranslationCache;
pub use self::bus::{Bus, MemoryFault};
pub use self::host_pages::host_pages_exist;
pub use self::lost_pages::absorb_page_fault;
pub use self::range_map::RangeMap;
pub(crate) use self::shootdown::Reader;
use self::shootdown::Shootdown;
pub use self::svm::{SvmAttributes, SvmError};
use crate::{Counters, Observer};

/// The unit of mapping.
pub const PAGE_BYTES: u64 = 4096;

/// Where memory physically is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In the memory of the GPU with this number.
    Vram(usize),
    /// In system memory.
    Host,
    /// A page of doorbells or registers.
    Registers,
}

/// What a page table says of a range of GPU addresses.
#[derive(Clone)]
pub struct Region {
    /// What to add, wrapping, to a GPU address to find the byte in this process.
    pub host_offset: u64,
    /// Whether the GPU may write.
    pub writable: bool,
    /// Whether the memory is fine-grained: coherent without a fence.
    pub coherent: bool,
    /// Where the memory is.
    pub location: Location,
    /// Whether these are the program's own pages, open only because some of their bytes have been
    /// pinned. Nothing but the checking mode knows or cares.
    pub is_only_pinned: bool,
    /// Kept alive until no device thread can reach the memory.
    pub owner: Option<Arc<dyn Any + Send + Sync>>,
}

/// The page tables of all GPUs for this process.
pub struct AddressSpace {
    tables: RwLock<Tables>,
    xnack: AtomicBool,
    shootdown: Shootdown,
    counters: Counters,
    observers: &'static [Box<dyn Observer>],
}

struct Tables {
    /// The driver's allocations, for each GPU.
    mapped: Vec<RangeMap<Region>>,
    /// The program's own pages, at their own addresses. These never overlap the others.
    svm: RangeMap<SvmAttributes>,
}

impl AddressSpace {
    /// The name of the file behind device memory, by which its CPU mappings are recognised.
    pub const BACKING_NAME: &str = "rocdev-gpu-memory";

    pub(crate) fn new(
        gpus: usize,
        counters: Counters,
        observers: &'static [Box<dyn Observer>],
    ) -> Self {
        let mapped = (0..gpus).map(|_| RangeMap::default()).collect();
        Self {
            tables: RwLock::new(Tables { mapped, svm: RangeMap::default() }),
            xnack: AtomicBool::new(false),
            shootdown: Shootdown::default(),
            counters,
            observers,
        }
    }

    /// Enters `range` in a GPU's page table, over whatever was there.
    ///
    /// # Safety
    /// The host memory must stay valid, for writes too if it is writable, until it is unmapped;
    /// or be the program's own, whose page faults go to [`absorb_page_fault`].
    pub unsafe fn map(&self, gpu: usize, range: Range<u64>, region: Region) {
        // The C library unmaps pages unseen, so an SVM range may linger where this one goes.
        self.forget_host_pages(range.clone());
        self.unmap([gpu], range.clone());
        self.tables.write().mapped[gpu].insert(range.clone(), region.clone());
        self.observers.iter().for_each(|observer| observer.mapped(gpu, range.clone(), &region));
    }

    /// Removes `range` from the page tables of `gpus`. On return, they no longer touch its memory.
    pub fn unmap(&self, gpus: impl IntoIterator<Item = usize>, range: Range<u64>) {
        let mut removed = Vec::new();
        let mut tables = self.tables.write();
        for gpu in gpus {
            let parts = tables.mapped[gpu].remove(range.clone());
            removed.extend(parts.into_iter().map(|part| (gpu, part)));
        }
        drop(tables);
        if !removed.is_empty() {
            self.shoot_down();
        }
        for (gpu, (part, region)) in removed {
            self.observers
                .iter()
                .for_each(|observer| observer.unmapped(gpu, part.clone(), &region));
        }
    }

    /// Whether GPUs fault the program's pages in on demand.
    pub fn xnack(&self) -> bool {
        self.xnack.load(Relaxed)
    }

    /// Turns [`Self::xnack`] on or off.
    pub fn set_xnack(&self, on: bool) {
        self.xnack.store(on, Relaxed);
    }

    /// The region in which a GPU finds `address`.
    pub fn region(&self, gpu: usize, address: u64) -> Option<(Range<u64>, Region)> {
        let tables = self.tables.read();
        if let Some((range, region)) = tables.mapped[gpu].get(address) {
            return Some((range, region.clone()));
        }
        let (range, attributes) = match tables.svm.get(address) {
            Some((range, attributes)) => (range, *attributes),
            None => (tables.svm.gap_around(address), SvmAttributes::initial(self.xnack())),
        };
        let unmapped = tables.mapped[gpu].gap_around(address);
        drop(tables);
        attributes.region(gpu, address, overlap(range, unmapped), self.xnack())
    }

    pub(crate) fn translate(&self, gpu: usize, address: u64) -> Option<Mapping> {
        let (range, region) = self.region(gpu, address)?;
        Some(Mapping {
            start: range.start,
            len: range.end - range.start,
            host: range.start.wrapping_add(region.host_offset) as *mut u8,
            writable: region.writable,
            fine_grained: region.coherent,
        })
    }

    /// Where `gpu` finds the program's byte at `host`: there, unless it is pinned elsewhere.
    #[cold]
    fn address_of(&self, gpu: usize, host: u64) -> u64 {
        let tables = self.tables.read();
        let pinned = tables.mapped[gpu].within(0..u64::MAX).find_map(|(range, region)| {
            Some(host.wrapping_sub(region.host_offset)).filter(|address| range.contains(address))
        });
        pinned.unwrap_or(host)
    }

    /// Changes whenever a translation may have become wrong.
    pub fn generation(&self) -> u64 {
        self.shootdown.generation()
    }

    pub(crate) fn reader(&'static self) -> Reader {
        self.shootdown.reader()
    }

    pub(crate) fn shoot_down(&self) {
        self.shootdown.run();
    }
}

fn overlap(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}
