//! Follows the pinning of the program's own memory.
//!
//! The driver opens whole pages, and with SVM never closes them. So it marks the pages that nothing
//! but a pin has opened, and on those only the bytes of a live pin may be used.

use std::cell::Cell;

use super::table::wrap;
use super::{Handle, SUCCESS, Status};
use crate::tools::with_check;

thread_local! {
    static IS_PINNING: Cell<bool> = const { Cell::new(false) };
}

wrap! {
    amd[192] lock(host: u64, size: u64, agents: usize, count: i32, on_gpu: *mut u64);
    amd[200] unlock(host: u64);
    amd[352] lock_to_pool(host: u64, size: u64, agents: usize, count: i32, pool: Handle, flags: u32, on_gpu: *mut u64);
}

/// Whether this thread is calling the driver for a pin that the checker will hear of.
pub fn is_pinning() -> bool {
    IS_PINNING.get()
}

/// # Safety
/// If `attempt` succeeds, it has stored in `on_gpu` where GPUs find `host`.
unsafe fn pin(host: u64, size: u64, on_gpu: *mut u64, attempt: impl FnOnce() -> Status) -> Status {
    IS_PINNING.set(true);
    let status = attempt();
    IS_PINNING.set(false);
    if status == SUCCESS {
        // SAFETY: promised by the caller.
        let start = unsafe { on_gpu.read() };
        with_check(|check| check.pinned(host, start..start.saturating_add(size)));
    }
    status
}

unsafe extern "C" fn lock(
    host: u64,
    size: u64,
    agents: usize,
    count: i32,
    on_gpu: *mut u64,
) -> Status {
    // SAFETY: the caller's arguments.
    unsafe { pin(host, size, on_gpu, || next::lock(host, size, agents, count, on_gpu)) }
}

unsafe extern "C" fn lock_to_pool(
    host: u64,
    size: u64,
    agents: usize,
    count: i32,
    pool: Handle,
    flags: u32,
    on_gpu: *mut u64,
) -> Status {
    // SAFETY: the caller's arguments.
    unsafe {
        let attempt = || next::lock_to_pool(host, size, agents, count, pool, flags, on_gpu);
        pin(host, size, on_gpu, attempt)
    }
}

unsafe extern "C" fn unlock(host: u64) -> Status {
    with_check(|check| check.unpinning(host));
    // SAFETY: the caller's argument.
    unsafe { next::unlock(host) }
}
