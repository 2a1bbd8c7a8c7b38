//! Slots, and the references that keep them occupied.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::{mem, ptr};

use crate::sync::{AtomicU32, AtomicU64, Mutex, UnsafeCell};

/// Numbers look like 16-byte aligned pointers, since programs keep flags in the low bits.
const INDEX_SHIFT: u32 = 4;
const INDEX_BITS: u32 = 24;
const GENERATION_SHIFT: u32 = INDEX_SHIFT + INDEX_BITS;
const GENERATION_BITS: u32 = 28;
/// The top byte, which is zero in every address that a program can own.
const TAG_SHIFT: u32 = GENERATION_SHIFT + GENERATION_BITS;

/// A slot's state counts references in its low half, and occupants so far in its high half.
const GENERATION: u64 = 1 << 32;

/// Chunks double in size, so that slots never move and small tables stay small.
const FIRST_CHUNK: usize = 64;
const CHUNKS: usize = (INDEX_BITS - FIRST_CHUNK.ilog2()) as usize;

/// The objects of one kind: at most some 16 million at a time.
pub struct Table<T: 'static> {
    tag: u8,
    resting: usize,
    chunks: [OnceLock<Box<[Slot<T>]>>; CHUNKS],
    vacancies: OnceLock<Mutex<Vacancies>>,
}

#[derive(Default)]
struct Vacancies {
    /// Oldest first.
    vacated: VecDeque<u32>,
    /// No slot from this index on has been used.
    fresh: u32,
}

/// A cache line each: threads that use different objects then never contend.
#[repr(C, align(64))]
struct Slot<T: 'static> {
    first_word: UnsafeCell<usize>,
    state: AtomicU64,
    /// How many of the references are the program's.
    given: AtomicU32,
    index: u32,
    table: &'static Table<T>,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the cells are written only while the slot has no references, and only read otherwise.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}
// SAFETY: besides the value, it holds only what is shared.
unsafe impl<T: Send + Sync> Send for Slot<T> {}

#[inline]
fn chunk_and_offset(index: u32) -> (usize, usize) {
    let position = index as usize + FIRST_CHUNK;
    let chunk = (position.ilog2() - FIRST_CHUNK.ilog2()) as usize;
    (chunk, position - (FIRST_CHUNK << chunk))
}

impl<T> Table<T> {
    /// An empty table. `tag` tells its numbers from those of other tables. A vacated slot is used
    /// again only after `resting` more have been vacated, so that stale addresses stay invalid.
    pub const fn new(tag: u8, resting: usize) -> Self {
        let chunks = [const { OnceLock::new() }; CHUNKS];
        Self { tag, resting, chunks, vacancies: OnceLock::new() }
    }

    /// Puts `value` in a slot whose address leads C to `first_word`. `None` if the table is full.
    pub fn insert(&'static self, first_word: usize, value: T) -> Option<Ref<T>> {
        let slot = self.vacant_slot()?;
        // SAFETY: a vacant slot has no references, and gains none before its state is changed.
        unsafe {
            slot.first_word.with_mut(|word| *word = first_word);
            slot.value.with_mut(|place| *place = Some(value));
        }
        slot.state.fetch_add(GENERATION + 1, Release);
        Some(Ref(slot))
    }

    /// The object with this [number](Ref::number), for as long as the program holds it.
    #[inline]
    pub fn by_number(&'static self, number: usize) -> Option<Ref<T>> {
        let index = (number >> INDEX_SHIFT) as u32 % (1 << INDEX_BITS);
        let (chunk, offset) = chunk_and_offset(index);
        let slot = self.chunks.get(chunk)?.get()?.get(offset)?;
        let is_held = slot.given.load(Relaxed) > 0;
        slot.enter(|state| is_held && self.number(index, state) == number)
    }

    /// The object at this [address](Ref::address), for as long as anything keeps it alive.
    #[inline(always)]
    pub fn by_address(&'static self, address: usize) -> Option<Ref<T>> {
        for chunk in &self.chunks {
            let (chunk, size) = (chunk.get()?, size_of::<Slot<T>>());
            let offset = address.wrapping_sub(chunk.as_ptr().addr());
            if let Some(slot) = chunk.get(offset / size) {
                return slot.enter(|_| offset.is_multiple_of(size));
            }
        }
        None
    }

    /// Every object that the program holds at the moment.
    pub fn all(&'static self) -> impl Iterator<Item = Ref<T>> {
        let slots = self.chunks.iter().map_while(OnceLock::get).flatten();
        slots.filter_map(|slot| slot.enter(|_| slot.given.load(Relaxed) > 0))
    }

    #[inline]
    fn number(&self, index: u32, state: u64) -> usize {
        let generation = (state / GENERATION) as usize % (1 << GENERATION_BITS);
        usize::from(self.tag) << TAG_SHIFT
            | generation << GENERATION_SHIFT
            | (index as usize) << INDEX_SHIFT
    }

    fn vacancies(&self) -> &Mutex<Vacancies> {
        self.vacancies.get_or_init(|| Mutex::new(Vacancies::default()))
    }

    fn vacant_slot(&'static self) -> Option<&'static Slot<T>> {
        let mut vacancies = self.vacancies().lock();
        let has_rested = vacancies.vacated.len() > self.resting;
        let index = vacancies.vacated.pop_front_if(|_| has_rested).unwrap_or(vacancies.fresh);
        let (chunk, offset) = chunk_and_offset(index);
        let slot = |index| Slot {
            first_word: UnsafeCell::new(0),
            state: AtomicU64::new(0),
            given: AtomicU32::new(0),
            index,
            table: self,
            value: UnsafeCell::new(None),
        };
        let fill = || (index..).take(FIRST_CHUNK << chunk).map(slot).collect();
        let slots = self.chunks.get(chunk)?.get_or_init(fill);
        vacancies.fresh = vacancies.fresh.max(index + 1);
        Some(&slots[offset])
    }
}

impl<T> Slot<T> {
    /// A reference, if the slot is occupied and its state is acceptable.
    #[inline]
    fn enter(&'static self, accept: impl Fn(u64) -> bool) -> Option<Ref<T>> {
        let next = |state| (state as u32 > 0 && accept(state)).then_some(state + 1);
        self.state.fetch_update(Acquire, Relaxed, next).ok().map(|_| Ref(self))
    }

    /// The value goes first, since what it does in going may show the program its address.
    #[cold]
    fn vacate(&self) {
        // SAFETY: the last reference has gone, and a lookup makes none from zero.
        drop(self.value.with_mut(|value| unsafe { (*value).take() }));
        self.table.vacancies().lock().vacated.push_back(self.index);
    }
}

/// Keeps an object alive, even after the program has released it.
pub struct Ref<T: 'static>(&'static Slot<T>);

impl<T> Ref<T> {
    /// The handle as a number.
    pub fn number(&self) -> usize {
        self.0.table.number(self.0.index, self.0.state.load(Relaxed))
    }

    /// The handle as an address.
    #[inline]
    pub fn address(&self) -> usize {
        ptr::from_ref(self.0).expose_provenance()
    }

    /// Gives the program one more reference, which lasts until it is [released](Self::release).
    pub fn give(&self) -> &Self {
        mem::forget(self.clone());
        self.0.given.fetch_add(1, Release);
        self
    }

    /// Takes one reference from the program. Returns whether it had any.
    pub fn release(&self) -> bool {
        let had = self.0.given.fetch_update(Acquire, Relaxed, |count| count.checked_sub(1));
        had.map(|_| drop(Self(self.0))).is_ok()
    }

    /// How many references the program has.
    #[inline]
    pub fn given(&self) -> u32 {
        self.0.given.load(Relaxed)
    }

    /// A name for this object that does not keep it alive.
    pub fn downgrade(&self) -> Weak<T> {
        Weak { slot: self.0, generation: self.0.state.load(Relaxed) / GENERATION }
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a slot holds its value, unchanged, for as long as it has references.
        self.0.value.with(|value| unsafe { (*value).as_ref().unwrap_unchecked() })
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        self.0.state.fetch_add(1, Relaxed);
        Self(self.0)
    }
}

impl<T> Drop for Ref<T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.state.fetch_sub(1, AcqRel) as u32 == 1 {
            self.0.vacate();
        }
    }
}

/// Names an object without keeping it alive.
pub struct Weak<T: 'static> {
    slot: &'static Slot<T>,
    generation: u64,
}

impl<T> Weak<T> {
    /// The object, unless it has gone.
    pub fn upgrade(&self) -> Option<Ref<T>> {
        self.slot.enter(|state| state / GENERATION == self.generation)
    }

    /// Whether the object has not gone yet.
    #[inline]
    pub fn is_alive(&self) -> bool {
        let state = self.slot.state.load(Relaxed);
        state as u32 > 0 && state / GENERATION == self.generation
    }
}

impl<T> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}
