//! The objects that C holds handles to.
//!
//! The loader follows every handle to find the table of functions, so a handle is the address of a
//! slot that starts with a pointer to it. Slots are never freed or moved. A handle is checked by
//! where it lies, without being followed, and a vacated slot rests for a while before it is used
//! again, so that a released handle is recognised too. A lookup takes no lock.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::c::Address;
use crate::error::{Error, Result};
use crate::icd::{DISPATCH, Dispatch};

/// Chunks double in size, up to some 16 million slots in all.
const FIRST_CHUNK: usize = 256;
const CHUNKS: usize = 16;
/// How many other slots are vacated before one is used again.
const RESTING: usize = 128;
/// A slot's state counts references in its low half, and earlier occupants in its high half.
const GENERATION: u64 = 1 << 32;

/// A kind of object, with a table of its own.
pub trait Object: Sized + Send + Sync + 'static {
    /// The error for a handle that is not one of these.
    const INVALID: Error;

    fn table() -> &'static Table<Self>;
}

/// Makes a type an [`Object`].
macro_rules! object {
    ($kind:ty, $invalid:ident) => {
        impl $crate::handle::Object for $kind {
            const INVALID: $crate::error::Error = $crate::error::Error::$invalid;

            #[inline]
            fn table() -> &'static $crate::handle::Table<Self> {
                static TABLE: $crate::handle::Table<$kind> = $crate::handle::Table::new();
                &TABLE
            }
        }
    };
}
pub(crate) use object;

#[repr(C, align(64))]
struct Slot<T> {
    dispatch: &'static Dispatch,
    state: AtomicU64,
    /// How many of the references are the program's.
    retained: AtomicU32,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: `value` is written only while the slot has no references, and only read otherwise.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

pub struct Table<T: 'static> {
    chunks: [OnceLock<Box<[Slot<T>]>>; CHUNKS],
    vacant: Mutex<VecDeque<&'static Slot<T>>>,
}

impl<T: Object> Table<T> {
    pub const fn new() -> Self {
        Self { chunks: [const { OnceLock::new() }; CHUNKS], vacant: Mutex::new(VecDeque::new()) }
    }

    fn vacant_slot(&'static self) -> Option<&'static Slot<T>> {
        let mut vacant = self.vacant.lock();
        if vacant.len() <= RESTING {
            let index = self.chunks.iter().position(|chunk| chunk.get().is_none())?;
            let slot = |_| Slot {
                dispatch: &DISPATCH,
                state: AtomicU64::new(0),
                retained: AtomicU32::new(0),
                value: UnsafeCell::new(None),
            };
            let fill = || (0..FIRST_CHUNK << index).map(slot).collect();
            self.chunks[index].get_or_init(fill).iter().for_each(|slot| vacant.push_front(slot));
        }
        vacant.pop_front()
    }

    #[inline]
    fn slot_at(&'static self, address: Address) -> Option<&'static Slot<T>> {
        self.chunks.iter().map_while(OnceLock::get).find_map(|chunk| {
            let offset = address.wrapping_sub(chunk.as_ptr().addr());
            chunk.get(offset / size_of::<Slot<T>>()).filter(|_| offset % size_of::<Slot<T>>() == 0)
        })
    }
}

impl<T: Object> Slot<T> {
    /// A reference, if the slot is occupied and its state is acceptable.
    #[inline]
    fn enter(&'static self, accept: impl Fn(u64) -> bool) -> Option<Ref<T>> {
        let next = |state| (state as u32 > 0 && accept(state)).then_some(state + 1);
        self.state.fetch_update(Ordering::Acquire, Ordering::Relaxed, next).ok().map(|_| Ref(self))
    }
}

/// What C passes for a `T`. It may be anything.
#[repr(transparent)]
pub struct Handle<T>(pub Address, PhantomData<fn() -> T>);

impl<T: Object> Handle<T> {
    pub const fn new(address: Address) -> Self {
        Self(address, PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn get(self) -> Result<Ref<T>> {
        T::table().slot_at(self.0).and_then(|slot| slot.enter(|_| true)).ok_or(T::INVALID)
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

pub fn clRetain<T: Object>(handle: Handle<T>) -> Result {
    handle.get()?.give();
    Ok(())
}

pub fn clRelease<T: Object>(handle: Handle<T>) -> Result {
    let object = handle.get()?;
    let fewer = |count: u32| count.checked_sub(1);
    let retained = &object.0.retained;
    retained.fetch_update(Ordering::AcqRel, Ordering::Relaxed, fewer).or(Err(T::INVALID))?;
    // The reference that `give` left.
    drop(Ref(object.0));
    Ok(())
}

/// Keeps an object, and its handle, alive.
pub struct Ref<T: Object>(&'static Slot<T>);

impl<T: Object> Ref<T> {
    pub fn new(value: T) -> Result<Self> {
        let slot = T::table().vacant_slot().ok_or(Error::OutOfHostMemory)?;
        // SAFETY: a vacant slot has no references, and gains none before the line below.
        unsafe { *slot.value.get() = Some(value) };
        slot.state.fetch_add(GENERATION + 1, Ordering::Release);
        Ok(Self(slot))
    }

    #[inline]
    pub fn handle(&self) -> Address {
        std::ptr::from_ref(self.0).expose_provenance()
    }

    /// Hands this reference to the program, which must release it.
    pub fn give(self) -> Address {
        self.0.retained.fetch_add(1, Ordering::AcqRel);
        std::mem::ManuallyDrop::new(self).handle()
    }

    /// How many references the program has.
    pub fn retained(&self) -> u32 {
        self.0.retained.load(Ordering::Relaxed)
    }

    pub fn downgrade(&self) -> Weak<T> {
        Weak { slot: self.0, generation: self.0.state.load(Ordering::Relaxed) / GENERATION }
    }

    #[cold]
    fn vacate(&self) {
        // SAFETY: this was the last reference, and a lookup makes none from zero.
        drop(unsafe { (*self.0.value.get()).take() });
        T::table().vacant.lock().push_back(self.0);
    }
}

impl<T: Object> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a slot holds its value, unchanged, for as long as it has references.
        unsafe { (*self.0.value.get()).as_ref().unwrap_unchecked() }
    }
}

impl<T: Object> Clone for Ref<T> {
    fn clone(&self) -> Self {
        self.0.state.fetch_add(1, Ordering::Relaxed);
        Self(self.0)
    }
}

impl<T: Object> PartialEq for Ref<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T: Object> Drop for Ref<T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.state.fetch_sub(1, Ordering::AcqRel) as u32 == 1 {
            self.vacate();
        }
    }
}

/// Names an object without keeping it alive.
pub struct Weak<T: Object> {
    slot: &'static Slot<T>,
    generation: u64,
}

impl<T: Object> Weak<T> {
    pub fn upgrade(&self) -> Option<Ref<T>> {
        self.slot.enter(|state| state / GENERATION == self.generation)
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        let state = self.slot.state.load(Ordering::Relaxed);
        state as u32 > 0 && state / GENERATION == self.generation
    }
}

impl<T: Object> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    object!(u32, InvalidEvent);
    object!(u64, InvalidKernel);

    #[test]
    fn only_live_handles_of_the_same_kind_resolve() {
        let kept: Vec<_> = (0..1000u32).map(|number| Ref::new(number).unwrap()).collect();
        let first = Ref::new(7u32).unwrap();
        let (weak, released) = (first.downgrade(), Handle::<u32>::new(first.give()));
        assert_eq!((clRelease(released), clRelease(released)), (Ok(()), Err(Error::InvalidEvent)));
        for _ in 0..RESTING {
            assert_ne!(Ref::new(0u32).unwrap().handle(), released.0);
        }
        let foreign = Ref::new(0u64).unwrap();
        for bad in [0, released.0, foreign.handle(), kept[0].handle() + 8, usize::MAX] {
            assert!(Handle::<u32>::new(bad).get().is_err());
        }
        assert!(kept.iter().all(|it| *Handle::<u32>::new(it.handle()).get().unwrap() == **it));

        let mut later = std::iter::repeat_with(|| Ref::new(1u32).unwrap());
        let _successor = later.find(|it| it.handle() == released.0);
        assert!(!weak.is_alive() && weak.upgrade().is_none());
    }
}
