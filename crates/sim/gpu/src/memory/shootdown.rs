//! Makes it safe for device threads to cache translations without holding a lock.
//!
//! A thread uses translations only inside [`Reader::enter`]. Whoever removes one starts a new
//! generation, then waits until each thread is outside or has seen that generation.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::time::Duration;
use std::{hint, thread};

use parking_lot::RwLock;

const OUTSIDE: u64 = u64::MAX;
/// About as long as a step takes when it runs no workgroup.
const SPINS: u32 = 200;

/// The generation that a thread has seen, on a cache line of its own.
#[repr(align(64))]
struct Seen(AtomicU64);

#[derive(Default)]
pub(super) struct Shootdown {
    generation: AtomicU64,
    readers: RwLock<Vec<&'static Seen>>,
}

/// One device thread's part in the protocol.
pub(crate) struct Reader {
    generation: &'static AtomicU64,
    seen: &'static Seen,
}

impl Shootdown {
    pub fn reader(&'static self) -> Reader {
        let seen = &*Box::leak(Box::new(Seen(AtomicU64::new(OUTSIDE))));
        self.readers.write().push(seen);
        Reader { generation: &self.generation, seen }
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    /// Returns once no thread can act on anything that it learnt before the call.
    pub fn run(&self) {
        let generation = self.generation.fetch_add(1, SeqCst) + 1;
        for seen in self.readers.read().iter() {
            let mut spins = 0;
            while seen.0.load(SeqCst) < generation {
                spins += 1;
                match spins < SPINS {
                    true => hint::spin_loop(),
                    false => thread::sleep(Duration::from_micros(20)),
                }
            }
        }
    }
}

impl Reader {
    /// Runs `body`, which must drop translations cached under another generation than it is given.
    pub fn enter<R>(&self, body: impl FnOnce(u64) -> R) -> R {
        // Zero holds off every shootdown until the generation is known.
        self.seen.0.store(0, SeqCst);
        let generation = self.generation.load(SeqCst);
        self.seen.0.store(generation, Release);
        let result = body(generation);
        self.seen.0.store(OUTSIDE, Release);
        result
    }
}
