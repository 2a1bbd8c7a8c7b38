//! A list whose copies share its elements until one of them changes.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// Unlike an `Arc` alone, it costs nothing to change while it has no copy.
pub(super) enum LazyCopy<T> {
    Own(Vec<T>),
    Shared(Arc<Vec<T>>),
}

impl<T> LazyCopy<T> {
    pub fn copy(&mut self) -> Self {
        let shared = match self {
            Self::Own(own) => Arc::new(std::mem::take(own)),
            Self::Shared(shared) => shared.clone(),
        };
        *self = Self::Shared(shared.clone());
        Self::Shared(shared)
    }
}

impl<T> Default for LazyCopy<T> {
    fn default() -> Self {
        Self::Own(Vec::new())
    }
}

impl<T> Deref for LazyCopy<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        match self {
            Self::Own(own) => own,
            Self::Shared(shared) => shared,
        }
    }
}

impl<T: Clone> DerefMut for LazyCopy<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        if let Self::Shared(shared) = self {
            *self = Self::Own(std::mem::take(Arc::make_mut(shared)));
        }
        let Self::Own(own) = self else { unreachable!("it has just been made so") };
        own
    }
}
