//! Shared virtual memory: the program's own pages, opened to GPUs at their own addresses.
//!
//! Attributes are kept and decide access. Pages never migrate.

use std::ops::Range;

use sim_machine::{Counter, GpuSet};

use super::host_pages::{host_mapping, host_pages_exist};
use super::{AddressSpace, Location, PAGE_BYTES, Region, overlap};
use crate::threads;

/// The driver's attributes of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SvmAttributes {
    /// A GPU id, 0 for the host, or [`Self::NOWHERE`].
    pub preferred_location: u32,
    /// The target of the last prefetch, in the same terms.
    pub prefetch_location: u32,
    /// The GPUs that may access the range and have it migrated.
    pub access: GpuSet,
    /// The GPUs that may access it where it is.
    pub access_in_place: GpuSet,
    /// The driver's `SVM_FLAG` bits.
    pub flags: u32,
    /// The base-2 logarithm of the pages that migrate together.
    pub granularity: u32,
    /// See [`Region::is_only_pinned`].
    pub is_only_pinned: bool,
}

/// Why a range cannot have SVM attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SvmError {
    /// The program has no mapping at some of its pages.
    NoSuchPages,
    /// It overlaps one of the driver's allocations.
    AlreadyMapped,
}

impl SvmAttributes {
    /// The location of a range that has none.
    pub const NOWHERE: u32 = u32::MAX;

    const HOST_ACCESS: u32 = 1;
    const COHERENT: u32 = 2;
    const GPU_READ_ONLY: u32 = 8;

    pub(super) fn initial(xnack: bool) -> Self {
        Self {
            preferred_location: Self::NOWHERE,
            prefetch_location: Self::NOWHERE,
            access: if xnack { GpuSet::MAX } else { 0 },
            access_in_place: 0,
            flags: Self::HOST_ACCESS | Self::COHERENT,
            granularity: 9,
            is_only_pinned: false,
        }
    }

    /// What holds throughout both ranges.
    fn common(self, other: Self) -> Self {
        let location = |a, b| if a == b { a } else { Self::NOWHERE };
        Self {
            preferred_location: location(self.preferred_location, other.preferred_location),
            prefetch_location: location(self.prefetch_location, other.prefetch_location),
            access: self.access & other.access,
            access_in_place: self.access_in_place & other.access_in_place,
            flags: self.flags & other.flags,
            granularity: self.granularity.min(other.granularity),
            is_only_pinned: self.is_only_pinned && other.is_only_pinned,
        }
    }

    /// The GPUs that may access the range in either way.
    pub fn gpus(&self) -> GpuSet {
        self.access | self.access_in_place
    }

    fn open_bytes(&self, range: &Range<u64>) -> u64 {
        if self.gpus() == 0 { 0 } else { range.end - range.start }
    }

    /// Whether a translation made under `self` is wrong under `new`.
    fn is_outdated_by(&self, new: &Self) -> bool {
        let differs = self.flags != new.flags || self.is_only_pinned != new.is_only_pinned;
        self.gpus() & !new.gpus() != 0 || (self.gpus() != 0 && differs)
    }

    /// What `gpu` finds at `address`, given that these attributes hold throughout `range`.
    pub(super) fn region(
        &self,
        gpu: usize,
        address: u64,
        range: Range<u64>,
        xnack: bool,
    ) -> Option<(Range<u64>, Region)> {
        if self.gpus() & (1 << gpu) == 0 {
            return None;
        }
        let (range, writable) = match !xnack && host_pages_exist(range.clone()) {
            true => (range, true),
            false => host_mapping(address).map(|(host, write)| (overlap(range, host), write))?,
        };
        let region = Region {
            host_offset: 0,
            writable: writable && self.flags & Self::GPU_READ_ONLY == 0,
            coherent: self.flags & Self::COHERENT != 0,
            location: Location::Host,
            is_only_pinned: self.is_only_pinned,
            owner: None,
        };
        Some((range, region))
    }
}

impl AddressSpace {
    /// Applies `change` to the attributes of every page of `range`.
    pub fn set_svm(
        &self,
        range: Range<u64>,
        change: impl Fn(&mut SvmAttributes),
    ) -> Result<(), SvmError> {
        self.check_svm_range(&range)?;
        let mut outdated = false;
        let mut tables = self.tables.write();
        let known = tables.svm.remove(range.clone());
        let mut set = |part: Range<u64>, old: Option<SvmAttributes>| {
            let before = old.unwrap_or(SvmAttributes::initial(self.xnack()));
            let mut after = before;
            change(&mut after);
            outdated |= before.is_outdated_by(&after);
            let was_open = old.map_or(0, |old| old.open_bytes(&part));
            self.counters
                .add(Counter::SvmBytesLive, after.open_bytes(&part).wrapping_sub(was_open));
            tables.svm.insert_merging(part, after);
        };
        let mut next = range.start;
        for (part, old) in known.into_iter().rev() {
            if next < part.start {
                set(next..part.start, None);
            }
            next = part.end;
            set(part, Some(old));
        }
        if next < range.end {
            set(next..range.end, None);
        }
        drop(tables);
        if outdated {
            self.shoot_down();
        }
        Ok(())
    }

    /// The attributes that hold throughout `range`, and the flags that are set anywhere in it.
    /// As in the driver, pages that were never given attributes count only if all are such.
    pub fn svm(&self, range: Range<u64>) -> Result<(SvmAttributes, u32), SvmError> {
        self.check_svm_range(&range)?;
        let initial = SvmAttributes::initial(self.xnack());
        let tables = self.tables.read();
        let parts = tables.svm.within(range).map(|(_, part)| (*part, part.flags));
        let summary = parts.reduce(|(a, any), (b, flags)| (a.common(b), any | flags));
        Ok(summary.unwrap_or((initial, initial.flags)))
    }

    /// Ends the SVM ranges of pages that the program is about to unmap.
    pub fn forget_host_pages(&self, range: Range<u64>) {
        // A device thread gets here only through the program's allocator, with pages of its own.
        if threads::is_device_thread() {
            return;
        }
        let pages = range.start..range.end.next_multiple_of(PAGE_BYTES);
        let removed = self.tables.write().svm.remove(pages);
        let open_bytes = removed.iter().map(|(part, attributes)| attributes.open_bytes(part)).sum();
        if open_bytes > 0 {
            self.counters.subtract(Counter::SvmBytesLive, open_bytes);
        }
        if open_bytes > 0 || self.xnack() {
            self.shoot_down();
        }
    }

    fn check_svm_range(&self, range: &Range<u64>) -> Result<(), SvmError> {
        if !host_pages_exist(range.clone()) {
            return Err(SvmError::NoSuchPages);
        }
        let tables = self.tables.read();
        match tables.mapped.iter().any(|table| table.within(range.clone()).next().is_some()) {
            true => Err(SvmError::AlreadyMapped),
            false => Ok(()),
        }
    }
}
