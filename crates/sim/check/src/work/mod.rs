//! Dispatches and copies between their start and their completion, and races between them.
//!
//! Two pieces of work whose lives overlap have no dependency between them: a barrier, a signal or a
//! wait by the host would have kept the second from starting. So if one changes bytes that the
//! other uses, the result depends on timing, unless they order themselves from within.

mod agent;
mod footprint;
mod overhangs;

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use sim_gpu::{Queue, QueueKind};

pub(crate) use self::agent::AgentScope;
use self::agent::Unfenced;
use self::footprint::Footprint;
use self::overhangs::Overhangs;
pub(crate) use self::overhangs::Suspect;
use crate::report::Kernel;
use crate::state::State;

/// How many finished pieces of work a running one is compared with, for each purpose.
const MAX_COMPARED: usize = 32;

pub(crate) struct Work {
    /// A number that no other work has, from 1.
    pub serial: u64,
    pub queue: u32,
    pub gpu: usize,
    /// The index of a dispatch's packet. An SDMA queue runs one copy at a time, and has none.
    pub index: Option<u64>,
    /// Nameless for a copy.
    pub kernel: Arc<Kernel>,
    /// What a dispatch needs to its end: its arguments and its kernel's descriptor.
    pub needs: [Range<u64>; 2],
    pub footprint: Footprint,
    pub overhangs: Overhangs,
    /// Whether it has used an atomic, a fence or a flag, by which it may have ordered itself.
    pub synchronises: bool,
    /// Work that finished while this was running.
    overlapped: Vec<Arc<Work>>,
    /// Dispatches that finished before this one began, with no fences between.
    unfenced: Vec<Unfenced>,
}

impl Work {
    pub fn describe(&self) -> String {
        let Self { queue, gpu, kernel, .. } = self;
        match self.index {
            Some(index) => {
                format!("{} (packet {index} of queue {queue} on GPU {gpu})", kernel.name)
            }
            None => format!("a copy engine (queue {queue} on GPU {gpu})"),
        }
    }
}

impl State {
    /// The place in `running` of the dispatch with this index, or of an SDMA queue's copy.
    pub fn find_work(&self, queue: &Queue, index: u64) -> Option<usize> {
        let wanted = (queue.layout().id, key(queue, index));
        self.running.iter().position(|work| (work.queue, work.index) == wanted)
    }

    /// Starts a life, and returns its place in `running`.
    pub fn begin_work(
        &mut self,
        queue: &Queue,
        index: u64,
        kernel: Arc<Kernel>,
        needs: [Range<u64>; 2],
    ) -> usize {
        self.works_begun += 1;
        let (gpu, index) = (queue.layout().gpu, key(queue, index));
        self.running.push(Work {
            serial: self.works_begun,
            queue: queue.layout().id,
            gpu,
            index,
            kernel,
            needs,
            footprint: Footprint::default(),
            overhangs: Overhangs::default(),
            synchronises: false,
            overlapped: Vec::new(),
            unfenced: index.map_or_else(Vec::new, |_| self.agents[gpu].unfenced()),
        });
        self.running.len() - 1
    }

    /// Ends a life. Each pair that overlapped is compared when the second of them ends.
    pub fn end_work(&mut self, queue: &Queue, index: u64) {
        let Some(place) = self.find_work(queue, index) else { return };
        let mut work = self.running.swap_remove(place);
        for Suspect { access, pc, site } in work.overhangs.suspects.drain(..) {
            self.reporter.access(&self.heap, &access, pc, || site);
        }
        let (overlapped, unfenced) =
            (mem::take(&mut work.overlapped), mem::take(&mut work.unfenced));
        if !work.synchronises {
            overlapped.into_iter().for_each(|other| self.check_race(&work, &other));
            unfenced.into_iter().for_each(|earlier| self.check_fenced(earlier, &work));
        }
        let may_race = !work.synchronises && !self.running.is_empty();
        let needs_fences = work.footprint.has_changed_cached_memory();
        if !may_race && !needs_fences {
            return;
        }
        let work = Arc::new(work);
        for other in self.running.iter_mut().filter(|other| may_race && !other.synchronises) {
            if other.overlapped.len() < MAX_COMPARED {
                other.overlapped.push(work.clone());
            }
        }
        if needs_fences {
            self.agents[work.gpu].add(work);
        }
    }

    fn check_race(&mut self, a: &Work, b: &Work) {
        let title = "missing dependency: work that nothing orders uses the same memory";
        for [writer, user] in [[a, b], [b, a]] {
            if let Some((address, verb)) = writer.footprint.conflict(&user.footprint) {
                return self.report_pair(title, writer, user, verb, address);
            }
        }
    }

    /// Reports that `writer` changes the byte at `address`, and what `user` does with it.
    fn report_pair(
        &mut self,
        title: &'static str,
        writer: &Work,
        user: &Work,
        verb: &str,
        address: u64,
    ) {
        let culprit = writer.kernel.object ^ user.kernel.object.rotate_left(32);
        self.reporter.finding(title, culprit, || {
            let (writer, user) = (writer.describe(), user.describe());
            format!("{writer} writes it\n{user} {verb} it\n{}", self.heap.locate(address))
        });
    }

    /// Reports work that is still using `range`, which has been freed or, on one GPU, unmapped.
    pub fn check_unused(&mut self, range: &Range<u64>, gpu: Option<usize>) {
        // After a fault nothing completes, so there is nothing that the program could wait for.
        if self.has_faulted {
            return;
        }
        for work in self.running.iter().filter(|work| gpu.is_none_or(|gpu| gpu == work.gpu)) {
            let overlaps = |need: &&Range<u64>| need.start < range.end && range.start < need.end;
            let needed = work.needs.iter().find(overlaps).map(|need| need.start);
            // A kernel may have told the host that it is done with the memory, as `free` does.
            let touched = || work.footprint.first_in(range).filter(|_| !work.synchronises);
            let Some(address) = needed.or_else(touched) else { continue };
            let title = match gpu {
                Some(_) => "memory unmapped under running work",
                None => "memory freed under running work",
            };
            self.reporter.finding(title, work.kernel.object, || {
                format!(
                    "{} uses it and has not completed\n{}",
                    work.describe(),
                    self.heap.locate(address)
                )
            });
        }
    }
}

fn key(queue: &Queue, index: u64) -> Option<u64> {
    (queue.layout().kind == QueueKind::Aql).then_some(index)
}
