//! The page of host memory through which processes share an event.
//!
//! Records are numbered from one, across all processes. A record is reached when its number, or a
//! later one, is in its slot; so records on different streams may be reached in any order.
//!
//! The page is a System V segment, marked for removal from the start. Linux still lets others attach
//! it, so it needs no descriptor and leaves nothing behind, however its processes end.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{io, mem, ptr};

use crate::{Error, IpcHandle, Result};

/// Names the layout of the page and of its handle, and their version.
const FORMAT: &str = "event 1";
pub(super) const BYTES: usize = 4096;
const SLOTS: usize = 496;

#[repr(C)]
struct Layout {
    /// Tells this segment from a later one with the same id.
    nonce: AtomicU64,
    records: AtomicU64,
    /// The CPU's atomics stay off the cache lines that GPUs write.
    _apart: [u64; 14],
    slots: [AtomicU64; SLOTS],
}

const _: () = assert!(size_of::<Layout>() == BYTES);

#[derive(Debug)]
pub(super) struct Page {
    id: i32,
    address: usize,
}

impl Page {
    pub fn new() -> Result<Self> {
        let refused = |error: io::Error| Error::NoSharedMemory(error.kind());
        // SAFETY: this only makes a segment.
        let id = unsafe { libc::shmget(libc::IPC_PRIVATE, BYTES, 0o600) };
        if id < 0 {
            return Err(refused(io::Error::last_os_error()));
        }
        let page = Self::attach(id);
        // SAFETY: this command takes no buffer.
        unsafe { libc::shmctl(id, libc::IPC_RMID, ptr::null_mut()) };
        let page = page.map_err(refused)?;
        page.layout().nonce.store(RandomState::new().hash_one(id), Relaxed);
        Ok(page)
    }

    pub fn open(handle: &IpcHandle) -> Result<Self> {
        let [id, nonce]: [u64; 2] = handle.unseal(FORMAT)?;
        let id = Some(id as i32).filter(|&id| status(id).is_some_and(|it| it.shm_segsz == BYTES));
        let page = id.and_then(|id| Self::attach(id).ok());
        let page = page.filter(|page| page.layout().nonce.load(Relaxed) == nonce);
        Ok(page.ok_or(memory::Error::Unavailable)?)
    }

    pub fn handle(&self) -> IpcHandle {
        IpcHandle::seal(FORMAT, [self.id as u64, self.layout().nonce.load(Relaxed)])
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// The number of the latest record, or zero.
    pub fn latest(&self) -> u64 {
        self.layout().records.load(Acquire)
    }

    /// Numbers a new record.
    pub fn begin_record(&self) -> u64 {
        self.layout().records.fetch_add(1, AcqRel) + 1
    }

    /// Where in the page a GPU stores `record` when it is reached.
    pub fn offset_of(&self, record: u64) -> usize {
        ptr::from_ref(self.slot(record)).addr() - self.address
    }

    pub fn mark_reached(&self, record: u64) {
        self.slot(record).fetch_max(record, Release);
    }

    pub fn is_reached(&self, record: u64) -> bool {
        self.slot(record).load(Acquire) >= record
    }

    /// Whether every other user has closed the event or ended.
    pub fn is_abandoned(&self) -> bool {
        status(self.id).is_some_and(|status| status.shm_nattch == 1)
    }

    fn attach(id: i32) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let address = unsafe { libc::shmat(id, ptr::null(), 0) };
        if address as isize == -1 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice concerns only children, which would otherwise count as users.
        unsafe { libc::madvise(address, BYTES, libc::MADV_DONTFORK) };
        Ok(Self { id, address: address as usize })
    }

    fn slot(&self, record: u64) -> &AtomicU64 {
        &self.layout().slots[record as usize % SLOTS]
    }

    fn layout(&self) -> &Layout {
        // SAFETY: a page is attached until the drop, and all that changes in it is atomic.
        unsafe { &*(self.address as *const Layout) }
    }
}

fn status(id: i32) -> Option<libc::shmid_ds> {
    // SAFETY: the structure is plain numbers, and is all that the call writes.
    unsafe {
        let mut status = mem::zeroed();
        (libc::shmctl(id, libc::IPC_STAT, &mut status) == 0).then_some(status)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: the address was attached by `attach`, and no borrow of it is left.
        unsafe { libc::shmdt(self.address as _) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_reached_in_any_order_until_the_last_user_leaves() {
        let here = Page::new().unwrap();
        let (handle, there) = (here.handle(), Page::open(&here.handle()).unwrap());
        assert!(there.is_reached(there.latest()));
        let (first, second) = (here.begin_record(), there.begin_record());
        there.mark_reached(second);
        assert!(here.is_reached(here.latest()) && !here.is_reached(first));
        assert!(!here.is_abandoned());
        drop(there);
        assert!(here.is_abandoned());
        drop(here);
        assert!(Page::open(&handle).is_err());
    }
}
