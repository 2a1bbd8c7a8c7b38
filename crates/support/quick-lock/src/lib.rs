//! A mutex for short sections that threads seldom meet in.
//!
//! An ordinary mutex is released with an atomic exchange, to learn whether it must wake anyone. That
//! waits for all of the thread's earlier stores, among them a packet and a doorbell. This one is
//! released with a plain store, and so its waiters have to poll.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};
use std::{hint, thread};

use lock_api::{GuardSend, RawMutex, RawMutexTimed};

/// Polls in a row: time for a few launches by the holder.
const POLLS: u32 = 64;
/// A waiter offers its core this many times before it naps, for a holder that is in the driver.
const YIELDS: u32 = 8;
const NAP: Duration = Duration::from_micros(50);

/// A `T` behind the lock.
pub type Mutex<T> = lock_api::Mutex<RawLock, T>;
/// The lock, while it is held.
pub type MutexGuard<'a, T> = lock_api::MutexGuard<'a, RawLock, T>;

/// The lock without its value.
pub struct RawLock(AtomicBool);

impl RawLock {
    /// Returns whether it got the lock before `deadline`.
    #[cold]
    fn wait(&self, deadline: Option<Instant>) -> bool {
        for round in 0u32.. {
            for _ in 0..POLLS {
                if !self.is_locked() && self.try_lock() {
                    return true;
                }
                hint::spin_loop();
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
            if round < YIELDS { thread::yield_now() } else { thread::sleep(NAP) }
        }
        false
    }
}

// SAFETY: the swap lets one thread in at a time, and acquires what the last one released.
unsafe impl RawMutex for RawLock {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = GuardSend;

    #[inline]
    fn lock(&self) {
        while !self.try_lock() && !self.wait(None) {}
    }

    #[inline]
    fn try_lock(&self) -> bool {
        !self.0.swap(true, Acquire)
    }

    #[inline]
    unsafe fn unlock(&self) {
        self.0.store(false, Release);
    }

    #[inline]
    fn is_locked(&self) -> bool {
        self.0.load(Relaxed)
    }
}

// SAFETY: these succeed only through `try_lock`.
unsafe impl RawMutexTimed for RawLock {
    type Duration = Duration;
    type Instant = Instant;

    fn try_lock_for(&self, timeout: Duration) -> bool {
        self.try_lock_until(Instant::now() + timeout)
    }

    fn try_lock_until(&self, deadline: Instant) -> bool {
        self.wait(Some(deadline))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_threads_than_cores_lose_no_update() {
        let counter = Mutex::new(0);
        let count = || {
            for step in 0..20_000 {
                let mut counter = counter.lock();
                let seen = *counter;
                if step % 5000 == 0 {
                    thread::sleep(20 * NAP);
                }
                *counter = hint::black_box(seen) + 1;
            }
        };
        thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(count)));
        assert_eq!(counter.into_inner(), 160_000);
    }

    #[test]
    fn a_timed_wait_ends_while_the_lock_is_held() {
        let mutex = Mutex::new(());
        let held = mutex.lock();
        assert!(mutex.try_lock_for(NAP).is_none());
        drop(held);
        assert!(mutex.try_lock_for(NAP).is_some());
    }
}
