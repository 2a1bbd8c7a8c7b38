//! The file behind all memory that the driver itself provides.
//!
//! It is one sparse file in memory, and the device files are descriptors of it, so an allocation's
//! "mmap offset" is a real offset and its pages cost nothing until they are touched. Offsets are
//! never reused. Freeing punches a hole.
//!
//! Another process shares an allocation by opening the same file. Every holder keeps a read lock on
//! its range, which the kernel drops even if the holder dies, and whoever can get the write lock
//! punches the hole.

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::{io, mem, ptr, slice};

use parking_lot::Mutex;
use rustix::fs::{FallocateFlags, fallocate};
use sim_gpu::{AddressSpace, Counters, Location, PAGE_BYTES};
use sim_machine::{Counter, Gpu};

use crate::ledger::Account;
use crate::sys::{self, ENOMEM, Result};

const FILE_BYTES: u64 = 1 << 61;

pub struct Store {
    pub file: File,
    next_offset: AtomicU64,
    gpus: &'static [Gpu],
    pub account: Account,
    /// Allocations that were freed here while somebody else still held them.
    orphans: Mutex<Vec<Extent>>,
    counters: Counters,
}

/// Where an allocation lies in its file. The page before it is for its label, once it is shared.
#[derive(Clone, Copy)]
pub struct Extent {
    pub offset: u64,
    pub size: u64,
    pub location: Location,
}

/// An allocation's pages, and the simulator's own mapping of them.
pub struct Backing {
    store: &'static Store,
    /// The file, if it is not this store's own allocation.
    pub foreign_file: Option<File>,
    pub extent: Extent,
    /// The address of the mapping.
    pub view: u64,
    is_shared: AtomicBool,
}

impl Store {
    /// Offsets from here up lie outside the file, and can stand for something else.
    pub const END: u64 = FILE_BYTES;

    pub fn new(
        gpus: &'static [Gpu],
        account: Account,
        counters: Counters,
    ) -> io::Result<&'static Self> {
        let file = sys::memory_file(AddressSpace::BACKING_NAME)?;
        file.set_len(FILE_BYTES)?;
        Ok(Box::leak(Box::new(Self {
            file,
            next_offset: AtomicU64::new(0),
            gpus,
            account,
            orphans: Mutex::default(),
            counters,
        })))
    }

    /// New zeroed pages, at an offset that is a multiple of `alignment`.
    pub fn allocate(
        &'static self,
        size: u64,
        alignment: u64,
        location: Location,
    ) -> Result<Backing> {
        if let Location::Vram(gpu) = location {
            self.reclaim_orphans();
            self.account.take_vram(gpu, size, self.gpus[gpu].vram_bytes)?;
            self.counters.add(Counter::VramAllocations, 1);
            self.counters.add(Counter::VramBytesLive, size);
        }
        let start = self.next_offset.fetch_add(size + PAGE_BYTES + alignment, Relaxed);
        let extent =
            Extent { offset: (start + PAGE_BYTES).next_multiple_of(alignment), size, location };
        let view = extent.map(&self.file).inspect_err(|_| self.refund(extent))?;
        Ok(Backing { store: self, foreign_file: None, extent, view, is_shared: false.into() })
    }

    /// Pages that somebody else allocated. `file` must already hold them.
    pub fn adopt(&'static self, file: File, extent: Extent) -> Result<Backing> {
        let view = extent.map(&file)?;
        Ok(Backing { store: self, foreign_file: Some(file), extent, view, is_shared: true.into() })
    }

    pub fn free_vram(&self, gpu: usize) -> u64 {
        self.reclaim_orphans();
        self.gpus[gpu].vram_bytes.saturating_sub(self.account.vram_in_use(gpu))
    }

    fn reclaim_orphans(&self) {
        self.orphans.lock().retain(|&extent| {
            let is_gone = extent.discard_unless_held(&self.file);
            if is_gone {
                self.refund(extent);
            }
            !is_gone
        });
    }

    fn refund(&self, extent: Extent) {
        if let Location::Vram(gpu) = extent.location {
            self.account.return_vram(gpu, extent.size);
            self.counters.subtract(Counter::VramBytesLive, extent.size);
        }
    }
}

impl Extent {
    /// Keeps the pages in being for as long as `file` is open.
    pub fn hold(self, file: &File) -> Result {
        Ok(self.lock(file, libc::F_RDLCK)?)
    }

    fn map(self, file: &File) -> Result<u64> {
        let (len, offset) = (self.size as usize, self.offset as i64);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, at an address of the kernel's choice.
        match unsafe {
            sys::mmap(ptr::null_mut(), len, access, libc::MAP_SHARED, file.as_raw_fd(), offset)
        } {
            libc::MAP_FAILED => Err(ENOMEM),
            view => Ok(view as u64),
        }
    }

    fn lock(self, file: &File, kind: c_int) -> io::Result<()> {
        sys::set_lock(file, kind, &(self.offset..self.offset + self.size))
    }

    fn discard(self, file: &File) {
        let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        _ = fallocate(file, mode, self.offset - PAGE_BYTES, self.size + PAGE_BYTES);
    }

    /// Gives up `file`'s hold. Returns whether it was the last.
    fn discard_unless_held(self, file: &File) -> bool {
        _ = self.lock(file, libc::F_UNLCK);
        let is_last = self.lock(file, libc::F_WRLCK).is_ok();
        if is_last {
            self.discard(file);
            _ = self.lock(file, libc::F_UNLCK);
        }
        is_last
    }
}

impl Backing {
    pub fn file(&self) -> &File {
        self.foreign_file.as_ref().unwrap_or(&self.store.file)
    }

    /// A further mapping of the pages, which the caller owns.
    pub fn map_again(&self) -> Result<u64> {
        self.extent.map(self.file())
    }

    /// Prepares for others to hold the pages too.
    pub fn share(&self) -> Result {
        self.is_shared.store(true, Relaxed);
        self.extent.hold(self.file())
    }

    /// Keeps the pages for ever, as words that the host and the device both use.
    pub fn into_words(self: Arc<Self>) -> &'static [AtomicU64] {
        let (words, count) = (self.view as *const AtomicU64, self.extent.size as usize / 8);
        mem::forget(self);
        // SAFETY: the mapping is that long, and is never dropped now.
        unsafe { slice::from_raw_parts(words, count) }
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and page tables keep the value alive.
        unsafe { sys::munmap(self.view as *mut _, self.extent.size as usize) };
        let is_gone = match *self.is_shared.get_mut() {
            true => self.extent.discard_unless_held(self.file()),
            false => {
                self.extent.discard(self.file());
                true
            }
        };
        match (self.foreign_file.is_some(), is_gone) {
            (true, _) => {}
            (false, true) => self.store.refund(self.extent),
            (false, false) => self.store.orphans.lock().push(self.extent),
        }
    }
}
