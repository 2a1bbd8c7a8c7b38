//! Addresses that one graph has reserved.

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use queue::Strand;

use super::ledger::{Claim, Grant, Ledger};
use crate::device::{Device, PerDevice};
use crate::error::Result;

/// Segments of at least this size are aligned to it, so that the GPU can use large pages.
const LARGE_PAGE: usize = 2 << 20;

/// Locked before the memory map and any queue.
static LEDGERS: PerDevice<OnceLock<Mutex<Ledger>>> = PerDevice::new();

pub(super) fn ledger(device: Device) -> MutexGuard<'static, Ledger> {
    LEDGERS.of(device).get_or_init(|| Mutex::new(Ledger::new(device))).lock()
}

/// It lasts as long as any allocation in it, and then until the work that used it has finished.
pub(super) struct Segment {
    pub device: Device,
    pub address: usize,
    pub size: usize,
}

impl Segment {
    /// At least `size` bytes of addresses on `device`, for the kernels of `users`.
    pub fn new(device: Device, size: usize, users: &[usize]) -> Result<Arc<Self>> {
        let memory = device.runtime().memory();
        let size = size.next_multiple_of(memory.granularity(device.index())?);
        let address = memory.reserve(size, if size < LARGE_PAGE { 0 } else { LARGE_PAGE }, 0)?;
        ledger(device).add(address, size, users.to_vec());
        Ok(Arc::new(Self { device, address, size }))
    }

    /// Holds its memory for the later work of `strand`, and returns true, if it has any.
    pub fn hold_if_backed(&self, claim: Claim, strand: &Strand) -> Result<bool> {
        let grant = ledger(self.device).hold(claim);
        self.follow(grant, claim, strand)
    }

    /// Holds memory for the later work of `strand`: its own, another graph's or new.
    pub fn hold(&self, claim: Claim, strand: &Strand) -> Result<()> {
        loop {
            let mut books = ledger(self.device);
            let mut grant = books.hold(claim);
            if let Grant::Bare = grant {
                if !books.share(claim)? {
                    books.evict_for(self.address);
                    let allocate = || self.device.allocate_physical(self.size);
                    let physical = MutexGuard::unlocked(&mut books, allocate)?;
                    books.back(claim, physical)?;
                }
                grant = books.hold(claim);
            }
            drop(books);
            if self.follow(grant, claim, strand)? {
                return Ok(());
            }
        }
    }

    /// Does the waiting that `grant` asks for, and returns whether the segment is held.
    fn follow(&self, grant: Grant, claim: Claim, strand: &Strand) -> Result<bool> {
        let runtime = self.device.runtime();
        match grant {
            Grant::Bare => Ok(false),
            Grant::Contended(own) => {
                self.device.wait(&runtime.work_before(own.apart_from(0))?).map(|()| false)
            }
            Grant::Held { earlier, has_moved } => {
                let mut waited =
                    earlier.apart_from(claim.stream).try_for_each(|end| strand.wait_for(end));
                if has_moved {
                    // A marker, so that no cache keeps the memory under its other addresses.
                    waited = waited.and_then(|()| strand.completion().map(drop));
                    runtime.context.waiter.begin_host_epoch();
                }
                waited.inspect_err(|_| ledger(self.device).release(self.address, None))?;
                Ok(true)
            }
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        struct Unused(Device, usize, usize);

        impl Drop for Unused {
            fn drop(&mut self) {
                let &mut Self(device, address, size) = self;
                ledger(device).remove(address);
                let _ = device.runtime().memory().unreserve(address, size);
            }
        }

        let &mut Self { device, address, size } = self;
        let runtime = device.runtime();
        if runtime.check().is_ok() {
            let uses = ledger(device).uses_of(address).clone();
            runtime.release_after(
                runtime.work_before(uses.apart_from(0)),
                Unused(device, address, size),
            );
        }
    }
}
