//! The host's side of the machine: its NUMA nodes and cores.

use std::ffi::{c_int, c_long, c_uint, c_ulong, c_void};
use std::mem;

use libc::{cpu_set_t, pthread_attr_t};
use sim_machine::Counter;

use super::call_next;
use crate::driver::Driver;

/// The thunk binds memory only to nodes that it believes the host to have.
#[unsafe(no_mangle)]
extern "C" fn numa_max_node() -> c_int {
    if let Some(driver) = Driver::running() {
        return driver.machine.topology().cpu_nodes() as c_int - 1;
    }
    // SAFETY: the names are C strings, and the symbol is libnuma's function of this type. The
    // library may have been loaded privately, where `RTLD_NEXT` would not look.
    unsafe {
        let library = libc::dlopen(c"libnuma.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() {
            return 0;
        }
        let own = libc::dlsym(library, c"numa_max_node".as_ptr());
        mem::transmute::<*mut c_void, Option<extern "C" fn() -> c_int>>(own).map_or(0, |own| own())
    }
}

/// Counts a binding to a simulated node, which the real host knows nothing of.
#[unsafe(no_mangle)]
unsafe extern "C" fn mbind(
    at: *mut c_void,
    len: c_ulong,
    mode: c_int,
    nodes: *const c_ulong,
    node_bits: c_ulong,
    flags: c_uint,
) -> c_long {
    let Some(driver) = Driver::running() else {
        // SAFETY: the arguments are those of the C function.
        return unsafe { libc::syscall(libc::SYS_mbind, at, len, mode, nodes, node_bits, flags) };
    };
    // SAFETY: a mask with any bits in it has at least one word.
    if let Some(&mask) = unsafe { nodes.as_ref() }.filter(|&&mask| node_bits > 0 && mask != 0) {
        driver.counters.add(Counter::HostAllocationsOnNode(mask.trailing_zeros() as u8), 1);
    }
    0
}

/// ROCr gives its threads every core, whatever the process has. Keeps them off the device's.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_attr_setaffinity_np(
    attributes: *mut pthread_attr_t,
    size: usize,
    cores: *const cpu_set_t,
) -> c_int {
    let (size, cores) = match Driver::running().and_then(|driver| driver.pinning.as_ref()) {
        Some(pinning) => (size_of::<cpu_set_t>(), pinning.other_cores() as *const _),
        None => (size, cores),
    };
    // SAFETY: the arguments are those of the C function, or a whole set and its size.
    unsafe {
        call_next!(pthread_attr_setaffinity_np(
            attributes: *mut pthread_attr_t, size: usize, cores: *const cpu_set_t
        ) -> c_int)
    }
}
