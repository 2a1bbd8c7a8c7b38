//! This library as a tool of the layers above it.
//!
//! The driver sees only whole mappings. To learn the exact bounds of allocations, and to fail single
//! calls, the checking mode and fault injection use the interfaces that ROCr and the device layer
//! offer to any tool.

mod allocation;
mod order;
mod rocr;

use sim_check::{Block, Check, Origin};

pub use self::rocr::is_pinning;
use crate::driver::Driver;
use crate::interpose::enter;

/// Runs `body` if this process is being checked.
fn with_check<T>(body: impl FnOnce(&Check) -> T) -> Option<T> {
    let check = Driver::running()?.check.as_ref()?;
    enter(|| Ok(body(check))).ok()
}

/// Really frees blocks that have left the quarantine.
fn release(blocks: Vec<Block>) {
    for Block { padded, origin, .. } in blocks {
        // SAFETY: the block was allocated in this way, and its owner has freed it.
        unsafe {
            match origin {
                Origin::Pages => allocation::unmap_unchecked(padded),
                _ => rocr::free_unchecked(padded.start),
            }
        }
    }
}
