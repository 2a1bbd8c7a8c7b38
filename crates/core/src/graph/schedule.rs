//! Dealing a graph's operations out to branches, each of which runs in order on a queue of its own.
//!
//! An operation goes on a branch that it has to wait for anyway, if there is one, and else starts a
//! new branch. Only once a device has as many as it may do independent operations share one. So a
//! straight chain has one branch and no waits.

use smallvec::SmallVec;

use super::flatten::Dependencies;

/// For each branch, one more than the index of its last operation that some point comes after.
type Clock = SmallVec<[usize; 4]>;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Schedule {
    /// The device of each branch. The first is the launching stream's.
    pub branches: Vec<usize>,
    /// For each operation, unless it does nothing.
    pub places: Vec<Option<Place>>,
    /// The operations that the first branch waits for at the end.
    pub loose_ends: Vec<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub branch: usize,
    /// The operations of other branches that it waits for first.
    pub waits: SmallVec<[usize; 2]>,
    /// Whether another branch waits for it.
    pub is_awaited: bool,
}

#[derive(Default)]
struct Branch {
    /// What its next operation comes after, its own last included.
    reached: Clock,
    load: usize,
}

struct Dealer {
    schedule: Schedule,
    branches: Vec<Branch>,
    /// For each operation, what it depends on, itself included.
    needed: Vec<Clock>,
    /// For each operation, what its end comes after, and whether its branch has gone on from it.
    reached: Vec<(Clock, bool)>,
}

impl Schedule {
    /// `devices` gives the device of each operation that does anything. A device gets up to `width`
    /// branches, and `home` is that of the launching stream.
    pub fn new(
        dependencies: &[Dependencies],
        devices: &[Option<usize>],
        home: usize,
        width: usize,
    ) -> Self {
        let schedule = Self { branches: vec![home], ..Self::default() };
        if (width == 1 || is_chain(dependencies)) && devices.iter().flatten().all(|it| *it == home)
        {
            let first = |_| Place { branch: 0, waits: SmallVec::new(), is_awaited: false };
            return Self { places: devices.iter().map(|it| it.map(first)).collect(), ..schedule };
        }
        let mut dealer =
            Dealer { schedule, branches: vec![Branch::default()], needed: vec![], reached: vec![] };
        for (index, (after, device)) in dependencies.iter().zip(devices).enumerate() {
            let mut needed = Clock::new();
            after.iter().for_each(|other| merge(&mut needed, &dealer.needed[*other]));
            let place = device.map(|device| {
                let branch = dealer.choose(device, &needed, width);
                let waits = dealer.catch_up(branch, &needed);
                set(&mut needed, branch, index + 1);
                set(&mut dealer.branches[branch].reached, branch, index + 1);
                dealer.branches[branch].load += 1;
                Place { branch, waits, is_awaited: false }
            });
            let reached = place.as_ref().map(|it| dealer.branches[it.branch].reached.clone());
            dealer.reached.push((reached.unwrap_or_default(), false));
            dealer.needed.push(needed);
            dealer.schedule.places.push(place);
        }
        let all = Clock::from_iter((0..dealer.branches.len()).map(|branch| dealer.last_of(branch)));
        dealer.schedule.loose_ends = dealer.catch_up(0, &all).into_vec();
        dealer.schedule
    }
}

impl Dealer {
    fn choose(&mut self, device: usize, needed: &Clock, width: usize) -> usize {
        let own =
            || (0..self.branches.len()).filter(|branch| self.schedule.branches[*branch] == device);
        let awaited_anyway = own().find(|&branch| self.last_of(branch) == get(needed, branch));
        // Failing that, a chain stays on the branch that it has been on.
        let latest =
            own().filter_map(|branch| Some((get(needed, branch).checked_sub(1)?, branch))).max();
        let continued = latest.filter(|(last, _)| !self.reached[*last].1).map(|(_, branch)| branch);
        let shared =
            || continued.or_else(|| own().min_by_key(|branch| self.branches[*branch].load));
        let Some(branch) = awaited_anyway.or_else(|| shared().filter(|_| own().count() >= width))
        else {
            self.schedule.branches.push(device);
            self.branches.push(Branch::default());
            return self.branches.len() - 1;
        };
        if let Some(last) = get(needed, branch).checked_sub(1) {
            self.reached[last].1 = true;
        }
        branch
    }

    /// The fewest operations that `branch` must wait for in order to come after `needed`.
    fn catch_up(&mut self, branch: usize, needed: &Clock) -> SmallVec<[usize; 2]> {
        let mut waits = SmallVec::new();
        let reached = &mut self.branches[branch].reached;
        // The latest first, since it may come after the others.
        while let Some(last) = (0..needed.len())
            .filter(|&it| needed[it] > get(reached, it))
            .map(|it| needed[it] - 1)
            .max()
        {
            merge(reached, &self.reached[last].0);
            self.schedule.places[last].iter_mut().for_each(|place| place.is_awaited = true);
            waits.push(last);
        }
        waits
    }

    fn last_of(&self, branch: usize) -> usize {
        get(&self.branches[branch].reached, branch)
    }
}

/// Whether each operation depends on the one before it.
pub(super) fn is_chain(dependencies: &[Dependencies]) -> bool {
    dependencies.iter().enumerate().skip(1).all(|(at, it)| it.contains(&(at - 1)))
}

fn get(clock: &Clock, branch: usize) -> usize {
    clock.get(branch).copied().unwrap_or(0)
}

fn set(clock: &mut Clock, branch: usize, value: usize) {
    clock.resize(clock.len().max(branch + 1), 0);
    clock[branch] = value;
}

fn merge(clock: &mut Clock, other: &Clock) {
    clock.resize(clock.len().max(other.len()), 0);
    clock.iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The branch of each operation, and the number of waits.
    fn deal(after: &[&[usize]], width: usize) -> (Vec<usize>, usize) {
        let dependencies = Vec::from_iter(after.iter().map(|it| Dependencies::from_slice(it)));
        let schedule = Schedule::new(&dependencies, &vec![Some(0); after.len()], 0, width);
        let places = || schedule.places.iter().flatten();
        let waits =
            places().map(|place| place.waits.len()).sum::<usize>() + schedule.loose_ends.len();
        (places().map(|place| place.branch).collect(), waits)
    }

    #[test]
    fn branches_open_only_for_independent_work() {
        assert_eq!(deal(&[&[], &[0], &[0, 1], &[2]], 4), (vec![0; 4], 0));
        let two_diamonds: [&[usize]; 7] = [&[], &[0], &[0], &[1, 2], &[3], &[3], &[4, 5]];
        assert_eq!(deal(&two_diamonds, 4), (vec![0, 0, 1, 0, 0, 1, 0], 4));
        assert_eq!(deal(&two_diamonds, 1), (vec![0; 7], 0));
    }

    #[test]
    fn more_chains_than_branches_each_stay_on_one() {
        let chains: [&[usize]; 8] = [&[], &[], &[], &[], &[0], &[1], &[2], &[3]];
        assert_eq!(deal(&chains, 2), (vec![0, 1, 0, 1, 0, 1, 0, 1], 1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 256, ..Default::default() })]

        /// The model has the set of all that each operation must, and does, come after.
        #[test]
        fn every_dependency_is_kept_and_with_room_no_other(
            nodes in prop::collection::vec(
                (prop::collection::vec(any::<prop::sample::Index>(), 0..3), prop::option::weighted(0.8, 0..2usize)),
                0..24,
            ),
            width in prop::sample::select(vec![1, 2, 3, 24]),
        ) {
            let earlier = |at: usize| nodes[at].0.iter().filter(|_| at > 0).map(|it| it.index(at)).collect();
            let dependencies: Vec<Dependencies> = (0..nodes.len()).map(earlier).collect();
            let devices = Vec::from_iter(nodes.iter().map(|node| node.1));
            let schedule = Schedule::new(&dependencies, &devices, 0, width);

            let (mut must, mut does) = (Vec::<BTreeSet<usize>>::new(), Vec::<BTreeSet<usize>>::new());
            let mut tails = vec![BTreeSet::new(); schedule.branches.len()];
            let is_awaited = |at: &usize| schedule.places[*at].as_ref().is_some_and(|it| it.is_awaited);
            for (at, place) in schedule.places.iter().enumerate() {
                let mut needed: BTreeSet<_> = dependencies[at].iter().flat_map(|it| &must[*it]).copied().collect();
                let mut reached = BTreeSet::new();
                prop_assert_eq!(place.as_ref().map(|it| schedule.branches[it.branch]), devices[at]);
                if let Some(Place { branch, waits, .. }) = place {
                    needed.insert(at);
                    prop_assert!(waits.iter().all(is_awaited));
                    tails[*branch].extend(waits.iter().flat_map(|it| &does[*it]).chain([&at]));
                    reached = tails[*branch].clone();
                    let is_right = if width == 24 { reached == needed } else { reached.is_superset(&needed) };
                    prop_assert!(is_right);
                }
                must.push(needed);
                does.push(reached);
            }
            prop_assert!(schedule.loose_ends.iter().all(is_awaited));
            tails[0].extend(schedule.loose_ends.iter().flat_map(|it| &does[*it]));
            prop_assert_eq!(tails[0].len(), devices.iter().flatten().count());
            prop_assert!((0..2).all(|device| schedule.branches.iter().filter(|it| **it == device).count() <= width));
        }
    }
}
