//! What the command processor does between rounds that achieve nothing.
//!
//! Ringing a doorbell is a plain store, which wakes nobody, so the device has to poll. It sleeps for
//! a fraction of the time that it has already been idle, which bounds both the added latency and
//! the CPU time.

use std::time::{Duration, Instant};
use std::{hint, thread};

/// Long enough to catch a host that answers one completion with the next packet.
const SPIN: Duration = Duration::from_micros(30);
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);
/// An idle device wakes 500 times a second.
const LONGEST_SLEEP: Duration = Duration::from_millis(2);
/// Waves that sleep are still running, and each round moves them on only a little.
const LONGEST_SLEEP_OF_WAVES: Duration = Duration::from_micros(200);

/// What a step achieved, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    /// There is no work, or it waits for a signal.
    Idle,
    /// Waves are running, but only to sleep or poll.
    WavesWaiting,
    Busy,
}

#[derive(Default)]
pub(crate) struct Backoff {
    idle_since: Option<Instant>,
}

impl Backoff {
    pub fn after(&mut self, progress: Progress) {
        if progress == Progress::Busy {
            self.idle_since = None;
            return;
        }
        let now = Instant::now();
        match sleep_after(now - *self.idle_since.get_or_insert(now), progress) {
            Some(sleep) => thread::park_timeout(sleep),
            None => hint::spin_loop(),
        }
    }
}

fn sleep_after(idle: Duration, progress: Progress) -> Option<Duration> {
    let longest = if progress == Progress::Idle { LONGEST_SLEEP } else { LONGEST_SLEEP_OF_WAVES };
    (idle > SPIN).then(|| (idle / 8).clamp(SHORTEST_SLEEP, longest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleeps_grow_with_idleness_up_to_a_bound() {
        let sleep = |micros, progress| sleep_after(Duration::from_micros(micros), progress);
        assert_eq!(sleep(5, Progress::Idle), None);
        assert_eq!(sleep(800, Progress::Idle), Some(Duration::from_micros(100)));
        assert_eq!(sleep(9_000_000, Progress::Idle), Some(LONGEST_SLEEP));
        assert_eq!(sleep(9_000_000, Progress::WavesWaiting), Some(LONGEST_SLEEP_OF_WAVES));
    }
}
