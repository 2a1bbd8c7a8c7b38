//! Finding out what memory is at one end of a copy.

use std::sync::Arc;

use memory::{Error as MemoryError, Kind, MemoryObject, Permission, Place};
use signal::Held;

use super::{Extent, Fill, Pitched, Transfer};
use crate::device::{Device, Runtime};
use crate::error::Result;

/// Linux maps nothing below this, so such an address is an offset from null.
const LOWEST_MAPPED: usize = 4096;

/// One end of a copy or fill.
#[derive(Clone)]
pub struct End {
    /// Where GPUs find it, unless it is pageable.
    pub(crate) on_gpu: Pitched,
    /// Where the CPU finds it, if it can.
    pub(crate) on_cpu: Pitched,
    /// `None` for pageable memory.
    pub(crate) object: Option<Arc<MemoryObject>>,
}

impl End {
    /// Looks up a box that is not empty, and checks that it lies inside its allocation.
    #[inline]
    pub(crate) fn resolve(runtime: &Runtime, memory: Pitched, extent: Extent) -> Result<Self> {
        let (address, size) = (memory.address, memory.span(extent)?);
        let map = runtime.memory();
        match map.find(address).or_else(|| map.find_foreign(address)) {
            Some((object, offset)) if size <= object.size().saturating_sub(offset) => {
                Ok(Self::inside(object, offset, memory))
            }
            // The program's own memory goes on past the part that it registered.
            Some((object, offset))
                if object.kind() == Kind::Registered && object.address() + offset == address =>
            {
                Ok(Self::pageable(memory))
            }
            Some((object, _)) if object.kind() == Kind::Virtual => {
                let (span, offset) = map.find_span(address, size)?;
                Ok(Self::inside(span, offset, memory))
            }
            Some(_) => Err(MemoryError::OutOfBounds { address, size }.into()),
            None if address < LOWEST_MAPPED => {
                Err(MemoryError::InvalidRange { address, size }.into())
            }
            None if map.is_set_aside(address) => Err(MemoryError::Unknown(address).into()),
            None if map.was_freed(address) => {
                let end = Self::pageable(memory);
                end.probe(extent).map(|()| end)
            }
            None => Ok(Self::pageable(memory)),
        }
    }

    /// Like [`Self::resolve`], for memory that a kernel on `device` is to use.
    pub(crate) fn for_kernel(device: Device, memory: Pitched, extent: Extent) -> Result<Self> {
        let end = Self::resolve(device.runtime(), memory, extent)?;
        end.ready_for_kernel(device, extent).map(|()| end)
    }

    /// Lets kernels on `device` use it, or fails if they cannot.
    #[inline]
    pub(crate) fn ready_for_kernel(&self, device: Device, extent: Extent) -> Result<()> {
        match &self.object {
            None if device.properties().pageable_access => self.probe(extent),
            None => Err(MemoryError::Unknown(self.on_cpu.address).into()),
            Some(_) => self.grant(device),
        }
    }

    /// The same, for writing.
    #[inline]
    pub(crate) fn ready_for_fill(&self, device: Device, extent: Extent) -> Result<()> {
        self.ready_for_kernel(device, extent)?;
        self.open(device, Permission::ReadWrite)
    }

    /// `offset` bytes into `object`, with the pitches of `memory`.
    #[inline]
    pub fn inside(object: Arc<MemoryObject>, offset: usize, memory: Pitched) -> Self {
        Self {
            on_gpu: Pitched { address: object.gpu_address() + offset, ..memory },
            on_cpu: Pitched { address: object.address() + offset, ..memory },
            object: Some(object),
        }
    }

    /// Host memory that GPUs are not to be given.
    #[inline]
    pub fn pageable(memory: Pitched) -> Self {
        Self { on_gpu: memory, on_cpu: memory, object: None }
    }

    /// What asynchronous work must hold so that unregistering the range waits for it. Other kinds
    /// of memory are not freed before all work has finished.
    #[inline]
    pub(crate) fn held(&self) -> Option<Held> {
        let registered = self.object.as_ref().filter(|object| object.kind() == Kind::Registered);
        registered.map(|object| object.clone() as Held)
    }

    /// How a trace describes a copy to this end, or without a source a fill of it.
    #[inline]
    pub(crate) fn written(&self, from: Option<&Self>, extent: Extent) -> trace::Transfer {
        let place = |end: &Self| {
            end.owner().map_or(trace::Place::Host, |gpu| trace::Place::Gpu(gpu as u16))
        };
        trace::Transfer { to: place(self), from: from.map(place), bytes: extent.bytes() }
    }

    pub(crate) fn offset(&self, origin: [usize; 3]) -> Self {
        let (on_gpu, on_cpu) = (self.on_gpu.offset(origin), self.on_cpu.offset(origin));
        Self { on_gpu, on_cpu, object: self.object.clone() }
    }

    #[inline]
    pub(crate) fn place(&self) -> Option<Place> {
        self.object.as_ref().map(|object| object.place())
    }

    /// The GPU whose memory it is.
    #[inline]
    pub(crate) fn owner(&self) -> Option<usize> {
        match self.place()? {
            Place::Device(owner) => Some(owner),
            Place::Host(_) => None,
        }
    }

    #[inline]
    pub(crate) fn grant(&self, device: Device) -> Result<()> {
        let memory = device.runtime().memory();
        Ok(self.object.iter().try_for_each(|object| memory.grant_access(object, device.index()))?)
    }

    /// Fails if this is virtual memory that a copy or fill on `device` may not use so. Otherwise
    /// that device, if it can reach the memory, and the owner's copy engines are given access.
    #[inline]
    pub(crate) fn open(&self, device: Device, needed: Permission) -> Result<()> {
        let Some(object) = self.object.as_ref().filter(|it| it.kind() == Kind::Virtual) else {
            return Ok(());
        };
        let memory = device.runtime().memory();
        if device.gpu().peer_routes[object.device()].link().is_some() {
            memory.open_for(object, device.index(), needed)?;
        }
        Ok(memory.open_for(object, object.device(), needed)?)
    }

    /// Has the kernel read the first and last byte of a pageable box, where there is reason to
    /// doubt that it is host memory at all. A stale pointer then gives an error, not a crash.
    fn probe(&self, extent: Extent) -> Result<()> {
        let (first, mut bytes) = (self.on_cpu.address, [0u8; 2]);
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        let ends = [first, first + self.on_cpu.span(extent)? - 1];
        let remote = ends.map(|address| libc::iovec { iov_base: address as _, iov_len: 1 });
        // SAFETY: only `bytes` is written; the kernel checks the addresses that it reads.
        let read =
            unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, remote.as_ptr(), 2, 0) };
        let forbidden =
            read < 0 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT);
        if read == 2 || forbidden { Ok(()) } else { Err(MemoryError::Unknown(first).into()) }
    }
}

impl Transfer {
    /// Its target and its source, or `None` if it is empty. Fails unless each is a valid box inside
    /// one allocation, or host memory.
    #[inline]
    pub(crate) fn ends(&self, runtime: &Runtime) -> Result<Option<[End; 2]>> {
        let &Self { to, from, extent } = self;
        if extent.is_empty() {
            return Ok(None);
        }
        let ends = [End::resolve(runtime, to, extent)?, End::resolve(runtime, from, extent)?];
        // Programs seldom ask a GPU runtime to copy between two pieces of ordinary memory.
        if ends.iter().all(|end| end.object.is_none()) {
            ends.iter().try_for_each(|end| end.probe(extent))?;
        }
        Ok(Some(ends))
    }
}

impl Fill {
    /// Fails if a stream of `device` could not do this fill.
    pub fn check(&self, device: Device) -> Result<()> {
        self.end(device.runtime())?.map_or(Ok(()), |to| to.ready_for_fill(device, self.extent))
    }

    /// Its target, or `None` if it is empty.
    #[inline]
    pub(crate) fn end(&self, runtime: &Runtime) -> Result<Option<End>> {
        self.check_width()?;
        (!self.extent.is_empty()).then(|| End::resolve(runtime, self.to, self.extent)).transpose()
    }
}
