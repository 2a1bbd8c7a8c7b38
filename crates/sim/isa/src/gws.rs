//! Global wave sync: the counters behind grid-wide barriers and semaphores.

use std::sync::{Mutex, MutexGuard, PoisonError};

const RESOURCES: usize = 64;

/// A GPU's global wave sync unit, shared by all the threads that run its workgroups.
#[derive(Debug)]
pub struct GlobalWaveSync {
    resources: Mutex<[Resource; RESOURCES]>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Resource {
    counter: u32,
    /// How often all waiters have been let go.
    releases: u64,
}

/// What an instruction asks of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Init,
    Barrier,
    Signal,
    SignalMany,
    Acquire,
    ReleaseAll,
}

/// A wave's place among a resource's waiters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    resource: usize,
    releases: u64,
    acquires: bool,
}

impl Default for GlobalWaveSync {
    fn default() -> Self {
        Self { resources: Mutex::new([Resource::default(); RESOURCES]) }
    }
}

impl GlobalWaveSync {
    fn lock(&self) -> MutexGuard<'_, [Resource; RESOURCES]> {
        self.resources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Carries out a request, and gives a ticket if the wave has to wait.
    pub(crate) fn submit(&self, request: Request, resource: u32, value: u32) -> Option<Ticket> {
        let resource = resource as usize % RESOURCES;
        let state = &mut self.lock()[resource];
        let ticket = Ticket { resource, releases: state.releases, acquires: false };
        match request {
            Request::Init => state.counter = value,
            // The last wave to arrive re-arms the barrier with its own operand.
            Request::Barrier if state.counter == 0 => {
                *state = Resource { counter: value, releases: state.releases + 1 }
            }
            Request::Barrier => {
                state.counter -= 1;
                return Some(ticket);
            }
            Request::Signal => state.counter = state.counter.wrapping_add(1),
            Request::SignalMany => state.counter = state.counter.wrapping_add(value),
            Request::Acquire => return Some(Ticket { acquires: true, ..ticket }),
            Request::ReleaseAll => state.releases += 1,
        }
        None
    }

    /// Whether the ticket's wave may go on.
    pub(crate) fn redeem(&self, ticket: Ticket) -> bool {
        let state = &mut self.lock()[ticket.resource];
        if state.releases != ticket.releases {
            return true;
        }
        let acquired = ticket.acquires && state.counter > 0;
        state.counter -= u32::from(acquired);
        acquired
    }
}
