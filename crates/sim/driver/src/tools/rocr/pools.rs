//! Gives allocations from ROCr's pools a red zone, and a quarantine when they are freed.
//!
//! Both stay hidden: ROCr's answers about a pointer are corrected to what they would be without.

use std::ffi::c_void;

use sim_check::{Block, Check, Origin, RED_ZONE_BYTES};
use sim_gpu::PAGE_BYTES;

use super::table::wrap;
use super::{Handle, INVALID_ALLOCATION, OUT_OF_RESOURCES, SUCCESS, Status};
use crate::tools::{release, with_check};

const AGENT_INFO_MEMORY_AVAIL: u32 = 0xa015;
/// Larger allocations have a mapping of their own, with unmapped pages around it.
const LARGEST_PACKED: u64 = 2 << 20;

/// The start of `hsa_amd_pointer_info_t`.
#[repr(C)]
struct PointerInfo {
    struct_size: u32,
    /// 0 for memory that ROCr does not know.
    kind: u32,
    addresses: [u64; 2],
    size: u64,
}

wrap! {
    core[64] agent_get_info(agent: Handle, attribute: u32, value: *mut c_void);
    core[280] memory_allocate(region: Handle, size: u64, address: *mut u64);
    core[288] memory_free(address: u64);
    amd[120] pool_allocate(pool: Handle, size: u64, flags: u32, address: *mut u64);
    amd[128] pool_free(address: u64);
    amd[240] pointer_info(address: u64, info: *mut PointerInfo, allocator: usize, count: usize, agents: usize);
    amd[256] ipc_memory_create(address: u64, size: u64, handle: usize);
    amd[472] vmem_handle_create(pool: Handle, size: u64, kind: u32, flags: u64, handle: *mut Handle);
}

fn block_at(address: u64) -> Option<Block> {
    with_check(|check| check.block_at(address))?.filter(|block| block.origin == Origin::Pool)
}

/// Returns whether there was anything in it.
pub(super) fn empty_quarantine() -> bool {
    let blocks = with_check(Check::empty_quarantine).unwrap_or_default();
    let any = !blocks.is_empty();
    release(blocks);
    any
}

/// # Safety
/// If `attempt` succeeds, it has stored the address of that many new bytes in `address`.
unsafe fn allocate(size: u64, address: *mut u64, attempt: impl Fn(u64) -> Status) -> Status {
    let mut padded = match size {
        1..=LARGEST_PACKED => size + size.clamp(PAGE_BYTES, RED_ZONE_BYTES),
        _ => size,
    };
    let mut status = attempt(padded);
    // Checking must not be why memory runs out.
    if status == OUT_OF_RESOURCES && (empty_quarantine() || padded != size) {
        padded = size;
        status = attempt(size);
    }
    if status == SUCCESS {
        // SAFETY: promised by the caller.
        let start = unsafe { address.read() };
        let end = start + padded.next_multiple_of(PAGE_BYTES);
        with_check(|check| {
            check.allocated(Block::new(start..start + size, start..end, Origin::Pool))
        });
    }
    status
}

fn free(address: u64, untracked: impl FnOnce() -> Status) -> Status {
    if block_at(address).is_none() {
        return untracked();
    }
    let released = with_check(|check| check.freed(address)).flatten();
    released.map(release).map_or(INVALID_ALLOCATION, |()| SUCCESS)
}

/// # Safety
/// ROCr allocated `address`, and nobody uses it.
pub unsafe fn free_unchecked(address: u64) {
    // SAFETY: promised by the caller.
    unsafe { next::pool_free(address) };
}

unsafe extern "C" fn pool_allocate(
    pool: Handle,
    size: u64,
    flags: u32,
    address: *mut u64,
) -> Status {
    // SAFETY: the caller's arguments, with a larger size.
    unsafe { allocate(size, address, |size| next::pool_allocate(pool, size, flags, address)) }
}

unsafe extern "C" fn memory_allocate(region: Handle, size: u64, address: *mut u64) -> Status {
    // SAFETY: the caller's arguments, with a larger size.
    unsafe { allocate(size, address, |size| next::memory_allocate(region, size, address)) }
}

unsafe extern "C" fn vmem_handle_create(
    pool: Handle,
    size: u64,
    kind: u32,
    flags: u64,
    handle: *mut Handle,
) -> Status {
    // SAFETY: the caller's arguments.
    let attempt = || unsafe { next::vmem_handle_create(pool, size, kind, flags, handle) };
    match attempt() {
        OUT_OF_RESOURCES if empty_quarantine() => attempt(),
        status => status,
    }
}

unsafe extern "C" fn pool_free(address: u64) -> Status {
    // SAFETY: the caller's argument.
    free(address, || unsafe { next::pool_free(address) })
}

unsafe extern "C" fn memory_free(address: u64) -> Status {
    // SAFETY: the caller's argument.
    free(address, || unsafe { next::memory_free(address) })
}

unsafe extern "C" fn pointer_info(
    address: u64,
    info: *mut PointerInfo,
    allocator: usize,
    count: usize,
    agents: usize,
) -> Status {
    // SAFETY: the caller's arguments. On success `info` is filled, and no version of it is shorter.
    unsafe {
        let status = next::pointer_info(address, info, allocator, count, agents);
        match block_at(address).filter(|_| status == SUCCESS) {
            Some(block) if block.is_freed || address >= block.range.end => (*info).kind = 0,
            Some(block) => (*info).size = block.size(),
            None => {}
        }
        status
    }
}

/// ROCr shares only whole allocations, named by their exact size or their size in whole pages.
unsafe extern "C" fn ipc_memory_create(address: u64, size: u64, handle: usize) -> Status {
    let in_pages = |size: u64| size.div_ceil(PAGE_BYTES);
    let block =
        block_at(address).filter(|it| !it.is_freed && in_pages(it.size()) == in_pages(size));
    let size = block.map_or(size, |block| block.padded.end - block.padded.start);
    // SAFETY: the caller's arguments, with the size that ROCr knows.
    unsafe { next::ipc_memory_create(address, size, handle) }
}

/// A program that asks how much memory is free expects its own frees to count.
unsafe extern "C" fn agent_get_info(agent: Handle, attribute: u32, value: *mut c_void) -> Status {
    if attribute == AGENT_INFO_MEMORY_AVAIL {
        empty_quarantine();
    }
    // SAFETY: the caller's arguments.
    unsafe { next::agent_get_info(agent, attribute, value) }
}
