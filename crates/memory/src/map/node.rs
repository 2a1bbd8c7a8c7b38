//! The parts of the address map that threads read without a lock.
//!
//! They are never freed, only used again, so a reader that is overtaken by a writer still reads
//! nodes and records. Only the map's one writer changes them.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, fence};

/// The bits of an address that each level tells apart.
pub(super) const BITS: u32 = 5;
pub(super) const SLOTS: usize = 1 << BITS;
/// The lowest bit that the root looks at.
pub(super) const ROOT_SHIFT: u32 = (usize::BITS - 1) / BITS * BITS;

/// What a value tells readers about itself.
pub type Digest = [usize; 4];

/// Divides a range of addresses into equal slots.
#[derive(Default)]
pub(super) struct Node {
    /// Null, a record, or a node with its lowest bit set.
    slots: [AtomicPtr<()>; SLOTS],
    /// The slots that are not empty.
    pub used: AtomicUsize,
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Empty,
    /// The only value that has any of the slot's addresses.
    Record(&'static Record),
    Node(&'static Node),
}

/// A value's digest, and where the map keeps the value.
#[derive(Default)]
pub(super) struct Record {
    /// Odd while it stands for a value.
    version: AtomicU32,
    pub index: u32,
    digest: [AtomicUsize; 4],
}

impl Node {
    #[inline]
    pub fn get(&self, at: usize) -> Slot {
        let pointer = self.slots[at % SLOTS].load(Acquire);
        // SAFETY: only `set` stores pointers, which are references that last for ever.
        unsafe {
            match pointer.addr() {
                0 => Slot::Empty,
                address if address % 2 == 0 => Slot::Record(&*pointer.cast()),
                _ => Slot::Node(&*pointer.wrapping_byte_sub(1).cast()),
            }
        }
    }

    #[inline]
    pub fn set(&self, at: usize, slot: Slot) {
        let pointer: *const () = match slot {
            Slot::Empty => ptr::null(),
            Slot::Record(record) => ptr::from_ref(record).cast(),
            Slot::Node(node) => ptr::from_ref(node).wrapping_byte_add(1).cast(),
        };
        self.slots[at % SLOTS].store(pointer.cast_mut(), Release);
    }

    /// Under a root, the record of the only value that may hold `address`.
    ///
    /// A node is used again only once it is empty. So a reader that it leads astray has looked for an
    /// address which no value held, at that moment.
    #[inline]
    pub fn record_near(&self, address: usize) -> Option<&'static Record> {
        let mut node = self;
        for level in (0..=ROOT_SHIFT / BITS).rev() {
            match node.get(address >> (level * BITS)) {
                Slot::Node(child) => node = child,
                Slot::Record(record) => return Some(record),
                Slot::Empty => break,
            }
        }
        None
    }
}

impl Record {
    pub fn new(index: usize) -> Self {
        Self { index: index as u32, ..Self::default() }
    }

    /// Makes it stand for a value.
    #[inline]
    pub fn publish(&self, digest: Digest) {
        // A reader that sees any new word must also see that the last value was withdrawn.
        fence(Release);
        self.digest.iter().zip(digest).for_each(|(word, value)| word.store(value, Relaxed));
        self.advance();
    }

    #[inline]
    pub fn withdraw(&self) {
        self.advance();
    }

    #[inline]
    pub fn amend(&self, word: usize, value: usize) {
        self.digest[word].store(value, Relaxed);
    }

    /// `None` if it stood for no value at some moment of the call.
    #[inline]
    pub fn read(&self) -> Option<Digest> {
        let version = self.version.load(Acquire);
        let digest = self.digest.each_ref().map(|word| word.load(Relaxed));
        fence(Acquire);
        (version % 2 == 1 && self.version.load(Relaxed) == version).then_some(digest)
    }

    #[inline]
    fn advance(&self) {
        self.version.store(self.version.load(Relaxed).wrapping_add(1), Release);
    }
}
