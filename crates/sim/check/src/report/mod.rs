//! Findings, which fail the run, and notes, which do not.

mod access;
mod kernel;
mod source;
mod spot;
mod text;

use std::collections::HashSet;
use std::io::{self, Write};

use sim_gpu::Counters;
use sim_machine::{Counter, Finding, Journal, Selection, Settings};

pub(crate) use self::access::{BadAccess, Problem};
pub(crate) use self::kernel::{Kernel, Kernels, Site, demangle};
pub(crate) use self::source::{Frame, frames, has_line_numbers};
pub(crate) use self::spot::Spot;
pub(crate) use self::text::Text;
use crate::order::{Doer, Task};

/// Later findings are only counted.
const MAX_PRINTED: usize = 100;

pub(crate) struct Reporter {
    counters: Counters,
    selection: Selection,
    journal: Option<Journal>,
    /// The kind and the culprit of each finding so far.
    seen: HashSet<(&'static str, u64)>,
    /// Their titles and source lines, since the compiler makes many instructions of one line.
    seen_lines: HashSet<(String, Vec<(String, u32)>)>,
    count: usize,
}

/// A count of bytes, in words.
pub(crate) fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

/// Prints with one write, so that the program's output cannot split the lines.
fn print(level: &str, text: &str) {
    // If stderr is closed, the exit status still tells.
    _ = io::stderr().write_all(sim_machine::for_stderr(level, text).as_bytes());
}

pub(crate) fn note(text: &str) {
    print("note", text);
}

impl Reporter {
    pub fn new(settings: &Settings, counters: Counters) -> Self {
        let (selection, journal) =
            (settings.selection.clone(), settings.reports.as_deref().map(Journal::new));
        Self {
            counters,
            selection,
            journal,
            seen: HashSet::new(),
            seen_lines: HashSet::new(),
            count: 0,
        }
    }

    pub fn has_found_nothing(&self) -> bool {
        self.count == 0
    }

    pub fn has_blamed(&self, culprit: u64) -> bool {
        self.seen.iter().any(|&(_, blamed)| blamed == culprit)
    }

    pub fn has_seen(&self, kind: &'static str, culprit: u64) -> bool {
        self.seen.contains(&(kind, culprit))
    }

    /// What looked like a finding is none.
    pub fn excuse(&mut self, kind: &'static str, culprit: u64) {
        self.seen.insert((kind, culprit));
    }

    /// A dispatch of `kernel` is starting.
    pub fn count(&self, task: &Task, kernel: &Kernel) {
        if task.doer == Doer::Gpu
            && kernel.has_symbol
            && self.selection.wants(std::slice::from_ref(&kernel.name))
        {
            self.counters.add(Counter::CheckedKernels, 1);
        }
    }

    /// Reports a finding, once for each `title` and `culprit`: a kernel, instruction or queue.
    pub fn finding<T: Into<Text>>(
        &mut self,
        title: &'static str,
        culprit: u64,
        details: impl FnOnce() -> T,
    ) {
        self.once(title, culprit, || Text::from(title).and(details()));
    }

    /// Like [`Self::finding`], where `text` has a title of its own.
    pub fn once(&mut self, kind: &'static str, culprit: u64, text: impl FnOnce() -> Text) {
        if !self.seen.insert((kind, culprit)) {
            return;
        }
        let text = text();
        let lines = text.lines.iter().filter(|line| line.is_culprit);
        let mut lines = Vec::from_iter(lines.map(|it| (it.file.clone(), it.line)));
        lines.sort();
        let title = text.words.lines().next().unwrap_or_default().into();
        if !self.selection.wants(&text.kernels)
            || (!lines.is_empty() && !self.seen_lines.insert((title, lines)))
        {
            return;
        }
        let Some(finding) = self.unless_suppressed(kind, text) else {
            return self.counters.add(Counter::CheckSuppressed, 1);
        };
        self.counters.add(Counter::CheckFindings, 1);
        self.count += 1;
        if self.count <= MAX_PRINTED {
            print("error", &finding.text);
        } else if self.count == MAX_PRINTED + 1 {
            note("further findings are only counted");
        }
        // The launcher may have gone, and stderr has it anyway.
        _ = self.journal.as_ref().map(|journal| journal.add(&finding));
    }

    /// Leaves a finding for the launcher to make if this process ends before it is withdrawn.
    pub fn suspect(&mut self, text: Option<Text>) {
        let finding = text
            .filter(|text| self.selection.wants(&text.kernels))
            .and_then(|text| self.unless_suppressed("deadlock", text));
        _ = self.journal.as_ref().map(|journal| journal.suspect(finding.as_ref()));
    }

    fn unless_suppressed(
        &self,
        kind: &str,
        Text { words, lines, kernels }: Text,
    ) -> Option<Finding> {
        let kind = kind.split(':').next().unwrap_or(kind).into();
        (!self.selection.suppresses(&kernels, &lines)).then_some(Finding {
            kind,
            text: words,
            lines,
        })
    }
}
