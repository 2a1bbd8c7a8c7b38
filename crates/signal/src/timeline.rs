//! How far a queue has got, and what its unfinished packets still need.
//!
//! Packets run in order, so a queue's progress is one number: a *position*, the count of packets
//! up to and including some packet. Most packets carry no signal. One that does, and that
//! releases at system scope, is a *mark*; its completion retires every position up to its own.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Completion;

/// Anything that must stay alive while the GPU may touch it.
pub type Held = Arc<dyn Send + Sync>;

/// The marks and held values of one queue, each in order of position.
#[derive(Default)]
pub struct Timeline {
    marks: VecDeque<(u64, Completion)>,
    held: VecDeque<(u64, Held)>,
    retired: u64,
    marked: u64,
}

impl Timeline {
    /// Records that the packet at `position` lowers `completion` after a system-scope release.
    #[inline]
    pub fn add_mark(&mut self, position: u64, completion: Completion) {
        self.marks.push_back((position, completion));
        self.marked = position;
    }

    /// Keeps `value` alive until `position` retires.
    #[inline]
    pub fn hold(&mut self, position: u64, value: Held) {
        self.held.push_back((position, value));
    }

    /// Lets go of what completed marks have made unnecessary, and returns the position up to
    /// which everything is known to be finished and visible to the host.
    #[inline]
    pub fn retire(&mut self) -> u64 {
        while let Some((position, _)) = self.marks.pop_front_if(|(_, mark)| mark.is_complete()) {
            self.retired = position;
        }
        while self.held.pop_front_if(|(position, _)| *position <= self.retired).is_some() {}
        self.retired
    }

    /// The position of the last mark. Nothing will ever tell the host about later packets.
    #[inline]
    pub fn marked(&self) -> u64 {
        self.marked
    }

    /// The first unretired mark at or after `position`.
    #[inline]
    pub fn mark_covering(&self, position: u64) -> Option<&Completion> {
        let first = self.marks.partition_point(|(marked, _)| *marked < position);
        self.marks.get(first).map(|(_, completion)| completion)
    }

    /// The number of unretired marks.
    #[inline]
    pub fn marks_in_flight(&self) -> usize {
        self.marks.len()
    }

    /// Whether at least `count` held values wait for a mark that has not been placed.
    #[inline]
    pub fn holds_unmarked(&self, count: usize) -> bool {
        self.held.len().checked_sub(count).is_some_and(|at| self.held[at].0 > self.marked)
    }

    /// The last position that holds `value`.
    pub fn last_holder(&self, value: &Held) -> Option<u64> {
        let mut latest_first = self.held.iter().rev();
        latest_first.find(|(_, held)| Arc::ptr_eq(held, value)).map(|(position, _)| *position)
    }
}
