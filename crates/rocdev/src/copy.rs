//! Safe copies, fills and prefetches of buffers.

use bytemuck::Pod;
use rocdev_core::{Copying, End, Error, Extent, Location, Op, Outcome, Pattern, Pitched, Result};

use self::sealed::Memory;
use crate::tracking::{Access, Region};
use crate::{Buffer, DeviceBuffer, ManagedBuffer, Stream, View, ViewMut};

/// What a copy can read: a buffer, a view, or a slice, array or vector on the host.
pub trait Source<T>: sealed::Source<T> {}
impl<T, M: sealed::Source<T> + ?Sized> Source<T> for M {}

/// What a copy can write: a buffer, a mutable view, or a slice, array or vector on the host.
pub trait Target<T>: sealed::Target<T> {}
impl<T, M: sealed::Target<T> + ?Sized> Target<T> for M {}

mod sealed {
    use crate::tracking::Region;

    #[derive(Clone, Copy)]
    pub enum Memory<'a> {
        Buffer(Region<'a>),
        Host(usize),
    }

    /// Each gives its memory and its number of elements.
    pub trait Source<T> {
        fn source(&self) -> (Memory<'_>, usize);
    }

    pub trait Target<T> {
        fn target(&mut self) -> (Memory<'_>, usize);
    }
}

impl<T: Pod, S> sealed::Source<T> for Buffer<T, S> {
    fn source(&self) -> (Memory<'_>, usize) {
        (Memory::Buffer(self.region()), self.len())
    }
}

impl<T: Pod, S> sealed::Target<T> for Buffer<T, S> {
    fn target(&mut self) -> (Memory<'_>, usize) {
        (Memory::Buffer(self.region()), self.len())
    }
}

impl<T> sealed::Source<T> for View<'_, T> {
    fn source(&self) -> (Memory<'_>, usize) {
        (Memory::Buffer(self.region()), self.len())
    }
}

impl<T> sealed::Target<T> for ViewMut<'_, T> {
    fn target(&mut self) -> (Memory<'_>, usize) {
        (Memory::Buffer(self.region()), self.len())
    }
}

macro_rules! host_slices {
    ($($type:ty $(where const $length:ident)?),*) => {$(
        impl<T $(, const $length: usize)?> sealed::Source<T> for $type {
            fn source(&self) -> (Memory<'_>, usize) {
                (Memory::Host(self.as_ptr() as usize), self.len())
            }
        }

        impl<T $(, const $length: usize)?> sealed::Target<T> for $type {
            fn target(&mut self) -> (Memory<'_>, usize) {
                (Memory::Host(self.as_mut_ptr() as usize), self.len())
            }
        }
    )*};
}

host_slices!([T], Vec<T>, [T; N] where const N);

impl<'a> Memory<'a> {
    fn end(self) -> Option<End> {
        match self {
            Self::Buffer(region) => region.end(),
            Self::Host(address) => Some(End::pageable(Pitched::linear(address))),
        }
    }

    fn used_to(self, access: Access) -> Option<(Region<'a>, Access)> {
        match self {
            Self::Buffer(region) => Some((region, access)),
            Self::Host(_) => None,
        }
    }
}

impl Stream {
    /// A buffer of `len` zeros on this stream's device. In a capture, each launch zeroes it again.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        self.new_buffer(len, |buffer| self.fill_bytes(buffer, Pattern::new(&[0])?))
    }

    /// A buffer on this stream's device with a copy of `from`, which may be on another device. In a
    /// capture, it holds zeros until a launch makes the copy.
    pub fn upload<T: Pod>(&self, from: &(impl Source<T> + ?Sized)) -> Result<DeviceBuffer<T>> {
        self.new_buffer(from.source().1, |buffer| self.submit_copy(buffer, from))
    }

    /// The contents of `from`, once the work that writes it and this stream's earlier work are done.
    pub fn download<T: Pod>(&self, from: &(impl Source<T> + ?Sized)) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); from.source().1];
        self.copy(&mut values, from).map(|()| values)
    }

    /// Copies `from` into `to`, which must be as long. Between buffers the host does not wait;
    /// host slices have been read or written by the time that this returns.
    pub fn copy<T: Pod>(
        &self,
        to: &mut (impl Target<T> + ?Sized),
        from: &(impl Source<T> + ?Sized),
    ) -> Result<()> {
        self.submit_copy(to, from).map(drop)
    }

    /// Sets every element of `to`, whose type has 1, 2, 4, 8 or 16 bytes, to `value`.
    pub fn fill<T: Pod>(&self, to: &mut (impl Target<T> + ?Sized), value: T) -> Result<()> {
        self.fill_bytes(to, Pattern::new(bytemuck::bytes_of(&value))?).map(drop)
    }

    /// Moves the pages of `buffer` to `target` in stream order, where memory can migrate.
    pub fn prefetch<T: Pod>(&self, buffer: &ManagedBuffer<T>, target: Location) -> Result<()> {
        let size = buffer.len() * size_of::<T>();
        self.using([(buffer.region(), Access::Read)].into_iter(), || match size {
            0 => Ok(()),
            _ => self.prefetch_raw(buffer.address(), size, target),
        })
    }

    /// A buffer that `write` gives work to write all of.
    fn new_buffer<T: Pod>(
        &self,
        len: usize,
        write: impl FnOnce(&mut DeviceBuffer<T>) -> Result<Outcome>,
    ) -> Result<DeviceBuffer<T>> {
        let mut buffer = Buffer::uninitialised(self.device(), len)?;
        // Captured work may never run, and the buffer must not show what the memory held before.
        if let Outcome::Captured = write(&mut buffer)? {
            self.device().new_stream()?.fill_bytes(&mut buffer, Pattern::new(&[0])?)?;
        }
        Ok(buffer)
    }

    fn submit_copy<T: Pod>(
        &self,
        to: &mut (impl Target<T> + ?Sized),
        from: &(impl Source<T> + ?Sized),
    ) -> Result<Outcome> {
        let ((to, to_len), (from, len)) = (to.target(), from.source());
        if to_len != len {
            return Err(Error::LengthMismatch { to: to_len, from: len });
        }
        let extent = Extent::linear(len * size_of::<T>());
        let (Some(target), Some(source), false) = (to.end(), from.end(), extent.is_empty()) else {
            return Ok(Outcome::Submitted);
        };
        let copying = match (to, from) {
            (Memory::Buffer(_), Memory::Buffer(_)) => Copying::Async,
            _ => Copying::Borrowed,
        };
        let buffers = [to.used_to(Access::Write), from.used_to(Access::Read)];
        // SAFETY: buffers outlive the work that they remember and keep other work apart from it, and
        // only the CPU touches a borrowed slice, before this returns.
        self.using(buffers.into_iter().flatten(), || unsafe {
            self.submit(Op::Copy([&target, &source], extent, copying))
        })
    }

    fn fill_bytes<T: Pod>(
        &self,
        to: &mut (impl Target<T> + ?Sized),
        pattern: Pattern,
    ) -> Result<Outcome> {
        let (Memory::Buffer(region), len) = to.target() else {
            return Err(Error::InvalidValue("a GPU can fill only buffers"));
        };
        let extent = Extent::linear(len * size_of::<T>());
        let Some(end) = region.end().filter(|_| !extent.is_empty()) else {
            return Ok(Outcome::Submitted);
        };
        // SAFETY: the buffer outlives the work that it remembers, and keeps other work apart.
        self.using([(region, Access::Write)].into_iter(), || unsafe {
            self.submit(Op::Fill(&end, extent, pattern))
        })
    }
}
