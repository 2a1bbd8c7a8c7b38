//! Tables of the objects that C holds handles to.
//!
//! A handle is a number, not an address: the table's tag, a slot's index and that slot's
//! generation. So a null, stale or foreign handle is recognised without being followed. A lookup
//! takes no lock; it counts itself into the slot, and the object is dropped by whoever leaves last
//! once its handle has been removed.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// Handles look like 16-byte aligned pointers, since programs keep flags in the low bits.
const INDEX_SHIFT: u32 = 4;
const INDEX_BITS: u32 = 24;
const GENERATION_SHIFT: u32 = INDEX_SHIFT + INDEX_BITS;
const GENERATION_BITS: u32 = 28;
/// The top byte, which is zero in every address that a program can own.
const TAG_SHIFT: u32 = GENERATION_SHIFT + GENERATION_BITS;

/// A slot's state is its generation, this bit, and below them the number of references.
const LIVE: u64 = 1 << 32;
const STATE_GENERATION_SHIFT: u32 = 33;

/// Chunks double in size, so that slots never move and small tables stay small.
const FIRST_CHUNK: usize = 16;
const CHUNKS: usize = (INDEX_BITS - FIRST_CHUNK.ilog2()) as usize;

/// The kinds of handle. Each table has its own, so that none accepts another's handles.
#[derive(Clone, Copy)]
pub enum Tag {
    Stream = 1,
    Event,
    Module,
    Function,
    Context,
    FatBinary,
    RtcProgram,
    RtcLink,
    Graph,
    GraphNode,
    GraphExec,
    UserObject,
    Pool,
    PhysicalMemory,
    Array,
}

/// A cache line each: threads that use different objects then never contend.
#[repr(align(64))]
struct Slot<T> {
    state: AtomicU64,
    index: u32,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: `value` is written only while the slot has no references, and only read otherwise.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

/// The objects of type `T`, which C knows by handles of type `*mut H`.
pub struct Table<H, T> {
    tag: Tag,
    chunks: [OnceLock<Box<[Slot<T>]>>; CHUNKS],
    vacancies: Mutex<Vacancies>,
    handle: PhantomData<fn() -> H>,
}

struct Vacancies {
    freed: Vec<u32>,
    /// No slot from this index on has been used.
    fresh: u32,
}

fn chunk_and_offset(index: u32) -> (usize, usize) {
    let position = index as usize + FIRST_CHUNK;
    let chunk = (position.ilog2() - FIRST_CHUNK.ilog2()) as usize;
    (chunk, position - (FIRST_CHUNK << chunk))
}

impl<H, T> Table<H, T> {
    pub const fn new(tag: Tag) -> Self {
        Self {
            tag,
            chunks: [const { OnceLock::new() }; CHUNKS],
            vacancies: Mutex::new(Vacancies { freed: Vec::new(), fresh: 0 }),
            handle: PhantomData,
        }
    }

    /// Gives `value` a handle. Fails when some 16 million are in use.
    pub fn insert(&self, value: T) -> Result<*mut H> {
        let slot = self.vacant_slot().ok_or(Error::OutOfMemory)?;
        // SAFETY: a vacant slot has no references, and gains none before the store below.
        unsafe { *slot.value.get() = Some(value) };
        let generation =
            (generation_of(slot.state.load(Ordering::Relaxed)) + 1) % (1 << GENERATION_BITS);
        // The one reference is the handle's own.
        slot.state.store(generation << STATE_GENERATION_SHIFT | LIVE | 1, Ordering::Release);
        Ok(self.handle(slot.index, generation))
    }

    /// Like [`Self::insert`], for an object that its maker goes on using.
    pub fn insert_and_get(&'static self, value: T) -> Result<Ref<H, T>> {
        self.get(self.insert(value)?).ok_or(Error::InvalidHandle)
    }

    /// The object, unless the handle is null, removed or not of this table.
    #[inline]
    pub fn get(&'static self, handle: *mut H) -> Option<Ref<H, T>> {
        self.update(handle, |state| state + 1)
    }

    /// Ends the handle. The object lasts until the returned reference, and all others, are dropped.
    pub fn remove(&'static self, handle: *mut H) -> Option<Ref<H, T>> {
        self.update(handle, |state| state & !LIVE)
    }

    /// Every object that has a handle at the moment.
    pub fn all(&'static self) -> impl Iterator<Item = Ref<H, T>> {
        let slots = self.chunks.iter().map_while(OnceLock::get).flatten();
        slots.filter_map(|slot| {
            self.get(self.handle(slot.index, generation_of(slot.state.load(Ordering::Relaxed))))
        })
    }

    /// Changes the state of a live handle's slot in a way that yields one reference.
    #[inline]
    fn update(&'static self, handle: *mut H, change: impl Fn(u64) -> u64) -> Option<Ref<H, T>> {
        let bits = handle.addr() as u64;
        let index = (bits >> INDEX_SHIFT) as u32 % (1 << INDEX_BITS);
        let generation = (bits >> GENERATION_SHIFT) % (1 << GENERATION_BITS);
        if handle != self.handle(index, generation) {
            return None;
        }
        let (chunk, offset) = chunk_and_offset(index);
        let slot = &self.chunks.get(chunk)?.get()?[offset];
        let is_live = |state| generation_of(state) == generation && state & LIVE != 0;
        let next = |state| is_live(state).then(|| change(state));
        slot.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, next).ok()?;
        Some(Ref { table: self, slot })
    }

    fn handle(&self, index: u32, generation: u64) -> *mut H {
        let tag = (self.tag as u64) << TAG_SHIFT;
        let bits = tag | generation << GENERATION_SHIFT | u64::from(index) << INDEX_SHIFT;
        ptr::without_provenance_mut(bits as usize)
    }

    fn vacant_slot(&self) -> Option<&Slot<T>> {
        let mut vacancies = self.vacancies.lock();
        let index = vacancies.freed.pop().unwrap_or(vacancies.fresh);
        let (chunk, offset) = chunk_and_offset(index);
        let slots = self.chunks.get(chunk)?.get_or_init(|| {
            let slot = |index| Slot { state: AtomicU64::new(0), index, value: None.into() };
            (index..).take(FIRST_CHUNK << chunk).map(slot).collect()
        });
        vacancies.fresh = vacancies.fresh.max(index + 1);
        Some(&slots[offset])
    }
}

fn generation_of(state: u64) -> u64 {
    state >> STATE_GENERATION_SHIFT
}

/// Keeps an object of a table alive, even after its handle has been removed.
pub struct Ref<H: 'static, T: 'static> {
    table: &'static Table<H, T>,
    slot: &'static Slot<T>,
}

impl<H, T> Ref<H, T> {
    /// The handle that the object has, or had.
    pub fn handle(&self) -> *mut H {
        self.table.handle(self.slot.index, generation_of(self.slot.state.load(Ordering::Relaxed)))
    }

    /// Whether the handle has not been removed.
    #[inline]
    pub fn is_live(&self) -> bool {
        self.slot.state.load(Ordering::Acquire) & LIVE != 0
    }

    #[cold]
    fn vacate(&self) {
        // SAFETY: this was the last reference, and without `LIVE` no lookup can make another.
        let value = unsafe { (*self.slot.value.get()).take() };
        self.table.vacancies.lock().freed.push(self.slot.index);
        drop(value);
    }
}

impl<H, T> Deref for Ref<H, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a slot holds its value, unchanged, for as long as it has references.
        unsafe { (*self.slot.value.get()).as_ref().unwrap_unchecked() }
    }
}

impl<H, T> Clone for Ref<H, T> {
    fn clone(&self) -> Self {
        self.slot.state.fetch_add(1, Ordering::Relaxed);
        Self { ..*self }
    }
}

impl<H, T> Drop for Ref<H, T> {
    #[inline]
    fn drop(&mut self) {
        if self.slot.state.fetch_sub(1, Ordering::AcqRel) as u32 == 1 {
            self.vacate();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn only_live_handles_of_the_same_table_resolve() {
        static NUMBERS: Table<u8, u32> = Table::new(Tag::Stream);
        static OTHERS: Table<u8, u32> = Table::new(Tag::Event);
        let stale = NUMBERS.insert(0).unwrap();
        NUMBERS.remove(stale).unwrap();
        let handles: Vec<_> = (0..1000).map(|n| NUMBERS.insert(n).unwrap()).collect();
        assert!(handles.iter().zip(0..).all(|(handle, n)| *NUMBERS.get(*handle).unwrap() == n));
        assert_eq!(NUMBERS.all().map(|number| number.handle()).collect::<Vec<_>>(), handles);

        let foreign = OTHERS.insert(0).unwrap();
        let (off_by_one, unused) =
            (handles[0].wrapping_add(1), handles[0].wrapping_add(0xfff_fff0));
        for bad in [stale, foreign, off_by_one, unused, ptr::null_mut(), &mut 0] {
            assert!(NUMBERS.get(bad).is_none() && NUMBERS.remove(bad).is_none());
        }
    }

    #[test]
    fn an_object_outlives_its_handle_until_the_last_user_leaves() {
        static TABLE: Table<u8, Arc<()>> = Table::new(Tag::Stream);
        let object = Arc::new(());
        let handle = TABLE.insert(object.clone()).unwrap();
        let user = TABLE.get(handle).unwrap();
        TABLE.remove(handle).unwrap();
        assert!(TABLE.get(handle).is_none());
        assert_eq!(Arc::strong_count(&object), 2);
        drop(user);
        assert_eq!(Arc::strong_count(&object), 1);
    }

    #[test]
    fn racing_threads_drop_each_object_once_and_reuse_slots() {
        static TABLE: Table<u8, Arc<()>> = Table::new(Tag::Stream);
        let object = Arc::new(());
        let churn = || {
            for _ in 0..5000 {
                TABLE.insert(object.clone()).unwrap();
                for any in TABLE.all() {
                    TABLE.remove(any.handle());
                }
            }
        };
        std::thread::scope(|scope| drop([(); 4].map(|()| scope.spawn(churn))));
        assert_eq!(Arc::strong_count(&object), 1);
        assert!(TABLE.vacancies.lock().fresh <= 12);
    }
}
