//! Armed signals, and the pool that they come from.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use hsa::{Signal, System};

use crate::Held;
use crate::recycler::Recycler;

/// A signal starts here, and is complete once it is lower.
pub(crate) const ARMED: i64 = 1;

/// The end of one piece of work. Once complete it stays so, for as long as any clone exists.
#[derive(Clone, Debug)]
pub struct Completion(pub(crate) Arc<Pooled>);

#[derive(Debug)]
pub(crate) struct Pooled {
    pub signal: Signal,
    /// Whether a thread is asleep in ROCr on this signal.
    pub has_sleeper: AtomicBool,
    /// Whether that sleeper is ROCr's own thread, which will unpark ours.
    pub has_handler: AtomicBool,
    rank: Rank,
}

/// Where a [`Completion`] stands among others that are sure to complete in order.
#[derive(Clone, Copy, Debug)]
pub struct Rank {
    /// What they have in common, such as a queue.
    pub chain: Chain,
    /// Greater for those that complete later.
    pub number: u64,
}

/// Names a series of completions that complete in the order that they were armed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Chain(u64);

impl Chain {
    /// A chain that differs from every other.
    #[inline]
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

impl Completion {
    /// Whether the work is done.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.0.is_complete()
    }

    /// Completes work that the host did, or that could not be started.
    pub fn complete(&self) {
        self.signal().store(ARMED - 1);
    }

    /// The signal, for the packet or engine that will lower it or wait on it.
    #[inline]
    pub fn signal(&self) -> &Signal {
        &self.0.signal
    }

    /// Its place among the completions of its chain.
    pub fn rank(&self) -> Rank {
        self.0.rank
    }

    /// A reference that keeps the signal from being armed again.
    #[inline]
    pub fn into_held(self) -> Held {
        self.0
    }
}

impl Pooled {
    #[inline]
    fn is_complete(&self) -> bool {
        self.signal.load() < ARMED
    }
}

/// Signals to reuse. Grows only with the number of them that are in use at once.
#[derive(Debug)]
pub struct SignalPool {
    system: System,
    create: fn(System, i64) -> hsa::Result<Signal>,
    signals: Recycler<Pooled>,
    armed: u64,
}

impl SignalPool {
    /// An empty pool.
    pub fn new(system: System) -> Self {
        Self { system, create: Signal::new, signals: Recycler::new(), armed: 0 }
    }

    /// An empty pool of signals that nobody will sleep on.
    pub fn without_interrupts(system: System) -> Self {
        Self { create: Signal::without_interrupt, ..Self::new(system) }
    }

    /// An armed signal, for work that is in no order with any other.
    pub fn arm(&mut self) -> hsa::Result<Completion> {
        self.arm_in(Chain::unique(), || ())
    }

    /// An armed signal that ends `chain`, all of whose signals are of this pool. `release_finished`
    /// runs first if the pool has none to hand, so that the caller can let go of those that its
    /// finished work still holds.
    #[inline]
    pub fn arm_in(
        &mut self,
        chain: Chain,
        release_finished: impl FnOnce(),
    ) -> hsa::Result<Completion> {
        if self.signals.is_about_to_sweep() {
            release_finished();
        }
        self.armed += 1;
        let rank = Rank { chain, number: self.armed };
        let rearm = |pooled: &mut Pooled| {
            pooled.signal.reset(ARMED);
            pooled.rank = rank;
        };
        let create = || {
            let signal = (self.create)(self.system, ARMED)?;
            Ok(Pooled { signal, has_sleeper: false.into(), has_handler: false.into(), rank })
        };
        self.signals.lend(Pooled::is_complete, rearm, create).map(Completion)
    }
}
