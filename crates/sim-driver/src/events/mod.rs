//! Events: how the device, or another thread, wakes a thread that sleeps in the driver.

mod event;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use parking_lot::Mutex;
use sim_gpu::{Counters, Host, MemoryFault, PAGE_BYTES};
use sim_machine::{Counter, Gpu};

use self::event::{Event, Kind, Watch};
use crate::abi::{self, EventData};
use crate::memory::Backing;
use crate::sys::{self, EINVAL, ENOMEM, Errno, Result};

/// Signal events have ids below this, and a mailbox each. Id 0 is reserved.
const MAILBOXES: u32 = 4096;
/// Events of other kinds have the ids from there up to this.
const IDS: u32 = MAILBOXES + 256;
const EMPTY_MAILBOX: u64 = u64::MAX;

const FOREVER: u32 = u32::MAX;
const COMPLETE: u32 = 0;
const TIMED_OUT: u32 = 1;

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

    /// Tells the host that the GPU with this number has been reset.
    pub fn reset_gpu(&self, gpu: usize) {
        self.reset_gpu_id.store(self.gpu_ids[gpu], SeqCst);
        self.fire_all(Kind::HardwareException);
    }

    fn fire_all(&self, kind: Kind) {
        let listeners = (MAILBOXES..IDS).filter(|&id| self.events[id as usize].kind() == kind);
        listeners.for_each(|id| self.fire(id));
    }

    fn fire(&self, id: u32) {
        if self.events[id as usize].fire() {
            self.wakeups.fetch_add(1, SeqCst);
            sys::futex_wake(&self.wakeups, channel(id));
        }
    }

    pub fn wait(&self, args: &mut abi::WaitEvents, before_sleep: impl Fn()) -> Result {
        let wanted = if args.wait_for_all != 0 { args.count as usize } else { 1 };
        let entries = args.events.items(args.count)?;
        let is_complete = self.wait_for(entries, wanted, args.timeout_ms, before_sleep)?;
        args.result = if is_complete { COMPLETE } else { TIMED_OUT };
        Ok(())
    }

    /// Returns whether `wanted` of the events fired in time. Those that did get their details.
    fn wait_for(
        &self,
        entries: &mut [EventData],
        wanted: usize,
        timeout_ms: u32,
        before_sleep: impl Fn(),
    ) -> Result<bool> {
        entries.iter().try_for_each(|entry| self.get(entry.event_id).map(drop))?;
        let event = |entry: &EventData| &self.events[entry.event_id as usize];
        let join = |entry: &EventData| {
            let mut watch = event(entry).join();
            // A waiter that says which age it last saw has missed any firing since.
            let last_seen = if event(entry).kind() == Kind::Signal { entry.payload[0] } else { 0 };
            watch.was_signalled |= last_seen != 0 && last_seen != watch.age;
            watch
        };
        let watches: Vec<Watch> = entries.iter().map(join).collect();
        let has_fired = |watch: &Watch, age| watch.was_signalled || watch.age != age;

        let channels = entries.iter().fold(0, |all, entry| all | channel(entry.event_id));
        let deadline = (timeout_ms != FOREVER)
            .then(|| sys::monotonic_time() + u64::from(timeout_ms) * 1_000_000);
        loop {
            let wakeups = self.wakeups.load(SeqCst);
            let pairs = entries.iter().zip(&watches);
            let fired = pairs.filter(|(entry, watch)| has_fired(watch, event(entry).age())).count();
            let is_late = || deadline.is_some_and(|deadline| sys::monotonic_time() >= deadline);
            if fired >= wanted.min(entries.len()) || is_late() {
                break;
            }
            before_sleep();
            sys::futex_wait(&self.wakeups, wakeups, channels, deadline);
        }

        let (mut fired, mut was_destroyed) = (0, false);
        for (entry, watch) in entries.iter_mut().zip(&watches) {
            let (kind, age) = (event(entry).kind(), event(entry).leave());
            if has_fired(watch, age) {
                fired += 1;
                match kind {
                    Kind::Vacant => was_destroyed = true,
                    Kind::Signal if entry.payload[0] != 0 => entry.payload[0] = age,
                    Kind::MemoryFault => entry.payload = *self.fault.lock(),
                    // A reset of the whole GPU, for no stated cause, that lost its memory.
                    Kind::HardwareException => {
                        entry.payload =
                            [0, 1 | u64::from(self.reset_gpu_id.load(SeqCst)) << 32, 0, 0];
                    }
                    _ => {}
                }
            }
        }
        if was_destroyed { Err(Errno(libc::EIO)) } else { Ok(fired >= wanted.min(entries.len())) }
    }
}

impl Host for Events {
    fn interrupt(&self, hint: u32) {
        self.counters.add(Counter::Interrupts, 1);
        let Some(mailboxes) = self.mailboxes() else { return };
        let deliver = |id: u32| {
            let Some(mailbox) = mailboxes.get(id as usize) else { return false };
            let has_mail = mailbox.load(Acquire) != EMPTY_MAILBOX;
            if has_mail {
                mailbox.store(EMPTY_MAILBOX, SeqCst);
                self.fire(id);
            }
            has_mail
        };
        // Like the real driver, look at every mailbox when the hint leads to none.
        if !deliver(hint) {
            (1..self.signal_limit.load(Acquire)).for_each(|id| _ = deliver(id));
        }
    }

    fn queue_error(&self, event: u32) {
        _ = self.set(&event);
    }

    fn memory_fault(&self, gpu: usize, fault: MemoryFault) {
        let (not_present, read_only) = (u64::from(!fault.read_only), u64::from(fault.read_only));
        // The hardware knows only the page.
        let page = fault.address & !(PAGE_BYTES - 1);
        *self.fault.lock() = [not_present | read_only << 32, 0, page, self.gpu_ids[gpu].into()];
        self.fire_all(Kind::MemoryFault);
    }
}
