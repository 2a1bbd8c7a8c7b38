//! The report of a bad memory access.

use std::sync::Arc;

use sim_isa::AccessKind;

use super::{Kernel, Reporter, Text, bytes};
use crate::allocations::Heap;

pub(crate) struct BadAccess {
    pub kind: AccessKind,
    /// The bytes of one lane, or of a whole copy.
    pub size: u64,
    /// The first byte that has the problem.
    pub address: u64,
    pub problem: Problem,
}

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

impl BadAccess {
    fn title(&self, heap: &Heap) -> &'static str {
        let holder = || heap.nearest(self.address).filter(|it| it.range.contains(&self.address));
        match self.problem {
            Problem::Unmapped | Problem::OutOfBounds if holder().is_some_and(|it| it.is_freed) => {
                "use after free"
            }
            Problem::Unmapped if !heap.is_near_miss(self.address) => "not mapped on this GPU",
            Problem::Unmapped | Problem::OutOfBounds => "out of bounds",
            Problem::ReadOnly => "read-only memory",
            Problem::Stale => "missing acquire",
            Problem::Unreleased { .. } => "missing release",
        }
    }

    fn cause(&self) -> String {
        match &self.problem {
            Problem::Stale => {
                "it has changed since this GPU cached it, with no system-scope acquire".into()
            }
            Problem::Unreleased { gpu, writer } => {
                let name = &writer.name;
                format!("{name} wrote it on GPU {gpu}, with no system-scope release since")
            }
            _ => String::new(),
        }
    }
}

impl Reporter {
    /// Reports `bad`, once for each `culprit`. `by` says who made the access.
    pub fn access(
        &mut self,
        heap: &Heap,
        bad: &BadAccess,
        culprit: u64,
        by: impl FnOnce() -> Text,
    ) {
        let title = bad.title(heap);
        self.once(title, culprit, || {
            let lead = format!("invalid {} of {}: {title}", bad.kind, bytes(bad.size));
            Text::from(lead).and(by()).and(heap.place(bad.address)).and(bad.cause())
        });
    }
}
