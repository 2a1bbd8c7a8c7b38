//! Findings, which fail the run, and notes, which do not.

mod access;
mod kernel;
mod source;

use std::collections::HashSet;
use std::io::{self, Write};

use sim_gpu::Counters;
use sim_machine::Counter;

pub(crate) use self::access::{BadAccess, Problem};
pub(crate) use self::kernel::{Kernel, Kernels, Site, demangle};

/// Later findings are only counted.
const MAX_PRINTED: usize = 100;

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

    pub fn has_found_nothing(&self) -> bool {
        self.seen.is_empty()
    }

    pub fn has_blamed(&self, culprit: u64) -> bool {
        self.seen.iter().any(|&(_, blamed)| blamed == culprit)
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
}
