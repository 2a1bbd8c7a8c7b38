//! Which queue a stream gets.
//!
//! Hardware has few queues, and the driver time-slices them once there are more. So streams share:
//! each priority has a limit, below which a stream gets a queue to itself and at which it joins the
//! queue with the fewest users. A shared queue is kept when its last user leaves, since making one
//! takes milliseconds. No other kind of queue counts towards the limit.

use std::sync::Arc;

use hsa::Priority;
use parking_lot::Mutex;
use slab::Slab;

use crate::CuMask;

/// The kind of queue that a stream needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request {
    /// Any ordinary queue of this priority.
    Shared(Priority),
    /// A queue of its own, confined to these compute units and destroyed after use.
    Masked(Priority, CuMask),
    /// The queue for one side branch of the graphs that are launched on a shared queue. No stream
    /// runs on it, so a branch meets no work that its own stream would not have met.
    Branch {
        /// The priority of that shared queue.
        priority: Priority,
        /// Its address.
        beside: usize,
        /// Which of its branches this is.
        number: usize,
    },
    /// The one queue on which all workgroups of a grid are resident at once.
    Cooperative,
}

/// Every queue of one GPU.
pub struct QueuePool<Q> {
    shared_per_priority: usize,
    members: Arc<Mutex<Slab<Member<Q>>>>,
}

struct Member<Q> {
    queue: Arc<Q>,
    request: Request,
    users: usize,
}

/// One user's claim on a queue.
pub struct Lease<Q> {
    queue: Arc<Q>,
    members: Arc<Mutex<Slab<Member<Q>>>>,
    key: usize,
}

impl<Q> QueuePool<Q> {
    /// An empty pool with this limit for each priority. Zero acts as one.
    pub fn new(shared_per_priority: usize) -> Self {
        Self { shared_per_priority: shared_per_priority.max(1), members: Arc::default() }
    }

    /// A queue for `request`, made by `create` if need be. If that fails and there is a queue that
    /// could be shared, it is shared.
    pub fn acquire<E>(
        &self,
        request: Request,
        create: impl FnOnce(&Request) -> Result<Q, E>,
    ) -> Result<Lease<Q>, E> {
        let mut members = self.members.lock();
        let limit = match request {
            Request::Shared(_) => Some(self.shared_per_priority),
            Request::Branch { .. } | Request::Cooperative => Some(1),
            Request::Masked(..) => None,
        };
        let alike = || members.iter().filter(|(_, it)| limit.is_some() && it.request == request);
        let least_used = alike().map(|(key, member)| (member.users, key)).min();
        let key = match least_used {
            Some((users, key)) if users == 0 || Some(alike().count()) == limit => key,
            _ => match (create(&request), least_used) {
                (Ok(queue), _) => {
                    members.insert(Member { queue: Arc::new(queue), request, users: 0 })
                }
                (Err(_), Some((_, key))) => key,
                (Err(error), None) => return Err(error),
            },
        };
        members[key].users += 1;
        Ok(Lease { queue: members[key].queue.clone(), members: self.members.clone(), key })
    }

    /// Calls `visit` for every queue, of every kind, until it fails. `visit` must not wait.
    #[inline]
    pub fn try_for_each<E>(&self, mut visit: impl FnMut(&Q) -> Result<(), E>) -> Result<(), E> {
        self.members.lock().iter().try_for_each(|(_, member)| visit(&member.queue))
    }
}

impl<Q> Lease<Q> {
    /// The queue.
    #[inline]
    pub fn queue(&self) -> &Arc<Q> {
        &self.queue
    }
}

impl<Q> Drop for Lease<Q> {
    // The lease's own reference goes last, so a queue is never destroyed under the pool's lock.
    fn drop(&mut self) {
        let mut members = self.members.lock();
        members[self.key].users -= 1;
        if matches!(members[self.key].request, Request::Masked(..)) {
            members.remove(self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn queues(pool: &QueuePool<usize>) -> Vec<usize> {
        let mut all = Vec::new();
        let visit = |&queue: &usize| {
            all.push(queue);
            Ok::<_, ()>(())
        };
        pool.try_for_each(visit).unwrap();
        all.sort_unstable();
        all
    }

    #[derive(Clone, Debug)]
    enum Step {
        Acquire { request: Request, can_create: bool },
        Release(prop::sample::Index),
    }

    fn step() -> impl Strategy<Value = Step> {
        let request = prop::sample::select(vec![
            Request::Shared(Priority::Normal),
            Request::Shared(Priority::Normal),
            Request::Shared(Priority::High),
            Request::Masked(Priority::Normal, CuMask::new([1])),
            Request::Branch { priority: Priority::Normal, beside: 1, number: 1 },
            Request::Branch { priority: Priority::Normal, beside: 1, number: 2 },
            Request::Cooperative,
        ]);
        let acquire = (request, prop::bool::weighted(0.9))
            .prop_map(|(request, can_create)| Step::Acquire { request, can_create });
        prop_oneof![2 => acquire, 1 => any::<prop::sample::Index>().prop_map(Step::Release)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// The model is the list of queues ever made, and counts users by looking at the leases.
        #[test]
        fn the_pool_agrees_with_a_list(limit in 0..4usize, steps in prop::collection::vec(step(), 0..60)) {
            let pool = QueuePool::new(limit);
            let mut made: Vec<Request> = Vec::new();
            let mut leases: Vec<Lease<usize>> = Vec::new();
            let users = |leases: &[Lease<usize>], id| leases.iter().filter(|it| **it.queue() == id).count();
            for step in steps {
                match step {
                    Step::Release(_) if leases.is_empty() => {}
                    Step::Release(index) => drop(leases.remove(index.index(leases.len()))),
                    Step::Acquire { request, can_create } => {
                        let (shareable, most) = match request {
                            Request::Shared(_) => (true, limit.max(1)),
                            Request::Branch { .. } | Request::Cooperative => (true, 1),
                            Request::Masked(..) => (false, usize::MAX),
                        };
                        let alike: Vec<_> = (0..made.len()).filter(|&id| shareable && made[id] == request).collect();
                        let fewest = alike.iter().map(|&id| users(&leases, id)).min();
                        let fresh = made.len();
                        let lease = pool.acquire(request.clone(), |_| can_create.then_some(fresh).ok_or(()));
                        let got = lease.as_ref().ok().map(|lease| **lease.queue());
                        if can_create && fewest != Some(0) && alike.len() < most {
                            prop_assert_eq!(got, Some(fresh));
                            made.push(request);
                        } else {
                            prop_assert_eq!(got.map(|id| users(&leases, id)), fewest);
                            prop_assert!(got.is_none_or(|id| alike.contains(&id)));
                        }
                        leases.extend(lease);
                    }
                }
                let kept = |&id: &usize| !matches!(made[id], Request::Masked(..)) || users(&leases, id) > 0;
                prop_assert_eq!(queues(&pool), (0..made.len()).filter(kept).collect::<Vec<_>>());
            }
        }
    }
}
