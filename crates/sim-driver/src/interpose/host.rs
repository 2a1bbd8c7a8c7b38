//! The host's side of the machine: its mappings, NUMA nodes and cores.

use std::ffi::{c_int, c_long, c_uint, c_ulong, c_void};
use std::mem;
use std::os::fd::AsRawFd;

use libc::{cpu_set_t, pthread_attr_t};
use sim_machine::Counter;

use super::files::is_device_file;
use super::{IS_INSIDE, call_next, enter};
use crate::driver::Driver;
use crate::sys;

// Every new Rust thread registers destructors through this function of the C library, which takes
// the dynamic loader's lock. A library's constructor holds that lock while it waits for the GPU, so
// the device could never start. Made hidden, the symbol stays undefined, and the standard library
// uses a thread key instead.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");

const USER_ADDRESS_LIMIT: usize = 1 << 57;

/// The driver, unless this call comes from within it.
fn driver_from_outside() -> Option<&'static Driver> {
    Driver::running().filter(|_| !is_inside())
}

/// Out of line, or the compiler finds the variable's address ahead of the test above. That may
/// allocate, and an allocator that is starting up calls `mmap` with its lock held.
#[inline(never)]
fn is_inside() -> bool {
    IS_INSIDE.get()
}

/// An SVM range ends with its pages; ROCr never ends one itself.
fn end_svm_ranges(at: *mut c_void, len: usize) {
    if let Some(driver) = driver_from_outside()
        && let Some(end) = at.addr().checked_add(len).filter(|&end| end < USER_ADDRESS_LIMIT)
    {
        _ = enter(|| {
            driver.device.memory().forget_host_pages(at.addr() as u64..end as u64);
            Ok(())
        });
    }
}

/// Maps another process's memory where the offset stands for that. This and `munmap` make the system
/// call themselves, since an allocator may need them before `dlsym` can work.
#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    let imported = driver_from_outside().and_then(|driver| {
        driver.memory.stand_in(offset as u64).filter(|_| is_device_file(driver, fd))
    });
    let (fd, offset) = match &imported {
        Some(backing) => (backing.file().as_raw_fd(), backing.extent.offset as i64),
        None => (fd, offset),
    };
    // SAFETY: the arguments are those of the C function.
    let mapped = unsafe { sys::mmap(at, len, access, flags, fd, offset) };
    // The C library's allocator unmaps pages unseen, and new ones must not inherit their attributes.
    end_svm_ranges(mapped, len);
    mapped
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: *mut c_void,
    len: usize,
    access: c_int,
    flags: c_int,
    fd: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: on 64-bit Linux the two functions are the same.
    unsafe { mmap(at, len, access, flags, fd, offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(at: *mut c_void, len: usize) -> c_int {
    end_svm_ranges(at, len);
    // SAFETY: the arguments are those of the C function.
    unsafe { sys::munmap(at, len) }
}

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
