//! What the table is built of. Its model in `tests` puts loom's versions in their place.

pub use std::sync::atomic::{AtomicU32, AtomicU64};

pub use parking_lot::Mutex;

/// The standard cell, with loom's methods.
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}
