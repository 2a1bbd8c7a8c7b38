//! The device layer's news of the order of work, which `rocdev-queue` defines.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use super::with_check;

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn words<'a>(text: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: promised by the caller.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocdev_tool_v1_line(after: u64, name: *const c_char, device: u32) -> u64 {
    // SAFETY: the device layer passes null or a C string.
    let name = unsafe { words(name) };
    with_check(|check| check.new_line(after, name.as_deref().map(|name| (name, device))))
        .unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_line_end(line: u64) {
    with_check(|check| check.end_line(line));
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_follow(line: u64, earlier: u64) {
    with_check(|check| check.follow(line, earlier));
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_device_done(device: u32) {
    with_check(|check| check.device_waited_for(device));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocdev_tool_v1_packet(line: u64, packet: u64, transfer: *const c_char) {
    // SAFETY: the device layer passes null or a C string.
    let transfer = unsafe { words(transfer) };
    with_check(|check| check.dispatching(line, packet, transfer.as_deref()));
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_copy(line: u64, to: u64, from: u64, size: u64, by_cpu: bool) {
    with_check(|check| check.copying(line, to, from, size, by_cpu));
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_host_work(line: u64, is_programs: bool) -> u64 {
    with_check(|check| check.host_work(line, is_programs)).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn rocdev_tool_v1_running(work: u64) {
    with_check(|check| check.running(work));
}
