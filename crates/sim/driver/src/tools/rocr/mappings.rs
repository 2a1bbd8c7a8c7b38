//! Follows virtual-memory mappings, and memory that processes share.
//!
//! Their memory must go when the program says so, since others may be counting on it. Only their
//! addresses are kept from reuse, so that a stale pointer leads nowhere.

use std::collections::VecDeque;
use std::ops::Range;

use parking_lot::Mutex;
use sim_check::{Block, Origin};
use sim_gpu::PAGE_BYTES;

use super::table::wrap;
use super::{Handle, SUCCESS, Status};
use crate::sys;
use crate::tools::with_check;

const MAX_HELD_RANGES: usize = 256;
/// Less than a hundredth of the address space.
const MAX_HELD_BYTES: u64 = 1 << 40;

/// Oldest first.
static HELD: Mutex<VecDeque<HeldAddresses>> = Mutex::new(VecDeque::new());

/// A mapping that allows no access.
struct HeldAddresses(Range<u64>);

impl HeldAddresses {
    /// Fails if anything lies there.
    fn new(range: Range<u64>) -> Option<Self> {
        let (at, len) = (range.start as *mut _, (range.end - range.start) as usize);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: a new mapping, which replaces nothing.
        (unsafe { sys::mmap(at, len, libc::PROT_NONE, flags, -1, 0) } == at).then(|| Self(range))
    }

    fn len(&self) -> u64 {
        self.0.end - self.0.start
    }
}

impl Drop for HeldAddresses {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { sys::munmap(self.0.start as *mut _, self.len() as usize) };
    }
}

fn hold(range: Range<u64>) {
    let mut held = HELD.lock();
    held.extend(HeldAddresses::new(range));
    while held.len() > MAX_HELD_RANGES
        || held.iter().map(HeldAddresses::len).sum::<u64>() > MAX_HELD_BYTES
    {
        held.pop_front();
    }
}

/// A program that asks for particular addresses may be counting on those that it has given back.
fn make_way(wanted: u64) {
    if wanted != 0 {
        HELD.lock().clear();
    }
}

fn add(start: u64, size: u64, origin: Origin) {
    let padded = start..(start + size).next_multiple_of(PAGE_BYTES);
    with_check(|check| check.allocated(Block::new(start..start + size, padded, origin)));
}

/// Ends a block before `call` frees its addresses for another thread's use, unless `call` fails.
fn remove(address: u64, origin: Origin, call: impl FnOnce() -> Status) -> (Status, Option<Block>) {
    let mut block = with_check(|check| check.removing(address, origin)).flatten();
    let status = call();
    if let Some(block) = block.take_if(|_| status != SUCCESS) {
        with_check(|check| check.allocated(block));
    }
    (status, block)
}

wrap! {
    amd[256] ipc_create(address: u64, size: u64, handle: usize);
    amd[440] export_dmabuf(address: u64, size: u64, descriptor: usize, offset: usize);
    amd[264] ipc_attach(handle: usize, size: u64, count: u32, agents: usize, address: *mut u64);
    amd[272] ipc_detach(address: u64);
    amd[456] reserve(address: usize, size: u64, wanted: u64, flags: u64);
    amd[464] unreserve(address: u64, size: u64);
    amd[488] map(address: u64, size: u64, offset: u64, memory: Handle, flags: u64);
    amd[496] unmap(address: u64, size: u64);
    amd[568] reserve_aligned(address: usize, size: u64, wanted: u64, alignment: u64, flags: u64);
}

unsafe extern "C" fn ipc_create(address: u64, size: u64, handle: usize) -> Status {
    with_check(|check| check.exported(address, size));
    // SAFETY: the caller's arguments.
    unsafe { next::ipc_create(address, size, handle) }
}

unsafe extern "C" fn export_dmabuf(
    address: u64,
    size: u64,
    descriptor: usize,
    offset: usize,
) -> Status {
    with_check(|check| check.exported(address, size));
    // SAFETY: the caller's arguments.
    unsafe { next::export_dmabuf(address, size, descriptor, offset) }
}

unsafe extern "C" fn ipc_attach(
    handle: usize,
    size: u64,
    count: u32,
    agents: usize,
    address: *mut u64,
) -> Status {
    // SAFETY: the caller's arguments. On success `address` is filled.
    unsafe {
        let status = next::ipc_attach(handle, size, count, agents, address);
        if status == SUCCESS && size > 0 {
            add(address.read(), size, Origin::Import);
        }
        status
    }
}

unsafe extern "C" fn ipc_detach(address: u64) -> Status {
    // SAFETY: the caller's argument.
    let (status, block) = remove(address, Origin::Import, || unsafe { next::ipc_detach(address) });
    block.into_iter().for_each(|block| hold(block.padded));
    status
}

unsafe extern "C" fn reserve(address: usize, size: u64, wanted: u64, flags: u64) -> Status {
    make_way(wanted);
    // SAFETY: the caller's arguments.
    unsafe { next::reserve(address, size, wanted, flags) }
}

unsafe extern "C" fn reserve_aligned(
    address: usize,
    size: u64,
    wanted: u64,
    alignment: u64,
    flags: u64,
) -> Status {
    make_way(wanted);
    // SAFETY: the caller's arguments.
    unsafe { next::reserve_aligned(address, size, wanted, alignment, flags) }
}

unsafe extern "C" fn unreserve(address: u64, size: u64) -> Status {
    // SAFETY: the caller's arguments.
    let status = unsafe { next::unreserve(address, size) };
    if status == SUCCESS {
        hold(address..address + size);
    }
    status
}

unsafe extern "C" fn map(
    address: u64,
    size: u64,
    offset: u64,
    memory: Handle,
    flags: u64,
) -> Status {
    // SAFETY: the caller's arguments.
    let status = unsafe { next::map(address, size, offset, memory, flags) };
    if status == SUCCESS && size > 0 {
        add(address, size, Origin::Mapping);
    }
    status
}

unsafe extern "C" fn unmap(address: u64, size: u64) -> Status {
    // SAFETY: the caller's arguments.
    remove(address, Origin::Mapping, || unsafe { next::unmap(address, size) }).0
}
