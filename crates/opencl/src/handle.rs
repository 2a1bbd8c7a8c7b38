//! The objects that C holds handles to.
//!
//! The loader follows every handle to find the table of functions, so a handle is the address of a
//! slot that starts with a pointer to it.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::OnceLock;

use handles::Table;

use crate::c::Address;
use crate::error::{Error, Result, require};

/// How many other objects of its kind go before a released handle can be valid again.
pub const RESTING: usize = 128;

/// The address of the table of functions, which is set before the first handle is given out.
pub static DISPATCH: OnceLock<Address> = OnceLock::new();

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
            fn table() -> &'static handles::Table<Self> {
                static TABLE: handles::Table<$kind> =
                    handles::Table::new(0, $crate::handle::RESTING);
                &TABLE
            }
        }
    };
}
pub(crate) use object;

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
        T::table().by_address(self.0).map(Ref).ok_or(T::INVALID)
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
    require(handle.get()?.0.release(), T::INVALID)
}

/// Keeps an object, and its handle, alive.
pub struct Ref<T: Object>(handles::Ref<T>);

impl<T: Object> Ref<T> {
    pub fn new(value: T) -> Result<Self> {
        let dispatch = *DISPATCH.get().ok_or(Error::InvalidPlatform)?;
        T::table().insert(dispatch, value).map(Self).ok_or(Error::OutOfHostMemory)
    }

    #[inline]
    pub fn handle(&self) -> Address {
        self.0.address()
    }

    /// Hands this reference to the program, which must release it.
    pub fn give(self) -> Address {
        self.0.give().address()
    }

    /// How many references the program has.
    pub fn retained(&self) -> u32 {
        self.0.given()
    }

    pub fn downgrade(&self) -> Weak<T> {
        Weak(self.0.downgrade())
    }
}

impl<T: Object> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Object> Clone for Ref<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Object> PartialEq for Ref<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.handle() == other.handle()
    }
}

/// Names an object without keeping it alive.
pub struct Weak<T: Object>(handles::Weak<T>);

impl<T: Object> Weak<T> {
    pub fn upgrade(&self) -> Option<Ref<T>> {
        self.0.upgrade().map(Ref)
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.0.is_alive()
    }
}

impl<T: Object> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
