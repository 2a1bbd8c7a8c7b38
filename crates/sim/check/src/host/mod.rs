//! The program's own code: where it is, and what it does to memory that unfinished work can reach.

mod guard;
mod stack;
mod symbols;

use std::cell::Cell;
use std::sync::Arc;

pub use self::guard::{Lease, PageFault, Remedy, end_step, lend_to_kernel, page_fault, unguard};
pub(crate) use self::guard::{guard, guard_if_writable, reclaim_from_device, watch};
pub(crate) use self::stack::Stack;
use crate::order::{HOST_LINE, Task};
use crate::races::Accessor;
use crate::state::State;

thread_local! {
    /// The line of the host work that this thread is doing.
    pub(crate) static WORK: Cell<u64> = const { Cell::new(HOST_LINE) };
}

impl State {
    /// Judges the accesses that the host has made since the last call.
    pub fn judge_host(&mut self) {
        let Some((touches, stacks)) = guard::take_touches() else { return };
        for same in touches.chunk_by(|a, b| (a.stack, a.kind, a.work) == (b.stack, b.kind, b.work))
        {
            let stack = stacks.get(same[0].stack).map(|frames| Stack::new(*frames));
            let task = Arc::new(Task { stack, ..self.order.host_task(same[0].work) });
            self.order.begin(&task);
            let accessor = Accessor::alone(task, 0);
            let record = self.history.record(&accessor, None, same[0].kind, self.order.tick());
            for touch in same {
                self.touch_range(&accessor, record, &touch.bytes, |_| false);
            }
        }
    }
}
