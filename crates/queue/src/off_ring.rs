//! Work of a queue's strands that runs elsewhere: on a copy engine, or on the host.

use std::collections::VecDeque;
use std::sync::Arc;

use signal::{Completion, Held};

/// The length below which a list is never swept.
const SHORT: usize = 64;

pub(crate) struct Job {
    pub done: Completion,
    /// The engine polls this signal until the job starts.
    pub _after: Option<Completion>,
    pub held: [Option<Held>; 2],
}

/// Unfinished jobs, oldest first. Those of different strands finish in any order.
#[derive(Default)]
pub(crate) struct OffRing {
    jobs: VecDeque<Job>,
    sweep_at: usize,
}

impl OffRing {
    #[inline]
    pub fn push(&mut self, job: Job) {
        // One stalled strand must not make the others' finished jobs pile up behind its own.
        if self.jobs.len() >= self.sweep_at.max(SHORT) {
            self.sweep();
        }
        self.jobs.push_back(job);
    }

    /// Lets go of the finished jobs at the front, and returns whether none is left.
    #[inline]
    pub fn retire(&mut self) -> bool {
        while self.jobs.pop_front_if(|job| job.done.is_complete()).is_some() {}
        self.jobs.is_empty()
    }

    /// Lets go of every finished job.
    pub fn sweep(&mut self) {
        self.jobs.retain(|job| !job.done.is_complete());
        self.sweep_at = 2 * self.jobs.len();
    }

    pub fn completions(&self) -> impl Iterator<Item = &Completion> {
        self.jobs.iter().map(|job| &job.done)
    }

    pub fn holders(&self, value: &Held) -> impl Iterator<Item = &Completion> {
        let holds = |job: &&Job| job.held.iter().flatten().any(|held| Arc::ptr_eq(held, value));
        self.jobs.iter().filter(holds).map(|job| &job.done)
    }
}
