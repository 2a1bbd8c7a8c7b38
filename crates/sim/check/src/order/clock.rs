//! Vector clocks.
//!
//! A *chain* is any series of tasks each of which follows the one before. A new task goes on any
//! chain that it can, so there are only as many as there has been unordered work at once.

/// The chain of the host's own accesses.
pub(crate) const HOST_CHAIN: usize = 0;

/// A task's place on its chain.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub chain: usize,
    pub time: u64,
}

/// For each chain, the time of its latest task that something follows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(Vec<u64>);

impl Clock {
    pub fn covers(&self, Moment { chain, time }: Moment) -> bool {
        self.0.get(chain).is_some_and(|&own| own >= time)
    }

    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        self.0
            .iter()
            .enumerate()
            .filter(|(_, time)| **time > 0)
            .map(|(chain, &time)| Moment { chain, time })
    }

    pub fn add(&mut self, Moment { chain, time }: Moment) {
        self.0.resize(self.0.len().max(chain + 1), 0);
        self.0[chain] = self.0[chain].max(time);
    }

    pub fn join(&mut self, other: &Self) {
        other.moments().for_each(|moment| self.add(moment));
    }

    /// Given the ends of all chains, one that a task with the clock `after` can go on.
    pub fn chain_for(&self, after: &Self) -> usize {
        let free = self.moments().filter(|end| end.chain != HOST_CHAIN && after.covers(*end));
        // The latest, so that a stream keeps to its own.
        free.max_by_key(|end| end.time).map_or(self.0.len().max(HOST_CHAIN + 1), |end| end.chain)
    }
}
