//! Dispatches and copies between their start and their completion.

mod agent;
mod footprint;
mod overhangs;

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sim_gpu::{Queue, QueueKind};

pub(crate) use self::agent::AgentScope;
use self::agent::Unfenced;
use self::footprint::Footprint;
use self::overhangs::Overhangs;
pub(crate) use self::overhangs::Suspect;
use crate::crew::Crew;
use crate::order::{Packet, Task};
use crate::report::{Kernel, Text};
use crate::state::State;

/// How many finished dispatches a new one is compared with.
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
    pub task: Arc<Task>,
    /// All accesses before this time come before its own.
    pub floor: u64,
    /// Its workgroups that have begun and not ended, but for one that has its turn.
    pub crews: FxHashMap<[u32; 3], Box<Crew>>,
    /// Dispatches that finished before this one began, with no fences between.
    unfenced: Vec<Unfenced>,
}

impl Work {
    pub fn describe(&self) -> String {
        self.task.packet.get().map_or_else(String::new, Packet::describe)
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
        task: Arc<Task>,
        kernel: Arc<Kernel>,
        needs: [Range<u64>; 2],
    ) -> usize {
        self.works_begun += 1;
        let (gpu, index) = (queue.layout().gpu, key(queue, index));
        task.packet.get_or_init(|| Packet {
            kernel: kernel.clone(),
            queue: queue.layout().id,
            gpu,
            index,
        });
        let follows_all = self.order.begin(&task) && self.running.is_empty();
        let floor = if follows_all { self.order.tick() } else { 0 };
        if follows_all {
            self.history.note_floor(floor);
        }
        self.note_progress();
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
            task,
            floor,
            crews: FxHashMap::default(),
            unfenced: index.map_or_else(Vec::new, |_| self.agents[gpu].unfenced()),
        });
        self.running.len() - 1
    }

    /// Ends a life.
    pub fn end_work(&mut self, queue: &Queue, index: u64) {
        let Some(place) = self.find_work(queue, index) else { return };
        let mut work = self.running.swap_remove(place);
        for Suspect { access, pc, site } in work.overhangs.suspects.drain(..) {
            self.reporter.access(&self.heap, &access, pc, || site);
        }
        work.task.life.lock().ended = Some(self.order.tick());
        for unfenced in mem::take(&mut work.unfenced).into_iter().filter(|_| !work.synchronises) {
            self.check_fenced(unfenced, &work);
        }
        if work.footprint.has_changed_cached_memory() {
            self.agents[work.gpu].add(Arc::new(work));
        }
        self.unset.sweep();
        self.recent.clear();
        self.note_progress();
        self.forget_if_settled();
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
            let words = format!("{} writes it\n{} {verb} it", writer.describe(), user.describe());
            Text::from(words)
                .about(&writer.kernel)
                .about(&user.kernel)
                .and(self.heap.place(address))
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
                let user = Text::from(format!("{} uses it and has not completed", work.describe()));
                user.about(&work.kernel)
                    .and(work.task.submission().indented())
                    .and(self.heap.place(address))
            });
        }
    }
}

fn key(queue: &Queue, index: u64) -> Option<u64> {
    (queue.layout().kind == QueueKind::Aql).then_some(index)
}
