//! What an address is, for the questions that libraries ask before every call.

use crate::map::Digest;
use crate::{Kind, Memory, MemoryObject, Place};

/// The word of a digest that changes with each loan.
pub(crate) const SIZE_WORD: usize = 2;

/// The facts about one byte of a [`MemoryObject`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Where the object came from.
    pub kind: Kind,
    /// The index of the GPU that it was made for.
    pub device: usize,
    /// The index of the GPU whose memory it is; `None` for host memory.
    pub owner: Option<usize>,
    /// Its [tag](MemoryObject::tag).
    pub tag: u32,
    /// The byte as the program knows it.
    pub address: usize,
    /// The byte as GPUs address it.
    pub gpu_address: usize,
}

/// The last word of a digest.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Traits {
    tag: u32,
    kind: u8,
    is_on_host: u8,
    /// Linux has fewer than 256 render nodes.
    device: u8,
    owner: u8,
}

impl Memory {
    /// What `address` is. This takes no lock, and writes to no memory.
    #[inline]
    pub fn summary(&self, address: usize) -> Option<Summary> {
        let digest @ [start, gpu_start, size, _] = self.reader.near(address)?;
        let offsets = [start, gpu_start].map(|start| address.wrapping_sub(start));
        offsets.into_iter().find(|offset| *offset < size).map(|offset| Summary::of(digest, offset))
    }
}

impl MemoryObject {
    #[inline]
    pub(crate) fn digest(&self) -> Digest {
        let (is_on_host, owner) = match self.place() {
            Place::Device(owner) => (0, owner as u8),
            Place::Host(_) => (1, 0),
        };
        let (tag, kind, device) = (self.tag(), self.kind() as u8, self.device() as u8);
        let traits = Traits { tag, kind, is_on_host, device, owner };
        [self.address(), self.gpu_address(), self.size(), bytemuck::cast(traits)]
    }
}

impl Summary {
    #[inline]
    fn of([start, gpu_start, _, traits]: Digest, offset: usize) -> Self {
        let Traits { tag, kind, is_on_host, device, owner } = bytemuck::cast(traits);
        Self {
            kind: bytemuck::checked::cast(kind),
            device: device.into(),
            owner: (is_on_host == 0).then_some(owner.into()),
            tag,
            address: start + offset,
            gpu_address: gpu_start + offset,
        }
    }
}
