//! One block of memory, and what is known about it.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use hsa::{Agent, Grain};
use parking_lot::Mutex;

use crate::map::{Digest, Spanned};

/// Where a [`MemoryObject`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::CheckedBitPattern)]
#[non_exhaustive]
#[repr(u8)]
pub enum Kind {
    /// An allocation in a GPU's memory.
    Device,
    /// An allocation of host memory that GPUs can reach.
    Pinned,
    /// The program's own host memory, pinned on request.
    Registered,
    /// Memory that the CPU and all GPUs share, and that may migrate.
    Managed,
    /// A global variable of a loaded module.
    Variable,
    /// An allocation of another client of ROCr.
    Foreign,
    /// Physical memory that is mapped at reserved addresses.
    Virtual,
    /// Device memory of another process.
    Imported,
}

/// Whose memory an object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// It is in the memory of the GPU with this index.
    Device(usize),
    /// It is in host memory, on this CPU node.
    Host(Agent),
}

/// What keeps an object's memory there.
pub(crate) enum Backing {
    Allocation(#[expect(dead_code, reason = "held for what dropping it does")] hsa::Allocation),
    Part { segment: Arc<MemoryObject>, lender: Arc<dyn Any + Send + Sync> },
    Other(Box<dyn Any + Send + Sync>),
}

/// A block of memory that GPUs can use. Dropping it gives the memory back.
pub struct MemoryObject {
    pub(crate) id: AtomicU64,
    kind: Kind,
    device: usize,
    place: Place,
    address: usize,
    capacity: usize,
    /// Less than the capacity only if it has a lender.
    pub(crate) size: AtomicUsize,
    pub(crate) gpu_address: usize,
    pub(crate) grain: Grain,
    pub(crate) tag: u32,
    pub(crate) registration: u64,
    /// The other GPUs that device memory is mapped for.
    pub(crate) peers: Mutex<Vec<usize>>,
    /// Whether other processes may have mapped it.
    pub(crate) exported: AtomicBool,
    pub(crate) backing: Backing,
}

#[inline]
pub(crate) fn next_id() -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

impl MemoryObject {
    #[inline]
    pub(crate) fn new(
        kind: Kind,
        device: usize,
        place: Place,
        range: Range<usize>,
        backing: Backing,
    ) -> Self {
        Self {
            id: next_id().into(),
            kind,
            device,
            place,
            address: range.start,
            capacity: range.len(),
            size: range.len().into(),
            gpu_address: range.start,
            grain: Grain::Coarse,
            tag: 0,
            registration: 0,
            peers: Mutex::default(),
            exported: false.into(),
            backing,
        }
    }

    /// Describes memory of GPU `device` that was mapped by other means and stays so while `owner`
    /// lives. `range` is not empty.
    pub fn borrowed(
        kind: Kind,
        device: usize,
        range: Range<usize>,
        owner: impl Any + Send + Sync,
    ) -> Self {
        Self::new(kind, device, Place::Device(device), range, Backing::Other(Box::new(owner)))
    }

    /// Attaches a number for the front end's use, such as the flags that its caller passed.
    #[must_use]
    pub fn with_tag(mut self, tag: u32) -> Self {
        self.tag = tag;
        self
    }

    /// A number that no other object of this process has or will have; zero once it is freed.
    #[inline]
    pub fn id(&self) -> u64 {
        self.id.load(Ordering::Relaxed)
    }

    /// Where it came from.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The index of the GPU that it was made for.
    #[inline]
    pub fn device(&self) -> usize {
        self.device
    }

    /// Whose memory it is. Managed memory counts as the host's wherever its pages are.
    #[inline]
    pub fn place(&self) -> Place {
        self.place
    }

    /// Its first byte as the program knows it: for registered memory, the host's address.
    #[inline]
    pub fn address(&self) -> usize {
        self.address
    }

    /// Its first byte as GPUs address it. Differs from [`Self::address`] only if registered.
    #[inline]
    pub fn gpu_address(&self) -> usize {
        self.gpu_address
    }

    /// The size that was asked for, in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size.load(Ordering::Relaxed)
    }

    /// The bytes that it occupies. More than its size only if it has a [lender](Self::lender).
    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub(crate) fn backing<T: Any>(&self) -> Option<&T> {
        match &self.backing {
            Backing::Other(backing) => backing.downcast_ref(),
            _ => None,
        }
    }

    /// Its coherence when it was made.
    pub fn grain(&self) -> Grain {
        self.grain
    }

    /// The number given to [`Self::with_tag`], or zero.
    #[inline]
    pub fn tag(&self) -> u32 {
        self.tag
    }

    /// For registered memory, what [`Memory::registrations`](crate::Memory::registrations) became
    /// through it. Kernels launched at a lower count cannot know its address.
    pub fn registration(&self) -> u64 {
        self.registration
    }
}

impl Spanned for Arc<MemoryObject> {
    #[inline]
    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        let alias = (self.gpu_address != self.address).then_some(self.gpu_address);
        [self.address].into_iter().chain(alias).map(|start| start..start + self.capacity)
    }

    #[inline]
    fn digest(&self) -> Digest {
        MemoryObject::digest(self)
    }
}

impl fmt::Debug for MemoryObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of {} at {:#x}", self.size(), self.kind, self.address)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Device => "device memory",
            Self::Pinned => "pinned host memory",
            Self::Registered => "registered host memory",
            Self::Managed => "managed memory",
            Self::Variable => "a module's variable",
            Self::Foreign => "another library's memory",
            Self::Virtual => "virtual memory",
            Self::Imported => "another process's memory",
        })
    }
}
