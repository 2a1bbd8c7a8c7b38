//! This process's counters, kept where `sim_machine::Stats` finds them.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{io, process, slice};

use memmap2::MmapRaw;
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
        file.set_len((Counter::SLOTS * size_of::<u64>()) as u64)?;
        let words = ManuallyDrop::new(MmapRaw::map_raw(&file)?).as_mut_ptr();
        // SAFETY: the mapping is aligned, holds this many zeroed words, and is never removed.
        Ok(Self(unsafe { slice::from_raw_parts(words.cast(), Counter::SLOTS) }))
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
