//! The one wait function: spin briefly, then sleep, and give up when a GPU has faulted.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{hint, thread};

use parking_lot::Mutex;
use slab::Slab;

use crate::Completion;
use crate::completion::ARMED;

/// A few times an empty kernel's round trip, and about what an interrupt and a wake-up cost.
const BRIEF_SPIN: Duration = Duration::from_micros(100);
/// Polls between two looks at the clock, and two offers of the core to another thread.
const POLLS_PER_ROUND: u32 = 128;
/// What wakes the sleeper on a signal that will never complete. No work lowers it that far.
const INTERRUPTED: i64 = 1 << 20;
/// The bounds of the naps between polls where there is no interrupt to wait for.
const NAPS: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(1)];

/// How long a waiting thread keeps its core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitPolicy {
    /// Spin for about 100 microseconds, then sleep.
    #[default]
    Brief,
    /// Spin without limit.
    Active,
    /// Sleep at once.
    Blocking,
}

impl WaitPolicy {
    fn spin_limit(self) -> Duration {
        match self {
            Self::Brief => BRIEF_SPIN,
            Self::Active => Duration::MAX,
            Self::Blocking => Duration::ZERO,
        }
    }
}

/// The work waited for will never complete, because a GPU has faulted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a GPU has faulted")]
pub struct Halted;

/// Where every thread of the process waits.
#[derive(Debug, Default)]
pub struct Waiter {
    /// A signal of each thread that is asleep in ROCr.
    sleepers: Mutex<Slab<Completion>>,
    /// The thread that calls [`Self::park_for_any`].
    parker: Mutex<Option<thread::Thread>>,
    halted: AtomicBool,
    host_epoch: AtomicU64,
}

impl Waiter {
    /// Returns when all of `work` is complete.
    #[inline]
    pub fn wait<'a>(
        &self,
        work: impl IntoIterator<Item = &'a Completion>,
        policy: WaitPolicy,
    ) -> Result<(), Halted> {
        for completion in work {
            self.wait_until(
                policy,
                || completion.is_complete(),
                |nap| {
                    if !self.sleep(completion) {
                        thread::sleep(nap);
                    }
                },
            )?;
        }
        self.begin_host_epoch();
        self.check()
    }

    /// Whether all of `work` is complete, without waiting.
    #[inline]
    pub fn poll<'a>(&self, work: impl IntoIterator<Item = &'a Completion>) -> Result<bool, Halted> {
        let complete = work.into_iter().all(Completion::is_complete);
        if complete {
            self.begin_host_epoch();
        }
        self.check().map(|()| complete)
    }

    /// Returns when a condition holds that no signal announces, such as room in a ring.
    pub fn wait_for_condition(&self, holds: impl FnMut() -> bool) -> Result<(), Halted> {
        self.wait_until(WaitPolicy::Brief, holds, thread::sleep)
    }

    /// Ends every wait, present and future.
    pub fn halt(&self) {
        self.halt_without_waking();
        self.parker.lock().iter().for_each(thread::Thread::unpark);
        for (_, sleeper) in self.sleepers.lock().iter().filter(|(_, it)| !it.is_complete()) {
            sleeper.signal().store(INTERRUPTED);
        }
    }

    /// Ends future waits, with no lock or call: for a forked child, where no thread is asleep.
    pub fn halt_without_waking(&self) {
        self.halted.store(true, Ordering::Release);
    }

    /// Fails once [`Self::halt`] has been called.
    #[inline]
    pub fn check(&self) -> Result<(), Halted> {
        if self.halted.load(Ordering::Acquire) { Err(Halted) } else { Ok(()) }
    }

    /// A number that changes whenever the host has learnt that work is finished.
    ///
    /// From then on the host, or an engine that it starts, may rewrite that work's memory, so the
    /// next dispatch on each queue must acquire at system scope.
    #[inline]
    pub fn host_epoch(&self) -> u64 {
        self.host_epoch.load(Ordering::Relaxed)
    }

    /// Changes [`Self::host_epoch`], for a write by the host that no wait preceded.
    #[inline]
    pub fn begin_host_epoch(&self) {
        self.host_epoch.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    fn wait_until(
        &self,
        policy: WaitPolicy,
        mut done: impl FnMut() -> bool,
        sleep: impl Fn(Duration),
    ) -> Result<(), Halted> {
        let mut schedule = Schedule::new(policy);
        while !done() {
            self.check()?;
            match schedule.next(Instant::now) {
                Pause::Spin => hint::spin_loop(),
                Pause::Yield => thread::yield_now(),
                Pause::Nap(nap) => thread::sleep(nap),
                Pause::Sleep(nap) => sleep(nap),
            }
        }
        Ok(())
    }

    /// Sleeps in the driver until `work` is complete or waits are halted, and returns true.
    /// Returns false at once if that cannot be done, and the caller must then poll.
    fn sleep(&self, work: &Completion) -> bool {
        let can_sleep = work.claim_interrupt();
        if can_sleep {
            // Listed before the look, so that a halt either is seen here or finds this sleeper.
            let key = self.sleepers.lock().insert(work.clone());
            if self.check().is_ok() {
                work.signal().sleep_while(ARMED);
            }
            self.sleepers.lock().remove(key);
            work.0.has_sleeper.store(false, Ordering::Relaxed);
        }
        can_sleep
    }

    /// Parks this thread until any of `work` is complete, waits are halted or it is unparked, and
    /// returns true. Returns false at once if the caller must poll. Only one thread may call it.
    pub fn park_for_any(&self, work: &[Completion]) -> bool {
        self.parker.lock().get_or_insert_with(thread::current);
        // Each is asked, so that those which have an interrupt end the caller's naps too.
        let can_park = work.iter().filter(|it| !it.unpark_when_complete()).count() == 0;
        if can_park && self.check().is_ok() {
            thread::park();
        }
        can_park
    }
}

impl Completion {
    /// Fails where ROCr would spin instead of sleeping: on a signal without an interrupt, and on
    /// older drivers for every sleeper but the first.
    fn claim_interrupt(&self) -> bool {
        self.signal().has_interrupt() && !self.0.has_sleeper.swap(true, Ordering::Relaxed)
    }

    /// Returns whether the calling thread will be unparked.
    fn unpark_when_complete(&self) -> bool {
        if self.0.has_handler.load(Ordering::Acquire) {
            return true;
        }
        if !self.claim_interrupt() {
            return false;
        }
        self.0.has_handler.store(true, Ordering::Relaxed);
        let (held, thread) = (self.clone(), thread::current());
        let release = |it: &Self| {
            it.0.has_sleeper.store(false, Ordering::Relaxed);
            it.0.has_handler.store(false, Ordering::Release);
        };
        let asked = self.signal().when_changed(ARMED, move || {
            release(&held);
            drop(held);
            thread.unpark();
        });
        asked.inspect_err(|_| release(self)).is_ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pause {
    Spin,
    Yield,
    Nap(Duration),
    /// Until an interrupt; for this long if there can be none.
    Sleep(Duration),
}

/// What one wait does between its polls.
struct Schedule {
    spin_left: bool,
    spin_limit: Duration,
    polls: u32,
    started: Option<Instant>,
    nap: Duration,
}

impl Schedule {
    #[inline]
    fn new(policy: WaitPolicy) -> Self {
        let spin_limit = policy.spin_limit();
        Self { spin_left: !spin_limit.is_zero(), spin_limit, polls: 0, started: None, nap: NAPS[0] }
    }

    #[inline]
    fn next(&mut self, now: impl FnOnce() -> Instant) -> Pause {
        if !self.spin_left {
            let nap = self.nap;
            self.nap = (nap * 2).min(NAPS[1]);
            // ROCr's own polling would be all of a short wait that was asked not to spin.
            let naps_first = self.spin_limit.is_zero() && nap < NAPS[1];
            return if naps_first { Pause::Nap(nap) } else { Pause::Sleep(nap) };
        }
        self.polls = (self.polls + 1) % POLLS_PER_ROUND;
        if self.polls != 0 {
            return Pause::Spin;
        }
        let now = now();
        self.spin_left = now - *self.started.get_or_insert(now) < self.spin_limit;
        Pause::Yield
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pauses of a wait on a clock that advances 10 microseconds whenever it is read.
    fn pauses(policy: WaitPolicy) -> impl Iterator<Item = Pause> {
        let (mut schedule, mut clock) = (Schedule::new(policy), Instant::now());
        std::iter::repeat_with(move || {
            schedule.next(|| {
                clock += Duration::from_micros(10);
                clock
            })
        })
    }

    fn polls_before_sleeping(policy: WaitPolicy) -> Option<usize> {
        pauses(policy)
            .take(1_000_000)
            .position(|pause| matches!(pause, Pause::Nap(_) | Pause::Sleep(_)))
    }

    #[test]
    fn each_policy_spins_for_its_own_time() {
        assert_eq!(polls_before_sleeping(WaitPolicy::Blocking), Some(0));
        assert_eq!(polls_before_sleeping(WaitPolicy::Brief), Some(11 * POLLS_PER_ROUND as usize));
        assert_eq!(polls_before_sleeping(WaitPolicy::Active), None);
    }

    #[test]
    fn a_blocking_wait_naps_before_it_lets_rocr_poll() {
        let naps: Vec<_> = pauses(WaitPolicy::Blocking).take(20).collect();
        assert_eq!(naps[..2], [Pause::Nap(NAPS[0]), Pause::Nap(2 * NAPS[0])]);
        assert_eq!(naps[19], Pause::Sleep(NAPS[1]));
    }
}
