//! The host memory through which processes share an event.
//!
//! Records are numbered upwards across all processes, and each has a slot. A record is reached when
//! its number, or a later one, is in its slot; so records on different streams may be reached in any
//! order. A slot that one process is still to write is never given to another, so a record whose
//! maker has died stays unreached.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{io, ptr};

use bytemuck::{Pod, Zeroable};
use memory::Handle as IpcHandle;
use memory::handle::{seal, unseal};

use super::presence::Presence;
use super::segment::Segment;
use crate::error::{Error, Result};

/// Names the layout of the page and of its handle, and their version.
const FORMAT: &str = "event 2";
/// Tells a page from any other shared memory, which a made-up handle must not get GPUs to write.
const MARK: u64 = u64::from_ne_bytes(*b"rocdevE2");
pub(super) const BYTES: usize = 8192;
const SLOTS: usize = 496;

#[repr(C)]
struct Layout {
    mark: AtomicU64,
    /// Tells this segment from a later one with the same id.
    nonce: AtomicU64,
    records: AtomicU64,
    /// The [`Claim`] on each slot.
    claims: [AtomicU64; SLOTS],
    /// The CPU's atomics stay off the cache lines that GPUs write.
    _apart: [u64; 29],
    slots: [AtomicU64; SLOTS],
}

const _: () = assert!(size_of::<Layout>() == BYTES);

/// The latest record that a slot was given to.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Claim {
    /// The low half of its number.
    record: u32,
    /// The [`Presence`] of the process that made it.
    maker: i32,
}

#[derive(Debug)]
pub(super) struct Page(Segment);

impl Page {
    pub fn new() -> Result<Self> {
        let page = Self(Segment::new(BYTES)?);
        page.layout().mark.store(MARK, Relaxed);
        page.layout().nonce.store(RandomState::new().hash_one(page.0.id), Relaxed);
        Ok(page)
    }

    pub fn open(handle: &IpcHandle) -> Result<Self> {
        let [id, nonce]: [u64; 2] = unseal(handle, FORMAT)?;
        let is_named = |page: &Self| {
            page.layout().mark.load(Relaxed) == MARK && page.layout().nonce.load(Relaxed) == nonce
        };
        let page = Segment::open(id as i32, BYTES).map(Self).filter(is_named);
        Ok(page.ok_or(memory::Error::Unavailable)?)
    }

    pub fn handle(&self) -> IpcHandle {
        seal(FORMAT, [self.0.id as u64, self.layout().nonce.load(Relaxed)])
    }

    pub fn address(&self) -> usize {
        self.0.address
    }

    /// The number of the latest record, or zero.
    pub fn latest(&self) -> u64 {
        self.layout().records.load(Acquire)
    }

    /// Numbers a new record. If every slot awaits one, it shares a slot with its maker's own.
    pub fn begin_record(&self, maker: Presence) -> Result<u64> {
        let claim = |may_share| {
            let mut numbers = (1..=SLOTS as u64).map(|step| self.latest().wrapping_add(step));
            numbers.find(|&record| self.try_claim(record, maker, may_share))
        };
        let record = claim(false).or_else(|| claim(true));
        let record = record.ok_or(Error::NoSharedMemory(io::ErrorKind::ResourceBusy))?;
        self.layout().records.fetch_max(record, AcqRel);
        Ok(record)
    }

    /// Where in the page a GPU stores `record` when it is reached.
    pub fn offset_of(&self, record: u64) -> usize {
        ptr::from_ref(self.slot(record)).addr() - self.address()
    }

    pub fn mark_reached(&self, record: u64) {
        self.slot(record).fetch_max(record, Release);
    }

    /// Gives up a record of this process's that could not be submitted.
    pub fn abandon(&self, record: u64) {
        let claim = Claim { record: record as u32, maker: Presence::NOBODY.0 };
        self.claim(record).store(bytemuck::cast(claim), Release);
    }

    pub fn is_reached(&self, record: u64) -> bool {
        self.slot(record).load(Acquire) >= record
    }

    /// Whether `record` will never be reached. Asking takes a system call.
    pub fn is_abandoned(&self, record: u64) -> bool {
        let Claim { maker, .. } = bytemuck::cast(self.claim(record).load(Acquire));
        // In this order, since a process may reach its record and then end.
        Presence(maker).has_ended() && !self.is_reached(record)
    }

    fn try_claim(&self, record: u64, Presence(maker): Presence, may_share: bool) -> bool {
        let claimed = self.claim(record).fetch_update(AcqRel, Acquire, |earlier| {
            let earlier: Claim = bytemuck::cast(earlier);
            let is_newer = (record as u32).wrapping_sub(earlier.record).cast_signed() > 0;
            let is_vacant = self.slot(record).load(Acquire) as u32 == earlier.record;
            let is_usable = is_vacant || may_share && earlier.maker == maker;
            (is_newer && is_usable).then(|| bytemuck::cast(Claim { record: record as u32, maker }))
        });
        claimed.is_ok()
    }

    fn claim(&self, record: u64) -> &AtomicU64 {
        &self.layout().claims[record as usize % SLOTS]
    }

    fn slot(&self, record: u64) -> &AtomicU64 {
        &self.layout().slots[record as usize % SLOTS]
    }

    fn layout(&self) -> &Layout {
        // SAFETY: the segment is this large and attached until the drop, and all that changes in it
        // is atomic.
        unsafe { &*(self.address() as *const Layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stands for a process, which ends when the segment is dropped.
    fn process() -> (Presence, Segment) {
        let segment = Segment::new(1).unwrap();
        (Presence(segment.id), segment)
    }

    #[test]
    fn records_are_reached_in_any_order_until_the_last_user_leaves() {
        let (here, (maker, _alive)) = (Page::new().unwrap(), process());
        let (handle, there) = (here.handle(), Page::open(&here.handle()).unwrap());
        assert!(there.is_reached(there.latest()));
        let [first, second] = [&here, &there].map(|page| page.begin_record(maker).unwrap());
        there.mark_reached(second);
        assert!(here.is_reached(here.latest()) && !here.is_reached(first));
        drop((here, there));
        assert!(Page::open(&handle).is_err());
    }

    #[test]
    fn a_dead_makers_record_stays_unreached_however_many_follow() {
        let (page, (mortal, life), (other, _alive)) = (Page::new().unwrap(), process(), process());
        let [done, lost] = [(); 2].map(|()| page.begin_record(mortal).unwrap());
        page.mark_reached(done);
        assert!(!page.is_abandoned(lost));
        drop(life);
        let later: Vec<_> = (0..3 * SLOTS).map(|_| page.begin_record(other).unwrap()).collect();
        assert!(later.is_sorted() && later.iter().all(|&record| !page.is_abandoned(record)));
        later.into_iter().for_each(|record| page.mark_reached(record));
        assert!(page.is_abandoned(lost) && !page.is_reached(lost) && !page.is_abandoned(done));
    }

    #[test]
    fn a_made_up_handle_opens_no_other_shared_memory() {
        let foreign = Segment::new(BYTES).unwrap();
        assert!(Page::open(&seal(FORMAT, [foreign.id as u64, 0])).is_err());
    }
}
