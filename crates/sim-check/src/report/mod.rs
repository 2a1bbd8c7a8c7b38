//! Findings, which fail the run, and notes, which do not.

mod kernel;
mod source;

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;

use sim_gpu::Counters;
use sim_isa::AccessKind;
use sim_machine::Counter;

pub(crate) use self::kernel::{Kernel, Kernels, Site};
use crate::memory::heap::Heap;

/// Later findings are only counted.
const MAX_PRINTED: usize = 100;

/// What is wrong with a memory access.
pub(crate) enum Problem {
    Unmapped,
    ReadOnly,
    /// It is mapped, but in no live allocation.
    OutOfBounds,
    /// The GPU's cache holds an old value.
    Stale,
    /// The newest value is still in the cache of this GPU.
    Unreleased {
        gpu: usize,
        writer: Arc<Kernel>,
    },
}

pub(crate) struct Reporter {
    counters: Counters,
    /// The kind and the culprit of each finding so far.
    seen: HashSet<(&'static str, u64)>,
}

/// A count of bytes, in words.
pub(crate) fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Prints a title and indented lines with one write, so that the program's output cannot split them.
fn print(level: &str, text: &str) {
    let text = format!("rocdev check: {level}: {}\n", text.replace('\n', "\n    "));
    // If stderr is closed, the exit status still tells.
    _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) fn note(text: &str) {
    print("note", text);
}

impl Reporter {
    pub fn new(counters: Counters) -> Self {
        Self { counters, seen: HashSet::new() }
    }

    /// Reports a finding, once for each `title` and `culprit`: a kernel, instruction or queue.
    pub fn finding(&mut self, title: &'static str, culprit: u64, details: impl FnOnce() -> String) {
        self.once(title, culprit, || format!("{title}\n{}", details()));
    }

    /// Like [`Self::finding`], where `text` has a title of its own.
    pub fn once(&mut self, kind: &'static str, culprit: u64, text: impl FnOnce() -> String) {
        if !self.seen.insert((kind, culprit)) {
            return;
        }
        self.counters.add(Counter::CheckFindings, 1);
        if self.seen.len() <= MAX_PRINTED {
            print("error", &text());
        } else if self.seen.len() == MAX_PRINTED + 1 {
            note("further findings are only counted");
        }
    }

    /// Reports an access of `size` bytes that has a problem at `address`. `by` says who made it.
    #[allow(clippy::too_many_arguments, reason = "they are the parts of one sentence")]
    pub fn access(
        &mut self,
        heap: &Heap,
        problem: &Problem,
        access: AccessKind,
        size: u64,
        address: u64,
        culprit: u64,
        by: impl FnOnce() -> String,
    ) {
        let holder = heap.nearest(address).filter(|block| block.range.contains(&address));
        let kind = match problem {
            Problem::Unmapped | Problem::OutOfBounds => match holder {
                Some(block) if block.is_freed => "use after free",
                None if matches!(problem, Problem::OutOfBounds) || heap.is_near_miss(address) => {
                    "out of bounds"
                }
                _ => "not mapped on this GPU",
            },
            Problem::ReadOnly => "read-only memory",
            Problem::Stale => "missing acquire",
            Problem::Unreleased { .. } => "missing release",
        };
        self.once(kind, culprit, || {
            let cause = match problem {
                Problem::Stale => {
                    "\nit has changed since this GPU cached it, with no system-scope acquire".into()
                }
                Problem::Unreleased { gpu, writer } => format!(
                    "\n{} wrote it on GPU {gpu}, with no system-scope release since",
                    writer.name
                ),
                _ => String::new(),
            };
            let (size, place) = (bytes(size), heap.locate(address));
            format!("invalid {access} of {size}: {kind}\n{}\n{place}{cause}", by())
        });
    }
}
