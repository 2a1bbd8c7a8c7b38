//! Gives the true cause when a call fails because its GPU's code cannot be executed.
//!
//! Such a GPU has no compute queues, and ROCr calls any queue that the driver refuses a lack of
//! resources, which would send the user looking for memory.

use super::table::wrap;
use super::{Handle, INVALID_ISA, OUT_OF_RESOURCES, Status};
use crate::driver::Driver;

wrap! {
    core[72] queue_create(agent: Handle, size: u32, kind: u32, callback: usize, data: usize, private: u32, group: u32, queue: usize);
    core[704] executable_freeze(executable: Handle, options: usize);
}

fn with_true_cause(call: impl FnOnce() -> Status) -> Status {
    let refusals = || Driver::running().map(|driver| driver.device.refused_queues());
    let before = refusals();
    match call() {
        OUT_OF_RESOURCES if refusals() != before => INVALID_ISA,
        status => status,
    }
}

unsafe extern "C" fn queue_create(
    agent: Handle,
    size: u32,
    kind: u32,
    callback: usize,
    data: usize,
    private: u32,
    group: u32,
    queue: usize,
) -> Status {
    // SAFETY: the caller's arguments.
    with_true_cause(|| unsafe {
        next::queue_create(agent, size, kind, callback, data, private, group, queue)
    })
}

/// ROCr puts code in place with a kernel of its own.
unsafe extern "C" fn executable_freeze(executable: Handle, options: usize) -> Status {
    // SAFETY: the caller's arguments.
    with_true_cause(|| unsafe { next::executable_freeze(executable, options) })
}
