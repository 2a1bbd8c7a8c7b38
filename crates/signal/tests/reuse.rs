//! Signal reuse under every interleaving of the threads involved, checked with loom.

#[path = "../src/recycler.rs"]
mod recycler;

use std::convert::Infallible;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use loom::thread;
use recycler::Recycler;

/// loom reports any access to `round` that is not ordered with the one that re-arms it.
struct Signal {
    complete: AtomicBool,
    round: UnsafeCell<u32>,
}

// SAFETY: this is what the model checks.
unsafe impl Sync for Signal {}

impl Signal {
    fn round(&self) -> u32 {
        // SAFETY: as above.
        self.round.with(|round| unsafe { *round })
    }
}

fn arm(pool: &mut Recycler<Signal>) -> Arc<Signal> {
    let rearm = |signal: &mut Signal| {
        // SAFETY: as above.
        signal.round.with_mut(|round| unsafe { *round += 1 });
        signal.complete.store(false, Relaxed);
    };
    let create =
        || Ok::<_, Infallible>(Signal { complete: false.into(), round: UnsafeCell::new(0) });
    pool.lend(|signal| signal.complete.load(Acquire), rearm, create).unwrap()
}

#[test]
fn a_signal_is_not_armed_again_under_its_packet_or_an_event() {
    loom::model(|| {
        let mut pool = Recycler::new();
        let packet = arm(&mut pool);
        let event = packet.clone();
        let gpu = thread::spawn(move || packet.complete.store(true, Release));
        let waiter = thread::spawn(move || {
            if event.complete.load(Acquire) {
                assert!(event.complete.load(Acquire), "an event that was reached stays so");
            }
            assert_eq!(event.round(), 0);
        });
        let next = arm(&mut pool);
        [gpu, waiter].into_iter().for_each(|thread| thread.join().unwrap());
        assert!(!next.complete.load(Acquire), "the old packet completed the new work");
    });
}

#[test]
fn only_a_completed_signal_is_reused() {
    loom::model(|| {
        let mut pool = Recycler::new();
        drop(arm(&mut pool));
        let second = arm(&mut pool);
        assert_eq!(second.round(), 0);
        second.complete.store(true, Release);
        drop(second);
        assert_eq!(arm(&mut pool).round(), 1);
    });
}
