//! Commands that wait on the host, because a user event stands before them.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl_sys::cl_int;
use parking_lot::Mutex;
use rocdev::Stream;

use super::Queue;
use super::command::{Order, submit_observed};
use crate::error::Result;
use crate::event::{Event, Outcome};
use crate::handle::Ref;

type Work = Box<dyn FnOnce(&Stream) -> Result + Send>;

pub(super) struct Held {
    pub queue: Ref<Queue>,
    pub waits: Vec<Ref<Event>>,
    pub order: Order,
    pub event: Ref<Event>,
    pub work: Work,
}

/// How many commands of one queue are held, or are being submitted after that.
#[derive(Default)]
pub(super) struct Counts {
    all: AtomicUsize,
    preceding_later: AtomicUsize,
}

impl Counts {
    /// Whether a new command may be submitted ahead of them.
    #[inline]
    pub fn let_pass(&self, order: Order) -> bool {
        let obstacles = if order.follows_earlier { &self.all } else { &self.preceding_later };
        obstacles.load(Ordering::Acquire) == 0
    }

    fn change(&self, order: Order, by: fn(&AtomicUsize, usize, Ordering) -> usize) {
        by(&self.all, 1, Ordering::AcqRel);
        by(&self.preceding_later, order.precedes_later.into(), Ordering::AcqRel);
    }
}

/// The held commands of a context. One thread at a time submits them, without holding the lock:
/// dropping a command's last reference to an object calls the program back.
#[derive(Default)]
pub struct Backlog(Mutex<State>);

#[derive(Default)]
struct State {
    /// Oldest first, so that each comes after everything that it depends on.
    commands: Vec<Held>,
    /// The queue and event of each command that a thread has taken out to submit.
    leaving: Vec<(Ref<Queue>, Ref<Event>)>,
    is_releasing: bool,
}

impl Backlog {
    pub(super) fn hold(&self, command: Held) {
        let mut state = self.0.lock();
        // What it was found to wait for may have gone since.
        let is_ready = command.queue.held.let_pass(command.order)
            && command.waits.iter().all(|it| it.outcome().is_some());
        command.queue.held.change(command.order, AtomicUsize::fetch_add);
        state.commands.push(command);
        drop(state);
        if is_ready {
            self.release();
        }
    }

    /// Submits every command that can now go, or leaves that to the thread which is doing so.
    pub fn release(&self) {
        if std::mem::replace(&mut self.0.lock().is_releasing, true) {
            return;
        }
        loop {
            let mut state = self.0.lock();
            let left = std::mem::take(&mut state.leaving);
            let ready = state.take_ready();
            state.is_releasing = !ready.is_empty();
            drop((state, left));
            if ready.is_empty() {
                return;
            }
            ready.into_iter().for_each(Held::submit);
        }
    }

    /// The events of the commands of `queue` that may not have been submitted yet.
    pub(super) fn events_of(&self, queue: &Ref<Queue>) -> Vec<Ref<Event>> {
        if queue.held.all.load(Ordering::Acquire) == 0 {
            return Vec::new();
        }
        let state = self.0.lock();
        let held = state.commands.iter().map(|command| (&command.queue, &command.event));
        let all = state.leaving.iter().map(|(queue, event)| (queue, event)).chain(held);
        all.filter(|(owner, _)| *owner == queue).map(|(_, event)| event.clone()).collect()
    }
}

impl State {
    fn take_ready(&mut self) -> Vec<Held> {
        let mut going = HashSet::new();
        // For each queue with commands that stay: whether one of them precedes all later ones.
        let mut staying = HashMap::new();
        let is_ready = |command: &mut Held| {
            let Order { follows_earlier, precedes_later } = command.order;
            let queue = command.queue.handle();
            let is_blocked = staying.get(&queue).is_some_and(|barred| *barred || follows_earlier);
            let is_settled =
                |it: &Ref<Event>| it.outcome().is_some() || going.contains(&it.handle());
            let is_ready = !is_blocked && command.waits.iter().all(is_settled);
            if is_ready {
                going.insert(command.event.handle());
            } else {
                *staying.entry(queue).or_insert(false) |= precedes_later;
            }
            is_ready
        };
        let ready: Vec<_> = self.commands.extract_if(.., is_ready).collect();
        self.leaving = ready.iter().map(|it| (it.queue.clone(), it.event.clone())).collect();
        ready
    }
}

impl Held {
    fn submit(self) {
        let outcome = submit_observed(&self.queue, &self.waits, self.work);
        // Before the outcome shows, so that whoever sees it finds the queue clear too.
        self.queue.held.change(self.order, AtomicUsize::fetch_sub);
        // This fails only if no thread can be started for a callback, which has been logged.
        let _ = self.event.settle(outcome.unwrap_or_else(|error| Outcome::Final(error as cl_int)));
    }
}
