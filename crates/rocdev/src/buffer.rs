//! Typed memory that remembers the work which uses it.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::{fmt, slice};

use bytemuck::Pod;
use rocdev_core::{Advice, Error, Grain, HostNode, Placement, Result};

use crate::tracking::{Access, Region, Tracked};
use crate::{Device, View, ViewMut};

/// An array in a GPU's memory.
pub type DeviceBuffer<T> = Buffer<T, OnDevice>;
/// An array in host memory that GPUs can reach, so that copies of it need not block.
pub type PinnedBuffer<T> = Buffer<T, Pinned>;
/// An array that the host and all GPUs use at one address, and that migrates where it can.
pub type ManagedBuffer<T> = Buffer<T, Managed>;

/// Where a [`Buffer`] lives.
pub trait Storage: sealed::Storage {}
/// Storage that the host can read and write directly.
pub trait HostVisible: Storage {}

mod sealed {
    pub trait Storage {
        const PLACEMENT: super::Placement;
    }
}

macro_rules! storages {
    ($($name:ident in $buffer:literal = $placement:expr;)*) => {$(
        #[doc = concat!("The storage of a [`", $buffer, "`].")]
        #[derive(Debug)]
        pub enum $name {}
        impl Storage for $name {}
        impl sealed::Storage for $name {
            const PLACEMENT: Placement = $placement;
        }
    )*};
}

storages! {
    OnDevice in "DeviceBuffer" = Placement::Device(Grain::Coarse);
    Pinned in "PinnedBuffer" = Placement::Host(Grain::Fine, HostNode::Nearest);
    Managed in "ManagedBuffer" = Placement::Managed;
}

impl HostVisible for Pinned {}
impl HostVisible for Managed {}

/// An array of `T` that GPUs can use.
///
/// Work that reads a buffer borrows it, and work that writes it borrows it mutably, but only for
/// the call that submits the work. From then on the buffer itself remembers that work: other
/// streams wait for it on the GPU, the host waits for it before touching the contents, and dropping
/// the buffer frees it afterwards without blocking. Forgetting anything can only leak.
///
/// So the host cannot look at contents while it hands them to the GPU to write,
///
/// ```compile_fail,E0502
/// # fn f(stream: rocdev::Stream, mut pinned: rocdev::PinnedBuffer<u8>) -> rocdev::Result<u8> {
/// let contents = pinned.read()?;
/// stream.fill(&mut pinned, 1)?;
/// Ok(contents[0])
/// # }
/// ```
///
/// or change them while it hands them to the GPU to read,
///
/// ```compile_fail,E0502
/// # fn f(stream: rocdev::Stream, mut pinned: rocdev::PinnedBuffer<u8>) -> rocdev::Result<()> {
/// # let mut on_gpu = stream.zeros::<u8>(1)?;
/// let contents = pinned.write()?;
/// stream.copy(&mut on_gpu, &pinned)?;
/// contents[0] = 1;
/// # Ok(()) }
/// ```
///
/// or give the GPU part of a buffer that is gone,
///
/// ```compile_fail,E0505
/// # fn f(stream: rocdev::Stream, mut buffer: rocdev::DeviceBuffer<u8>) -> rocdev::Result<()> {
/// let mut half = buffer.slice_mut(..8);
/// drop(buffer);
/// stream.fill(&mut half, 1)
/// # }
/// ```
///
/// or read a GPU's own memory in place.
///
/// ```compile_fail,E0599
/// # fn f(buffer: rocdev::DeviceBuffer<u8>) -> rocdev::Result<u8> {
/// Ok(buffer.read()?[0])
/// # }
/// ```
pub struct Buffer<T, S> {
    tracked: Tracked,
    len: usize,
    contents: PhantomData<(T, S)>,
}

impl<T: Pod, S: Storage> Buffer<T, S> {
    /// The contents are whatever the memory held, so callers set them before anything reads them.
    pub(crate) fn uninitialised(device: Device, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= 4096, "allocations are aligned to a page at most") };
        let size = len.checked_mul(size_of::<T>());
        let size =
            size.ok_or(Error::InvalidValue("the buffer is larger than the address space"))?;
        Ok(Self { tracked: Tracked::new(device, S::PLACEMENT, size)?, len, contents: PhantomData })
    }
}

impl<T: Pod, S> Buffer<T, S> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that it was made for.
    pub fn device(&self) -> Device {
        self.tracked.device()
    }

    /// The address of its first element, or zero if it is empty. Work that gets at the buffer
    /// through this is not remembered.
    pub fn address(&self) -> usize {
        self.region().address
    }

    /// Part of it, for the GPU to read.
    ///
    /// # Panics
    /// If `range` is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        View::new(self.region(), self.len).slice(range)
    }

    /// Part of it, for the GPU to write.
    ///
    /// # Panics
    /// If `range` is out of bounds.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut::new(self.slice(range))
    }

    pub(crate) fn region(&self) -> Region<'_> {
        self.tracked.region()
    }
}

impl<T: Pod, S: HostVisible> Buffer<T, S> {
    /// A buffer for `device` with a copy of `values`.
    pub fn from_slice(device: Device, values: &[T]) -> Result<Self> {
        let mut buffer = Self::uninitialised(device, values.len())?;
        buffer.write()?.copy_from_slice(values);
        Ok(buffer)
    }

    /// A buffer of `len` zeros for `device`.
    pub fn zeros(device: Device, len: usize) -> Result<Self> {
        let mut buffer = Self::uninitialised(device, len)?;
        buffer.write()?.fill(T::zeroed());
        Ok(buffer)
    }

    /// The contents, once all work that writes them has finished.
    pub fn read(&self) -> Result<&[T]> {
        self.tracked.wait_until_free_for(Access::Read)?;
        // SAFETY: the host maps this storage, no work is writing it, and none can be submitted
        // while it is borrowed.
        Ok(unsafe { slice::from_raw_parts(self.host_pointer(), self.len) })
    }

    /// The contents, once all work that uses them has finished.
    pub fn write(&mut self) -> Result<&mut [T]> {
        self.tracked.wait_until_free_for(Access::Write)?;
        // SAFETY: the host maps this storage, no work is using it, and none can be submitted while
        // it is borrowed.
        Ok(unsafe { slice::from_raw_parts_mut(self.host_pointer(), self.len) })
    }

    fn host_pointer(&self) -> *mut T {
        if self.address() == 0 { std::ptr::dangling_mut() } else { self.address() as _ }
    }
}

impl<T: Pod> ManagedBuffer<T> {
    /// Tells the driver how the buffer will be used.
    pub fn advise(&self, advice: Advice) -> Result<()> {
        let (device, size) = (self.device(), self.len * size_of::<T>());
        match size {
            0 => Ok(()),
            _ => Ok(device.runtime().memory().advise(
                device.index(),
                self.address(),
                size,
                advice,
            )?),
        }
    }
}

impl<T: Pod, S> fmt::Debug for Buffer<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] at {:#x}", std::any::type_name::<T>(), self.len, self.address())
    }
}
