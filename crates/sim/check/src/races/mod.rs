//! Finds accesses to the same bytes, one of them a write, of which neither happens before the other.
//!
//! One history serves LDS and global memory, and waves, copies and the host alike.

mod access;
mod cells;
mod history;
mod report;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::access::{Accessor, Group, Kind, Record, Sight};
pub(crate) use self::cells::Lanes;
pub(crate) use self::history::{History, Touch};
pub(crate) use self::report::Space;
use crate::memory::pages;
use crate::order::Task;
use crate::state::State;

impl State {
    /// Enters an access that no wave makes. `is_idle` tells whether it stores to some addresses what
    /// was there already.
    pub fn touch_range(
        &mut self,
        by: &Accessor,
        record: u32,
        range: &Range<u64>,
        is_idle: impl Fn(Range<u64>) -> bool,
    ) {
        let kind = self.history.get(record).kind;
        for (page, bytes) in pages(range.clone()) {
            let is_idle_at =
                &|bytes: Range<usize>| is_idle(page + bytes.start as u64..page + bytes.end as u64);
            let touch = Touch {
                record,
                kind,
                bytes,
                lanes: Lanes::ONE,
                is_idle: false,
                is_idle_at,
                minds_lanes: false,
            };
            let slot = self.history.slot(page);
            if let Some(clash) = self.history.touch(slot, by, &touch) {
                self.report_race(&clash, record, Space::Global(page));
            }
        }
    }

    /// `task`, which no device runs, writes or frees all of `range`.
    pub fn overwrite(&mut self, task: Arc<Task>, range: &Range<u64>) {
        self.order.begin(&task);
        let by = Accessor::alone(task, 0);
        let record = self.history.record(&by, None, Kind::Write, self.order.tick());
        self.touch_range(&by, record, range, |_| false);
    }

    /// The same for a free, which may be of far more than has been touched.
    pub fn free_in_order(&mut self, range: &Range<u64>) {
        let Some(task) =
            self.order.work_of(crate::host::WORK.get()).filter(|task| task.only_moves())
        else {
            return;
        };
        for page in self.history.known_in(range) {
            self.overwrite(
                task.clone(),
                &(range.start.max(page)..range.end.min(page + sim_gpu::PAGE_BYTES)),
            );
        }
    }

    /// Nothing can race with the past once the host has seen it all end.
    pub fn forget_if_settled(&mut self) {
        if self.running.is_empty() && !self.history.is_empty() && self.order.is_settled() {
            self.history = History::default();
            self.recent.clear();
        }
    }
}
