//! Parts of buffers.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use crate::tracking::Region;

/// Part of a [`Buffer`](crate::Buffer), for the GPU to read.
///
/// Work on any part counts as work on the whole buffer.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    region: Region<'a>,
    len: usize,
    contents: PhantomData<&'a [T]>,
}

/// Part of a [`Buffer`](crate::Buffer), for the GPU to write.
pub struct ViewMut<'a, T> {
    view: View<'a, T>,
    contents: PhantomData<&'a mut [T]>,
}

impl<'a, T> View<'a, T> {
    pub(crate) fn new(region: Region<'a>, len: usize) -> Self {
        Self { region, len, contents: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Part of this part.
    ///
    /// # Panics
    /// If `range` is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        assert!(start <= end && end <= self.len, "{start}..{end} is not within 0..{}", self.len);
        Self::new(self.region.advanced(start * size_of::<T>()), end - start)
    }

    pub(crate) fn region(&self) -> Region<'a> {
        self.region
    }
}

impl<'a, T> ViewMut<'a, T> {
    pub(crate) fn new(view: View<'a, T>) -> Self {
        Self { view, contents: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// Part of this part.
    ///
    /// # Panics
    /// If `range` is out of bounds.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut::new(self.view.slice(range))
    }

    pub(crate) fn region(&self) -> Region<'a> {
        self.view.region
    }
}
