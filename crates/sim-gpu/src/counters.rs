//! This process's counters, kept where `sim_machine::Stats` finds them.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{io, process, ptr, slice};

use sim_machine::Counter;

use crate::clock;

/// Counters that last as long as the process.
#[derive(Clone, Copy)]
pub struct Counters(&'static [AtomicU64]);

impl Counters {
    /// Counters that only this process sees.
    pub fn private() -> Self {
        Self(Vec::from_iter((0..Counter::SLOTS).map(|_| AtomicU64::new(0))).leak())
    }

    /// Counters in a new file of the folder `reports`.
    pub fn in_folder(reports: &Path) -> io::Result<Self> {
        // A process id alone repeats after `exec`.
        let name =
            format!("{}-{}.{}", process::id(), clock::nanoseconds(), Counter::FILE_EXTENSION);
        let file = File::create_new(reports.join(name))?;
        let bytes = Counter::SLOTS * size_of::<u64>();
        file.set_len(bytes as u64)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping, at an address of the kernel's choice.
        match unsafe {
            libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            // SAFETY: the mapping is aligned, holds this many zeroed words, and is never removed.
            words => Ok(Self(unsafe { slice::from_raw_parts(words.cast(), Counter::SLOTS) })),
        }
    }

    /// Raises a counter.
    #[inline]
    pub fn add(self, counter: Counter, amount: u64) {
        self.0[counter.slot()].fetch_add(amount, Relaxed);
    }

    /// Lowers a counter of things that are live.
    #[inline]
    pub fn subtract(self, counter: Counter, amount: u64) {
        self.0[counter.slot()].fetch_sub(amount, Relaxed);
    }

    /// A counter's value.
    pub fn get(self, counter: Counter) -> u64 {
        self.0[counter.slot()].load(Relaxed)
    }
}
