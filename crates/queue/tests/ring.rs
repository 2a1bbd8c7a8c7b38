//! The ring protocol under every interleaving of two producers and a GPU, checked with loom.

#[path = "../src/ring.rs"]
mod ring;

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicU32, AtomicU64};
use loom::thread;
use ring::{Ring, RingMemory};

const INVALID: u32 = 1;

/// loom reports any two accesses to a body that the protocol does not order.
struct Memory {
    slots: [(AtomicU32, UnsafeCell<u32>); 2],
    read_index: AtomicU64,
    write_index: AtomicU64,
}

// SAFETY: this is what the model checks.
unsafe impl Sync for Memory {}

impl RingMemory for Memory {
    fn capacity(&self) -> u64 {
        self.slots.len() as u64
    }

    fn read_index(&self) -> u64 {
        self.read_index.load(Acquire)
    }

    fn exchange_write_index(&self, expected: u64, new: u64) -> u64 {
        self.write_index.compare_exchange(expected, new, Relaxed, Relaxed).unwrap_or_else(|it| it)
    }

    unsafe fn write(&self, slot: usize, packet: &[u32; 16], ordering: Ordering) {
        let (header, body) = &self.slots[slot];
        // SAFETY: this is what the model checks.
        body.with_mut(|body| unsafe { *body = packet[1] });
        header.store(packet[0], ordering);
    }
}

impl Memory {
    /// What a GPU does: takes the next packet if it is published, and gives its slot back.
    fn consume(&self) -> Option<u32> {
        let index = self.read_index.load(Relaxed);
        let (header, body) = &self.slots[(index % self.capacity()) as usize];
        let published = Some(header.load(Acquire)).filter(|header| *header != INVALID)?;
        // SAFETY: this is what the model checks.
        assert_eq!(body.with(|body| unsafe { *body }), published, "a header came before its body");
        header.store(INVALID, Relaxed);
        self.read_index.store(index + 1, Release);
        Some(published)
    }
}

#[test]
fn every_accepted_packet_arrives_whole_once_and_in_its_producers_order() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(|| {
        let slots = [(); 2].map(|()| (AtomicU32::new(INVALID), UnsafeCell::new(0)));
        let ring =
            Arc::new(Ring::new(Memory { slots, read_index: 0.into(), write_index: 0.into() }));
        let producers = [&[10, 11][..], &[20]].map(|ids| {
            let ring = ring.clone();
            let push = move |id: &u32| ring.try_push(0, &[*id; 16]).map(|index| (index, *id));
            thread::spawn(move || ids.iter().filter_map(push).collect::<Vec<_>>())
        });
        let mut arrived: Vec<u32> = (0..2).filter_map(|_| ring.memory().consume()).collect();
        let mut accepted: Vec<_> =
            producers.into_iter().flat_map(|it| it.join().unwrap()).collect();
        arrived.extend(std::iter::from_fn(|| ring.memory().consume()));

        assert!(!accepted.is_empty());
        accepted.sort_unstable();
        assert_eq!(accepted, (0..).zip(arrived).collect::<Vec<_>>());
    });
}
