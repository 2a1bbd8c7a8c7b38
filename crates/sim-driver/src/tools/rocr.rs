//! ROCr's tools interface: a table of its functions, in which a tool may put its own.
//!
//! ROCr treats every loaded library that exports `HSA_AMD_TOOL_PRIORITY` as a tool. A plain run
//! leaves the table alone. Padding and quarantine stay hidden: ROCr's answers about a pointer are
//! corrected to what they would be without them.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, slice};

use sim_check::{Block, Check, Origin, Resource, padded_size};
use sim_gpu::PAGE_BYTES;

use super::{release, with_check};
use crate::driver::Driver;

type Status = u32;
type Handle = u64;

const SUCCESS: Status = 0;
const INVALID_ALLOCATION: Status = 0x1003;
const OUT_OF_RESOURCES: Status = 0x1008;
const AGENT_INFO_MEMORY_AVAIL: u32 = 0xa015;

/// The start of `HsaApiTable`. The tables that it points to only ever grow at their ends.
#[repr(C)]
struct Tables {
    version: [u32; 4],
    core: *mut usize,
    amd: *mut usize,
}

/// The start of `hsa_amd_pointer_info_t`.
#[repr(C)]
struct PointerInfo {
    struct_size: u32,
    /// 0 for memory that ROCr does not know.
    kind: u32,
    addresses: [u64; 2],
    size: u64,
}

thread_local! {
    /// While it loads code, ROCr makes a signal through its own table, and aborts if that fails.
    static IS_LOADING_CODE: Cell<bool> = const { Cell::new(false) };
}

#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 0;

/// Defines `install`, which puts this module's function of each name at its byte offset in its
/// table, and in `next` a function that calls what was there.
macro_rules! wrap {
    ($($table:ident[$offset:literal] $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_upper_case_globals, reason = "named after their functions")]
        mod original {
            use super::*;
            $(pub static $name: AtomicUsize = AtomicUsize::new(0);)*
        }

        #[allow(clippy::too_many_arguments, reason = "they are ROCr's")]
        mod next {
            use super::*;
            $(pub unsafe fn $name($($argument: $type),*) -> Status {
                type Function = unsafe extern "C" fn($($type),*) -> Status;
                // SAFETY: `install` has stored ROCr's function, whose rules the caller follows.
                unsafe { mem::transmute::<usize, Function>(original::$name.load(Relaxed))($($argument),*) }
            })*
        }

        unsafe fn install(tables: &Tables) {
            $(let own: unsafe extern "C" fn($($type),*) -> Status = $name;
            // SAFETY: the offset is that of a function of this type in `hsa_api_trace.h`.
            original::$name.store(unsafe { tables.$table.byte_add($offset).replace(own as usize) }, Relaxed);)*
        }
    };
}

wrap! {
    core[64] agent_get_info(agent: Handle, attribute: u32, value: *mut c_void);
    core[72] queue_create(agent: Handle, size: u32, kind: u32, callback: usize, data: usize, private_bytes: u32, group_bytes: u32, queue: *mut *const [u64; 2]);
    core[280] memory_allocate(region: Handle, size: u64, address: *mut u64);
    core[288] memory_free(address: u64);
    core[312] signal_create(value: i64, count: u32, consumers: usize, signal: *mut Handle);
    core[704] executable_freeze(executable: Handle, options: usize);
    core[944] reader_create_from_memory(image: *const u8, size: usize, reader: *mut Handle);
    amd[120] pool_allocate(pool: Handle, size: u64, flags: u32, address: *mut u64);
    amd[128] pool_free(address: u64);
    amd[240] pointer_info(address: u64, info: *mut PointerInfo, allocator: usize, count: usize, agents: usize);
    amd[256] ipc_memory_create(address: u64, size: u64, handle: usize);
    amd[280] amd_signal_create(value: i64, count: u32, consumers: usize, attributes: u64, signal: *mut Handle);
    amd[472] vmem_handle_create(pool: Handle, size: u64, kind: u32, flags: u64, handle: *mut Handle);
}

/// # Safety
/// `tables` is ROCr's, which nobody else is using yet.
#[unsafe(export_name = "OnLoad")]
unsafe extern "C" fn on_load(tables: *const Tables, _: u64, _: u64, _: usize) -> bool {
    if Driver::running().is_some_and(|driver| driver.check.is_some() || driver.injector.is_some()) {
        // SAFETY: promised by the caller.
        unsafe { install(&*tables) };
    }
    true
}

#[unsafe(export_name = "OnUnload")]
extern "C" fn on_unload() {
    empty_quarantine();
    with_check(Check::forget_blocks);
}

fn is_refused(resource: Resource) -> bool {
    let injector = Driver::running().and_then(|driver| driver.injector.as_ref());
    !IS_LOADING_CODE.get() && injector.is_some_and(|injector| injector.refuses(resource))
}

fn block_at(address: u64) -> Option<Block> {
    with_check(|check| check.block_at(address))?.filter(|block| block.origin == Origin::Rocr)
}

/// Returns whether there was anything in it.
fn empty_quarantine() -> bool {
    let blocks = with_check(Check::empty_quarantine).unwrap_or_default();
    let any = !blocks.is_empty();
    release(blocks);
    any
}

/// # Safety
/// If `attempt` succeeds, it has stored the address of that many new bytes in `address`.
unsafe fn allocate(size: u64, address: *mut u64, attempt: impl Fn(u64) -> Status) -> Status {
    if is_refused(Resource::Allocation) {
        return OUT_OF_RESOURCES;
    }
    let mut padded = with_check(|_| padded_size(size)).unwrap_or(size);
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
            check.allocated(Block::new(start..start + size, start..end, Origin::Rocr))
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
pub(super) unsafe fn free_unchecked(address: u64) {
    // SAFETY: promised by the caller.
    unsafe { next::pool_free(address) };
}

// Each function below has the contract of the one in ROCr that it stands in for.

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
    if is_refused(Resource::Allocation) {
        return OUT_OF_RESOURCES;
    }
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

unsafe extern "C" fn reader_create_from_memory(
    image: *const u8,
    size: usize,
    reader: *mut Handle,
) -> Status {
    // SAFETY: the caller's arguments. On success they were `size` bytes at a pointer that is not null.
    unsafe {
        let status = next::reader_create_from_memory(image, size, reader);
        if status == SUCCESS {
            with_check(|check| check.loading(slice::from_raw_parts(image, size)));
        }
        status
    }
}

unsafe extern "C" fn executable_freeze(executable: Handle, options: usize) -> Status {
    IS_LOADING_CODE.set(true);
    // SAFETY: the caller's arguments.
    let status = unsafe { next::executable_freeze(executable, options) };
    IS_LOADING_CODE.set(false);
    status
}

unsafe extern "C" fn queue_create(
    agent: Handle,
    size: u32,
    kind: u32,
    callback: usize,
    data: usize,
    private_bytes: u32,
    group_bytes: u32,
    queue: *mut *const [u64; 2],
) -> Status {
    if is_refused(Resource::Queue) {
        return OUT_OF_RESOURCES;
    }
    // SAFETY: the caller's arguments. On success, the second word of the queue is its ring.
    unsafe {
        let status = next::queue_create(
            agent,
            size,
            kind,
            callback,
            data,
            private_bytes,
            group_bytes,
            queue,
        );
        if status == SUCCESS
            && let Some(injector) = Driver::running().and_then(|driver| driver.injector.as_ref())
        {
            injector.queue_created((**queue)[1]);
        }
        status
    }
}

unsafe extern "C" fn signal_create(
    value: i64,
    count: u32,
    consumers: usize,
    signal: *mut Handle,
) -> Status {
    if is_refused(Resource::Signal) {
        return OUT_OF_RESOURCES;
    }
    // SAFETY: the caller's arguments.
    unsafe { next::signal_create(value, count, consumers, signal) }
}

unsafe extern "C" fn amd_signal_create(
    value: i64,
    count: u32,
    consumers: usize,
    attributes: u64,
    signal: *mut Handle,
) -> Status {
    if is_refused(Resource::Signal) {
        return OUT_OF_RESOURCES;
    }
    // SAFETY: the caller's arguments.
    unsafe { next::amd_signal_create(value, count, consumers, attributes, signal) }
}
