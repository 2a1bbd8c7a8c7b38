//! The order among a queue's commands that wait on the host.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::gate::Gate;

/// What a command's place in its queue depends on.
#[derive(Clone, Copy)]
pub struct Order {
    pub follows_earlier: bool,
    pub precedes_later: bool,
}

/// The commands of one queue that are held back. Each has a gate, which opens once it is submitted.
#[derive(Default)]
pub struct Backlog {
    all: AtomicUsize,
    preceding_later: AtomicUsize,
    gates: Mutex<Gates>,
}

#[derive(Default)]
struct Gates {
    /// Once these are open, so are all others.
    last: Vec<Arc<Gate>>,
    /// That of the latest command which precedes all later ones.
    barrier: Option<Arc<Gate>>,
}

impl Backlog {
    /// Whether a new command may be submitted ahead of them.
    #[inline]
    pub fn lets_pass(&self, order: Order) -> bool {
        let obstacles = if order.follows_earlier { &self.all } else { &self.preceding_later };
        obstacles.load(Ordering::Acquire) == 0
    }

    /// Enters a command. Returns the gates that it must wait for, and its own.
    pub fn hold(&self, order: Order) -> (Vec<Arc<Gate>>, Arc<Gate>) {
        let (own, Gates { last, barrier }) = (Arc::<Gate>::default(), &mut *self.gates.lock());
        self.count(order, AtomicUsize::fetch_add);
        let before =
            if order.follows_earlier { mem::take(last) } else { Vec::from_iter(barrier.clone()) };
        if last.len() == last.capacity() {
            last.retain(|gate| !gate.is_open());
            // So that as many are added before the next search as it will look at.
            last.reserve(last.len());
        }
        last.push(own.clone());
        if order.precedes_later {
            *barrier = Some(own.clone());
        }
        (before, own)
    }

    /// Lets later commands pass one that has now been submitted.
    pub fn leave(&self, order: Order) {
        self.count(order, AtomicUsize::fetch_sub);
    }

    /// Waits until the commands entered so far have been submitted.
    pub fn wait(&self) {
        let mut gates = self.gates.lock();
        gates.last.retain(|gate| !gate.is_open());
        let shut = gates.last.clone();
        drop(gates);
        shut.iter().for_each(|gate| gate.wait());
    }

    fn count(&self, order: Order, by: fn(&AtomicUsize, usize, Ordering) -> usize) {
        by(&self.all, 1, Ordering::AcqRel);
        by(&self.preceding_later, order.precedes_later.into(), Ordering::AcqRel);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Ready;

    const IN_ORDER: Order = Order { follows_earlier: true, precedes_later: true };
    const FREE: Order = Order { follows_earlier: false, precedes_later: false };
    const MARKER: Order = Order { follows_earlier: true, ..FREE };
    const BARRIER: Order = Order { precedes_later: true, ..FREE };

    #[test]
    fn commands_wait_at_two_gates_each_on_average_however_many_are_held() {
        for pattern in [&[IN_ORDER][..], &[FREE, MARKER], &[BARRIER, FREE, FREE, MARKER]] {
            let (backlog, orders) = (Backlog::default(), pattern.iter().cycle().take(10_000));
            let waits: usize = orders.map(|&order| backlog.hold(order).0.len()).sum();
            assert!((9_999..=20_000).contains(&waits), "{waits}");
        }
    }

    #[test]
    fn submitted_commands_are_forgotten() {
        let backlog = Backlog::default();
        let (_, stuck) = backlog.hold(FREE);
        for _ in 0..10_000 {
            Ready::run_after(|ready| backlog.hold(FREE).1.open(ready));
        }
        let (before, _) = backlog.hold(MARKER);
        assert!(before.len() <= 4 && Arc::ptr_eq(&before[0], &stuck));
    }
}
