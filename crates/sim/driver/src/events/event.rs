//! One event. Its whole state is one word, so that the device fires it without taking a lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

const SIGNALLED: u64 = 1;
const ONE_WAITER: u64 = 1 << 1;
const AGE_SHIFT: u32 = 20;
const WAITERS: u64 = (1 << AGE_SHIFT) - ONE_WAITER;

/// What an event is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// There is no such event.
    Vacant,
    Signal,
    MemoryFault,
    HardwareException,
    Other,
}

#[derive(Default)]
pub struct Event {
    /// The age, which counts firings from 1; the number of waiters; and whether it is signalled.
    state: AtomicU64,
    kind: AtomicU8,
    auto_reset: AtomicBool,
}

/// A waiter's view of one event.
#[derive(Clone, Copy)]
pub struct Watch {
    /// The event's age when the wait began.
    pub age: u64,
    /// Whether the event was signalled then.
    pub was_signalled: bool,
}

impl Event {
    pub fn kind(&self) -> Kind {
        use Kind::*;
        [Vacant, Signal, MemoryFault, HardwareException, Other][self.kind.load(Acquire) as usize]
    }

    pub fn open(&self, kind: Kind, auto_reset: bool) {
        // Waiters of the event that last had this id may not have left yet.
        self.change(|state| state & WAITERS | 1 << AGE_SHIFT);
        self.auto_reset.store(auto_reset, Relaxed);
        self.kind.store(kind as u8, Release);
    }

    pub fn close(&self) {
        self.kind.store(Kind::Vacant as u8, Release);
    }

    pub fn age(&self) -> u64 {
        self.state.load(SeqCst) >> AGE_SHIFT
    }

    /// Returns whether anybody is waiting. An auto-reset event stays signalled only if nobody is.
    pub fn fire(&self) -> bool {
        let auto_reset = self.auto_reset.load(Relaxed);
        let before = self.change(|state| {
            let stays = !auto_reset || state & WAITERS == 0;
            (state & !SIGNALLED | u64::from(stays)).wrapping_add(1 << AGE_SHIFT)
        });
        before & WAITERS != 0
    }

    pub fn reset(&self) {
        self.state.fetch_and(!SIGNALLED, SeqCst);
    }

    /// Joins the waiters, until [`Self::leave`].
    pub fn join(&self) -> Watch {
        let consumed = if self.auto_reset.load(Relaxed) { SIGNALLED } else { 0 };
        let before = self.change(|state| (state & !consumed) + ONE_WAITER);
        Watch { age: before >> AGE_SHIFT, was_signalled: before & SIGNALLED != 0 }
    }

    /// Returns the event's age.
    pub fn leave(&self) -> u64 {
        self.state.fetch_sub(ONE_WAITER, SeqCst) >> AGE_SHIFT
    }

    fn change(&self, new: impl Fn(u64) -> u64) -> u64 {
        let (Ok(before) | Err(before)) = self.state.fetch_update(SeqCst, SeqCst, |s| Some(new(s)));
        before
    }
}
