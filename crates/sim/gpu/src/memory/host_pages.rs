//! What the host's own page table says.

use std::fs;
use std::ops::Range;

/// Whether the process has a mapping at every page of `range`, which starts on a page boundary.
pub fn host_pages_exist(range: Range<u64>) -> bool {
    let len = (range.end - range.start) as usize;
    // SAFETY: with `MS_ASYNC` the call only checks the range.
    unsafe { libc::msync(range.start as *mut _, len, libc::MS_ASYNC) == 0 }
}

/// The readable mapping that holds `address`, and whether it is writable. As in the driver, a CPU
/// mapping of device memory does not count.
pub(super) fn host_mapping(address: u64) -> Option<(Range<u64>, bool)> {
    // Under its other name the driver shows the list as a real machine would have it.
    let maps = fs::read("/proc/thread-self/maps").ok()?;
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let (range, rest) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        let usable = rest.starts_with('r') && !rest.contains(super::AddressSpace::BACKING_NAME);
        (range.contains(&address) && usable).then(|| (range, rest.starts_with("rw")))
    })
}
