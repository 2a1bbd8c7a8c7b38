//! Memory objects.

pub mod buffer;
pub mod fill;
mod flags;
pub mod image;
pub mod map;
mod mappings;
pub mod migrate;
mod part;
mod rectangle;
mod storage;
pub mod svm;
mod texels;
pub mod transfer;

use std::ops::Range;

use mappings::Mappings;
use opencl_sys::*;
use parking_lot::Mutex;
use storage::Storage;
use texels::Image;

use crate::c::{Address, Out, Properties};
use crate::command::Command;
use crate::context::Context;
use crate::destructors::{Callback, Destructors};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};
use crate::info::answer;
use crate::progress::Progress;
use crate::storage::{Access, Claim};
use crate::tracked::{Tracked, Used};

pub struct Memory {
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// Where it starts in its storage, which may be that of a buffer that it is part of.
    origin: usize,
    size: usize,
    /// The program's memory that it stands for, under `CL_MEM_USE_HOST_PTR`.
    host_pointer: Option<Address>,
    image: Option<Box<Image>>,
    properties: Properties,
    mappings: Mutex<Mappings>,
    remains: Tracked<Remains>,
}
object!(Memory, InvalidMemObject);

/// What has to outlast the commands that use a memory object, in the order in which it goes.
struct Remains {
    storage: Option<Storage>,
    destructors: Destructors,
    /// The buffer that it is part of.
    parent: Option<Ref<Memory>>,
}

impl Used for Ref<Memory> {
    fn note_use(&self, queue: &Progress) {
        self.remains.note_use(queue);
    }
}

impl Memory {
    /// `host` is the pointer that it was created with.
    fn new(
        context: Ref<Context>,
        flags: cl_mem_flags,
        size: usize,
        host: Address,
        storage: Option<Storage>,
        parent: Option<Ref<Self>>,
    ) -> Self {
        Self {
            context,
            flags,
            origin: 0,
            size,
            host_pointer: (flags & CL_MEM_USE_HOST_PTR != 0).then_some(host),
            image: None,
            properties: Properties::default(),
            mappings: Mutex::default(),
            remains: Tracked::new(Remains { storage, destructors: Destructors::default(), parent }),
        }
    }

    fn parent(&self) -> Option<&Ref<Self>> {
        self.remains.parent.as_ref()
    }

    pub fn as_image(&self) -> Result<&Image> {
        self.image.as_deref().ok_or(Error::InvalidMemObject)
    }

    fn storage(&self) -> &Storage {
        match (&self.remains.storage, self.parent()) {
            (Some(storage), _) => storage,
            (None, parent) => parent.expect("an object has storage or a parent").storage(),
        }
    }

    /// Where every device finds it, unless it moves between them.
    pub fn fixed_address(&self) -> Option<Address> {
        match self.storage() {
            Storage::Block(block) => Some(block.address() + self.origin),
            Storage::Shared(address) => Some(address + self.origin),
            Storage::Replicas(_) => None,
        }
    }

    /// Where the host finds it, if it can.
    fn address_on_host(&self) -> Option<Address> {
        let is_in_vram = matches!(self.storage(), Storage::Block(block) if !block.is_on_host());
        self.fixed_address().filter(|_| !is_in_vram)
    }

    /// Has all of it ready for `command`. Returns where it will start.
    pub fn claim(&self, command: &mut Command, access: Access) -> Result<Address> {
        let stored = self.image.as_ref().map_or(self.size, |image| image.stored_bytes);
        self.claim_range(command, 0..stored, access)
    }

    /// Has these bytes, which must be some, ready for `command`. Returns where they will start.
    fn claim_range(
        &self,
        command: &mut Command,
        range: Range<usize>,
        access: Access,
    ) -> Result<Address> {
        let range = self.origin + range.start..self.origin + range.end;
        let replicas = match self.storage() {
            Storage::Block(block) => return Ok(block.address() + range.start),
            Storage::Shared(address) => return Ok(address + range.start),
            Storage::Replicas(replicas) => replicas.clone(),
        };
        // A copy between contexts may name an object that the queue's device has no share in.
        let device = self.context.gpus().position(|gpu| gpu == command.queue.gpu()).unwrap_or(0);
        let address = replicas.address(device)? + range.start;
        command.claim(Claim { replicas, device, range, access });
        Ok(address)
    }

    /// Fails unless there are `size` bytes at `offset`, and that is some.
    fn check_range(&self, offset: usize, size: usize) -> Result {
        let fits = size > 0 && offset.checked_add(size).is_some_and(|end| end <= self.size);
        require(fits, Error::InvalidValue)
    }
}

impl Command {
    /// A memory object of the queue's context.
    fn memory(&self, handle: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = handle.get()?;
        self.expect_context(&memory.context).map(|()| memory)
    }

    fn buffer(&self, handle: Handle<Memory>) -> Result<Ref<Memory>> {
        let memory = self.memory(handle)?;
        require(memory.image.is_none(), Error::InvalidMemObject).map(|()| memory)
    }
}

pub fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let memory = memory.get()?;
    answer! { name;
        CL_MEM_TYPE => memory.as_image().map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind),
        CL_MEM_FLAGS => memory.flags,
        CL_MEM_SIZE => memory.size,
        CL_MEM_HOST_PTR => memory.host_pointer.unwrap_or(0),
        CL_MEM_MAP_COUNT => memory.mappings.lock().len() as u32,
        CL_MEM_REFERENCE_COUNT => memory.retained(),
        CL_MEM_CONTEXT => memory.context.handle(),
        CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent().map_or(0, Ref::handle),
        CL_MEM_OFFSET => memory.parent().map_or(0, |parent| memory.origin - parent.origin),
        CL_MEM_USES_SVM_POINTER => matches!(memory.storage(), Storage::Shared(_)),
        CL_MEM_PROPERTIES => &memory.properties,
    }
    .give(room, value, size)
}

pub fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Callback,
    user_data: Address,
) -> Result {
    memory.get()?.remains.destructors.add(memory.0, callback, user_data)
}
