//! The GPUs' clocks, all derived from the host's so that ROCr can convert between them.

/// The rate of [`ticks`].
pub const TICKS_PER_SECOND: u64 = 25_000_000;

/// The host clock that ROCr's own timestamps use, in nanoseconds.
pub fn nanoseconds() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The GPUs' constant-rate counter at the host time `nanoseconds`.
pub fn ticks_at(nanoseconds: u64) -> u64 {
    nanoseconds / (1_000_000_000 / TICKS_PER_SECOND)
}

/// The GPUs' constant-rate counter now.
pub fn ticks() -> u64 {
    ticks_at(nanoseconds())
}

/// A shader clock of `mhz` now.
pub(crate) fn cycles(mhz: u32) -> u64 {
    (u128::from(nanoseconds()) * u128::from(mhz) / 1000) as u64
}
