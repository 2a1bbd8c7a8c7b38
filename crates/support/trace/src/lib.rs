//! A timeline of calls, kernels, copies and waits, in the JSON format that Perfetto reads.
//!
//! The device layer says what a thread is doing with a [`Span`], and what it has submitted through
//! a stream's [`Track`] or a [`QueueTrace`]. Those only leave a record. A thread of this crate's
//! finds the work that has finished, asks ROCr for its times, and appends to a file that any
//! number of processes may share.
//!
//! Until [`start`] is called, a span is one load and a branch, and there are no tracks.
//!
//! This crate is a part of `rocdev`, and is of no use without it.

mod event;
mod file;
mod queue;
mod recorder;
mod span;
mod track;
mod work;

use std::path::Path;

pub use file::create_file;
pub use queue::{Dispatch, QueueTrace};
use recorder::Recorder;
pub use recorder::is_on;
pub use span::Span;
pub use track::{HostWork, Track};
pub use work::{Kernel, Place, Transfer};

/// Records this process from now on, adding to the trace at `path` or else beginning one there.
/// Only the first call counts. If the file cannot be used, stderr says so and nothing is recorded.
pub fn start(path: &Path) {
    recorder::turn_on(path);
}

/// Names the GPUs, in order, and has ROCr time its copies.
pub fn describe_gpus<'a>(system: hsa::System, names: impl Iterator<Item = &'a str>) {
    if let Some(recorder) = Recorder::get() {
        // If this fails, copies are drawn where they were submitted, with no length.
        let _ = system.time_copies();
        names.enumerate().for_each(|(gpu, name)| recorder.name_gpu(gpu, name));
    }
}

/// Gives the name of the kernel whose descriptor is at `object`, until another is loaded there.
pub fn name_kernel(object: u64, name: impl FnOnce() -> String) {
    if let Some(recorder) = Recorder::get() {
        recorder.kernels.write().insert(object, name().into());
    }
}

/// Notes a GPU fault, and writes out all that is known, since the program may be about to end.
pub fn fault(report: &str) {
    if let Some(recorder) = Recorder::get() {
        recorder.note_fault(report);
    }
}
