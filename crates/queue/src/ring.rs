//! The protocol of an AQL ring: reserve a slot, fill it, publish its header.
//!
//! A slot is reserved only once it is free and is published in the same call, so none is ever
//! left to stall the packets behind it. Any number of producers may share a ring.

use std::sync::atomic::Ordering;

use super::AtomicU64;

/// The memory and indices of a ring.
pub trait RingMemory {
    /// The number of slots, a power of two.
    fn capacity(&self) -> u64;
    /// The first index whose slot the consumer has not given back. Acquires.
    fn read_index(&self) -> u64;
    /// Sets the write index to `new` if it is `expected`, and returns what it was.
    fn exchange_write_index(&self, expected: u64, new: u64) -> u64;
    /// Writes all of a packet but its header, and then the header with `ordering`.
    ///
    /// # Safety
    /// The caller has reserved `slot`, and the consumer has given it back.
    unsafe fn write(&self, slot: usize, packet: &[u32; 16], ordering: Ordering);
}

/// The producers' side of a ring.
pub struct Ring<M> {
    memory: M,
    /// A read index seen earlier. The real one is in a cache line that the GPU keeps taking.
    known_read_index: AtomicU64,
}

impl<M: RingMemory> Ring<M> {
    pub fn new(memory: M) -> Self {
        Self { memory, known_read_index: AtomicU64::new(0) }
    }

    #[inline]
    pub fn memory(&self) -> &M {
        &self.memory
    }

    /// Whether all indices below `end` can be written. One slot stays empty, since some hardware
    /// cannot tell a full ring from an empty one.
    #[inline]
    pub fn has_room_until(&self, end: u64) -> bool {
        let fits = |read_index| end < read_index + self.memory.capacity();
        fits(self.known_read_index.load(Ordering::Acquire)) || {
            let read_index = self.memory.read_index();
            self.known_read_index.store(read_index, Ordering::Release);
            fits(read_index)
        }
    }

    /// Publishes `packet` and returns its index, unless the ring is full. `guess` is the write
    /// index as this producer left it. The doorbell is left to the caller.
    #[inline(always)]
    pub fn try_push(&self, guess: u64, packet: &[u32; 16]) -> Option<u64> {
        let mut index = guess;
        loop {
            if !self.has_room_until(index + 1) {
                return None;
            }
            match self.memory.exchange_write_index(index, index + 1) {
                found if found == index => break,
                found => index = found,
            }
        }
        let slot = (index & (self.memory.capacity() - 1)) as usize;
        // SAFETY: the exchange reserved this index, after its slot was seen to be free.
        // Release: whoever sees the header must also see the body and the kernel's arguments.
        unsafe { self.memory.write(slot, packet, Ordering::Release) };
        Some(index)
    }
}
