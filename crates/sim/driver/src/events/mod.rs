//! Events: how the device, or another thread, wakes a thread that sleeps in the driver.

mod event;
mod interrupts;
#[cfg(test)]
mod tests;
mod wait;

use std::collections::BTreeSet;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use parking_lot::Mutex;
use sim_gpu::{Counters, PAGE_BYTES};
use sim_machine::{Counter, Gpu};

use self::event::{Event, Kind};
use crate::abi;
use crate::memory::Backing;
use crate::sys::{self, EINVAL, ENOMEM, Errno, Result};

/// Signal events have ids below this, and a mailbox each. Id 0 is reserved.
const MAILBOXES: u32 = 4096;
/// Events of other kinds have the ids from there up to this.
const IDS: u32 = MAILBOXES + 256;
const EMPTY_MAILBOX: u64 = u64::MAX;

type Mailboxes = [AtomicU64; MAILBOXES as usize];

pub struct Events {
    events: Box<[Event]>,
    /// Null until the first event is created.
    mailboxes: AtomicPtr<Mailboxes>,
    /// One more than the highest signal id so far.
    signal_limit: AtomicU32,
    vacancies: Mutex<BTreeSet<u32>>,
    /// Changes whenever an event with waiters fires. All waiters sleep on it.
    wakeups: AtomicU32,
    /// The details of the last memory fault.
    fault: Mutex<[u64; 4]>,
    /// The id of the last GPU to be reset.
    reset_gpu_id: AtomicU32,
    gpu_ids: Vec<u32>,
    counters: Counters,
}

/// Spreads events over a futex's 32 channels, so that a firing wakes few but its own waiters.
fn channel(id: u32) -> u32 {
    1 << (id % 32)
}

impl Events {
    pub fn new(gpus: &[Gpu], counters: Counters) -> Self {
        Self {
            events: (0..IDS).map(|_| Event::default()).collect(),
            mailboxes: AtomicPtr::new(ptr::null_mut()),
            signal_limit: AtomicU32::new(1),
            vacancies: Mutex::new((1..IDS).collect()),
            wakeups: AtomicU32::new(0),
            fault: Mutex::default(),
            reset_gpu_id: AtomicU32::new(0),
            gpu_ids: gpus.iter().map(|gpu| gpu.id).collect(),
            counters,
        }
    }

    fn get(&self, id: u32) -> Result<&Event> {
        self.events.get(id as usize).filter(|event| event.kind() != Kind::Vacant).ok_or(EINVAL)
    }

    fn mailboxes(&self) -> Option<&Mailboxes> {
        // SAFETY: the pointer is null, or to memory that `adopt_mailboxes` keeps for ever.
        unsafe { self.mailboxes.load(Acquire).as_ref() }
    }

    fn adopt_mailboxes(&self, page: Arc<Backing>) -> Result {
        let words = page.into_words();
        let mailboxes: &Mailboxes = words.first_chunk().ok_or(EINVAL)?;
        mailboxes.iter().for_each(|mailbox| mailbox.store(EMPTY_MAILBOX, Relaxed));
        self.mailboxes.store(ptr::from_ref(mailboxes).cast_mut(), Release);
        Ok(())
    }

    pub fn create(
        &self,
        args: &mut abi::CreateEvent,
        backing_of: impl FnOnce(u64) -> Result<Arc<Backing>>,
    ) -> Result {
        if args.event_page != 0 {
            self.adopt_mailboxes(backing_of(args.event_page)?)?;
        }
        let (kind, ids) = match args.kind {
            0 | 5 => (Kind::Signal, 1..MAILBOXES),
            3 => (Kind::HardwareException, MAILBOXES..IDS),
            8 => (Kind::MemoryFault, MAILBOXES..IDS),
            _ => (Kind::Other, MAILBOXES..IDS),
        };
        let mut vacancies = self.vacancies.lock();
        let id = *vacancies.range(ids).next().ok_or(Errno(libc::ENOSPC))?;
        if kind == Kind::Signal {
            self.mailboxes().ok_or(ENOMEM)?[id as usize].store(EMPTY_MAILBOX, Relaxed);
            self.signal_limit.fetch_max(id + 1, Release);
            self.counters.add(Counter::EventsCreated, 1);
            self.counters.add(Counter::EventsLive, 1);
            // Any offset but zero tells the thunk that the event has a mailbox.
            (args.event_page, args.slot) = (PAGE_BYTES, id);
        }
        vacancies.remove(&id);
        self.events[id as usize].open(kind, args.auto_reset != 0);
        (args.event_id, args.trigger_data) = (id, id);
        Ok(())
    }

    pub fn destroy(&self, &id: &u32) -> Result {
        let mut vacancies = self.vacancies.lock();
        let event = self.get(id)?;
        if event.kind() == Kind::Signal {
            self.counters.subtract(Counter::EventsLive, 1);
        }
        event.close();
        self.fire(id);
        vacancies.insert(id);
        Ok(())
    }

    pub fn set(&self, &id: &u32) -> Result {
        self.get(id).map(|_| self.fire(id))
    }

    pub fn reset(&self, &id: &u32) -> Result {
        self.get(id).map(Event::reset)
    }

    fn fire(&self, id: u32) {
        if self.events[id as usize].fire() {
            self.wakeups.fetch_add(1, SeqCst);
            sys::futex_wake(&self.wakeups, channel(id));
        }
    }
}
