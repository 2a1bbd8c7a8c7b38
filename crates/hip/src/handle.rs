//! The objects that C holds handles to. A handle is a number, which has the type of a pointer.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;

use crate::error::{Error, Result};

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
    MipmappedArray,
    Library,
    ExternalMemory,
}

/// The objects of type `T`, which C knows by handles of type `*mut H`.
pub struct Table<H, T: 'static>(handles::Table<T>, PhantomData<fn() -> H>);

impl<H, T> Table<H, T> {
    pub const fn new(tag: Tag) -> Self {
        Self(handles::Table::new(tag as u8, 0), PhantomData)
    }

    /// Gives `value` a handle.
    pub fn insert(&'static self, value: T) -> Result<*mut H> {
        self.insert_and_get(value).map(|object| object.handle())
    }

    /// Like [`Self::insert`], for an object that its maker goes on using.
    pub fn insert_and_get(&'static self, value: T) -> Result<Ref<H, T>> {
        let object = self.0.insert(0, value).ok_or(Error::OutOfMemory)?;
        object.give();
        Ok(Ref(object, PhantomData))
    }

    /// The object, unless the handle is null, removed or not of this table.
    #[inline]
    pub fn get(&'static self, handle: *mut H) -> Option<Ref<H, T>> {
        self.0.by_number(handle.addr()).map(|object| Ref(object, PhantomData))
    }

    /// Ends the handle. The object lasts until the returned reference, and all others, are dropped.
    pub fn remove(&'static self, handle: *mut H) -> Option<Ref<H, T>> {
        self.get(handle).filter(|object| object.0.release())
    }

    /// Every object that has a handle at the moment.
    pub fn all(&'static self) -> impl Iterator<Item = Ref<H, T>> {
        self.0.all().map(|object| Ref(object, PhantomData))
    }
}

/// Keeps an object of a table alive, even after its handle has been removed.
pub struct Ref<H, T: 'static>(handles::Ref<T>, PhantomData<fn() -> H>);

impl<H, T> Ref<H, T> {
    /// The handle that the object has, or had.
    pub fn handle(&self) -> *mut H {
        ptr::without_provenance_mut(self.0.number())
    }

    /// Whether the handle has not been removed.
    #[inline]
    pub fn is_live(&self) -> bool {
        self.0.given() > 0
    }
}

impl<H, T> Deref for Ref<H, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<H, T> Clone for Ref<H, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}
