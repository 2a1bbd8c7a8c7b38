//! Dispatches and copies between their start and their completion, and races between them.
//!
//! Two pieces of work whose lives overlap have no dependency between them: a barrier, a signal or a
//! wait by the host would have kept the second from starting. So if one changes bytes that the
//! other uses, the result depends on timing, unless they order themselves from within.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use sim_gpu::{PAGE_BYTES, Queue, QueueKind};

use crate::memory::bytes::ByteSet;
use crate::memory::{PAGE, pages};
use crate::report::Kernel;
use crate::state::State;

/// The first 4 MiB that a piece of work touches are remembered, which takes 1 MiB.
const FOOTPRINT_PAGES: usize = 1024;
/// How many finished pieces of work one that is still running is compared with.
const MAX_OVERLAPPED: usize = 32;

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
    /// Whether it has used an atomic, a fence or a flag, by which it may have ordered itself.
    pub synchronises: bool,
    /// Work that finished while this was running.
    overlapped: Vec<Arc<Work>>,
}

/// The bytes that a piece of work has touched, by GPU address.
#[derive(Default)]
pub(crate) struct Footprint {
    slots: BTreeMap<u64, u16>,
    marks: Vec<Marks>,
}

#[derive(Default)]
pub(crate) struct Marks {
    pub read: ByteSet,
    /// A write of what was there already cannot change any result, and is left out.
    pub changed: ByteSet,
}

impl Footprint {
    /// The place of a page's marks, unless there is no more room.
    pub fn slot(&mut self, page: u64) -> Option<u16> {
        if self.marks.len() == FOOTPRINT_PAGES {
            return self.slots.get(&page).copied();
        }
        Some(*self.slots.entry(page).or_insert_with(|| {
            self.marks.push(Marks::default());
            self.marks.len() as u16 - 1
        }))
    }

    #[inline(always)]
    pub fn marks(&mut self, slot: u16) -> &mut Marks {
        &mut self.marks[usize::from(slot)]
    }

    fn get(&self, page: u64) -> Option<&Marks> {
        self.slots.get(&page).map(|&slot| &self.marks[usize::from(slot)])
    }

    /// An address that this has changed and `other` has used, and what `other` did with it.
    fn conflict(&self, other: &Self) -> Option<(u64, &'static str)> {
        let smaller = if self.slots.len() < other.slots.len() { self } else { other };
        smaller.slots.keys().find_map(|&page| {
            let (changed, theirs) = (&self.get(page)?.changed, other.get(page)?);
            let uses = [(&theirs.read, "reads"), (&theirs.changed, "writes")];
            let shared = |(set, verb)| Some((page + changed.first_shared(set)? as u64, verb));
            uses.into_iter().find_map(shared)
        })
    }

    fn first_in(&self, range: &Range<u64>) -> Option<u64> {
        let touched = self.slots.range(range.start - range.start % PAGE_BYTES..range.end);
        touched.map(|(&page, _)| page).find_map(|page| {
            let (_, bytes) =
                pages(range.start.max(page)..range.end.min(page + PAGE as u64)).next()?;
            let Marks { read, changed } = self.get(page)?;
            Some(page + read.first_in(bytes.clone()).or(changed.first_in(bytes))? as u64)
        })
    }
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
        self.running.push(Work {
            serial: self.works_begun,
            queue: queue.layout().id,
            gpu: queue.layout().gpu,
            index: key(queue, index),
            kernel,
            needs,
            footprint: Footprint::default(),
            synchronises: false,
            overlapped: Vec::new(),
        });
        self.running.len() - 1
    }

    /// Ends a life. Each pair that overlapped is compared when the second of them ends.
    pub fn end_work(&mut self, queue: &Queue, index: u64) {
        let Some(place) = self.find_work(queue, index) else { return };
        let mut work = self.running.swap_remove(place);
        if work.synchronises {
            return;
        }
        for other in std::mem::take(&mut work.overlapped) {
            self.check_race(&work, &other);
        }
        if self.running.is_empty() {
            return;
        }
        let work = Arc::new(work);
        for other in &mut self.running {
            if !other.synchronises && other.overlapped.len() < MAX_OVERLAPPED {
                other.overlapped.push(work.clone());
            }
        }
    }

    fn check_race(&mut self, a: &Work, b: &Work) {
        let conflict = |[writer, user]: [&Work; 2]| writer.footprint.conflict(&user.footprint);
        let mut orders = [[a, b], [b, a]].into_iter();
        let Some(([writer, user], (address, verb))) =
            orders.find_map(|pair| Some((pair, conflict(pair)?)))
        else {
            return;
        };
        let title = "missing dependency: work that nothing orders uses the same memory";
        self.reporter.finding(title, a.kernel.object ^ b.kernel.object.rotate_left(32), || {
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
