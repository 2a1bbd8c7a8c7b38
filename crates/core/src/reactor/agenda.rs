//! Jobs, by the work that each waits for.

use std::collections::BTreeMap;
use std::mem;

use queue::Completions;
use signal::{Chain, Completion};

/// The jobs of one chain, by the rank of the last of their completions and then by age.
type Waiting<J> = BTreeMap<(u64, u64), (Completions, J)>;

/// Within a chain only the first completion needs watching, so a look costs the same however many
/// jobs wait behind one queue.
pub(super) struct Agenda<J> {
    chains: BTreeMap<Chain, Waiting<J>>,
    ready: Vec<J>,
    added: u64,
}

impl<J> Agenda<J> {
    pub const fn new() -> Self {
        Self { chains: BTreeMap::new(), ready: Vec::new(), added: 0 }
    }

    /// Adds a job that is ready once all of `work` is complete. Returns whether there is anything
    /// new to do or to watch.
    pub fn add(&mut self, mut work: Completions, job: J) -> bool {
        while work.last().is_some_and(Completion::is_complete) {
            work.pop();
        }
        let Some(rank) = work.last().map(Completion::rank) else {
            self.ready.push(job);
            return true;
        };
        self.added += 1;
        let chain = self.chains.entry(rank.chain).or_default();
        let is_first = chain.first_key_value().is_none_or(|((first, _), _)| rank.number < *first);
        chain.insert((rank.number, self.added), (work, job));
        is_first
    }

    /// Takes the jobs that are ready. Those that were so when they were added come last.
    pub fn take_ready(&mut self) -> Vec<J> {
        let (mut ready_when_added, mut moving) = (mem::take(&mut self.ready), Vec::new());
        self.chains.retain(|_, chain| {
            while let Some(first) = chain.first_entry()
                && first.get().0.last().is_some_and(Completion::is_complete)
            {
                moving.push(first.remove());
            }
            !chain.is_empty()
        });
        moving.into_iter().for_each(|(work, job)| _ = self.add(work, job));
        self.ready.append(&mut ready_when_added);
        mem::take(&mut self.ready)
    }

    /// Takes every job.
    pub fn take_all(&mut self) -> Vec<J> {
        let waiting = mem::take(&mut self.chains).into_values().flat_map(BTreeMap::into_values);
        waiting.map(|(_, job)| job).chain(self.ready.drain(..)).collect()
    }

    /// What must complete before any job can be ready.
    pub fn watched(&self) -> Vec<Completion> {
        let firsts = self.chains.values().filter_map(BTreeMap::first_key_value);
        firsts.filter_map(|(_, (work, _))| work.last().cloned()).collect()
    }
}
