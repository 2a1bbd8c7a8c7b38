//! Fails the calls that `--inject` names.

use std::cell::Cell;

use sim_check::Injector;
use sim_machine::Failure;

use super::table::wrap;
use super::{Handle, OUT_OF_RESOURCES, SUCCESS, Status};
use crate::driver::Driver;

thread_local! {
    /// While it loads code, ROCr makes a signal through its own table, and aborts if that fails.
    static IS_LOADING_CODE: Cell<bool> = const { Cell::new(false) };
}

/// `wrap!`, which also defines each function of the first list, to fail or else to pass its call on.
macro_rules! refusable {
    ({$($failure:ident: $table:ident[$offset:literal] $name:ident($($argument:ident: $type:ty),*);)*}
     $($others:tt)*) => {
        wrap! { $($table[$offset] $name($($argument: $type),*);)* $($others)* }

        $(unsafe extern "C" fn $name($($argument: $type),*) -> Status {
            // SAFETY: the caller's arguments.
            unless_refused(Failure::$failure, || unsafe { next::$name($($argument),*) })
        })*
    };
}

refusable! {
    {
        Allocation: core[280] memory_allocate(region: Handle, size: u64, address: usize);
        Allocation: amd[120] pool_allocate(pool: Handle, size: u64, flags: u32, address: usize);
        Allocation: amd[472] vmem_handle_create(pool: Handle, size: u64, kind: u32, flags: u64, handle: usize);
        Signal: core[312] signal_create(value: i64, count: u32, consumers: usize, signal: usize);
        Signal: amd[280] amd_signal_create(value: i64, count: u32, consumers: usize, attributes: u64, signal: usize);
    }
    core[72] queue_create(agent: Handle, size: u32, kind: u32, callback: usize, data: usize, private: u32, group: u32, queue: *mut *const [u64; 2]);
    core[704] executable_freeze(executable: Handle, options: usize);
}

fn injector() -> Option<&'static Injector> {
    Driver::running()?.injector.as_ref()
}

fn unless_refused(failure: Failure, call: impl FnOnce() -> Status) -> Status {
    let is_refused = !IS_LOADING_CODE.get() && injector().is_some_and(|it| it.strikes(failure));
    if is_refused { OUT_OF_RESOURCES } else { call() }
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
    private: u32,
    group: u32,
    queue: *mut *const [u64; 2],
) -> Status {
    // SAFETY: the caller's arguments. On success, the second word of the queue is its ring.
    unless_refused(Failure::Queue, || unsafe {
        let status = next::queue_create(agent, size, kind, callback, data, private, group, queue);
        if let (SUCCESS, Some(injector)) = (status, injector()) {
            injector.queue_created((**queue)[1]);
        }
        status
    })
}
