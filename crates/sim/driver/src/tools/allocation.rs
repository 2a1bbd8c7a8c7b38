//! The device layer's allocation tool interface, which `rocdev-memory` defines.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr;

use sim_check::{Block, Check, Origin, RED_ZONE_BYTES};
use sim_gpu::PAGE_BYTES;

use super::{release, with_check};
use crate::driver::Driver;
use crate::interpose::enter;
use crate::sys;

/// Maps pages for managed memory, with a red zone on either side.
#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_map(size: usize) -> *mut c_void {
    let padded = (size as u64).checked_next_multiple_of(PAGE_BYTES);
    let Some(len) = padded.and_then(|len| len.checked_add(2 * RED_ZONE_BYTES)) else {
        return ptr::null_mut();
    };
    let map = |check: &Check| {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping, at an address of the kernel's choice.
        let base = unsafe { sys::mmap(ptr::null_mut(), len as usize, access, flags, -1, 0) };
        let base = (base != libc::MAP_FAILED).then_some(base as u64)?;
        let start = base + RED_ZONE_BYTES;
        check.allocated(Block::new(start..start + size as u64, base..base + len, Origin::Pages));
        Some(start as *mut c_void)
    };
    with_check(map).flatten().unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_unmap(address: usize, _size: usize) {
    release(with_check(|check| check.freed(address as u64)).flatten().unwrap_or_default());
}

/// # Safety
/// `kind` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocdev_tool_v1_allocated(address: usize, size: usize, kind: *const c_char) {
    // SAFETY: promised by the caller.
    let kind = unsafe { CStr::from_ptr(kind) }.to_string_lossy();
    with_check(|check| check.given_to_program(address as u64, size as u64, kind.into()));
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_registered(address: usize, size: usize) {
    with_check(|check| check.registered(address as u64, size as u64));
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_freed(address: usize, offset: usize) {
    with_check(|check| check.taken_from_program(address as u64, offset as u64));
}

/// # Safety
/// `kind` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocdev_tool_v1_lent(address: usize, size: usize, kind: *const c_char) {
    // SAFETY: promised by the caller.
    let kind = unsafe { CStr::from_ptr(kind) }.to_string_lossy();
    with_check(|check| check.lent(address as u64, size as u64, kind.into()));
}

/// # Safety
/// `refusal` is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocdev_tool_v1_code(refusal: *const c_char) {
    // SAFETY: promised by the caller.
    let refusal = (!refusal.is_null()).then(|| unsafe { CStr::from_ptr(refusal) });
    with_check(|check| check.code_needed(refusal.map(|text| text.to_string_lossy().into())));
}

/// # Safety
/// `rocdev_tool_v1_map` made this mapping, and nobody uses it.
pub(super) unsafe fn unmap_unchecked(pages: Range<u64>) {
    if let Some(driver) = Driver::running() {
        _ = enter(|| {
            driver.device.memory().forget_host_pages(pages.clone());
            Ok(())
        });
    }
    // SAFETY: promised by the caller.
    unsafe { sys::munmap(pages.start as *mut _, (pages.end - pages.start) as usize) };
}

/// Runs after the program's exit handlers and static destructors, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn note_leaks() {
        with_check(Check::exiting);
    }
    note_leaks
};
