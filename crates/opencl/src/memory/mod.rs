//! Memory objects.
//!
//! A buffer is one allocation for all devices of its context, so nothing has to be kept coherent:
//! it lies on the first device if the others can reach that, and otherwise on the host.

pub mod buffer;
pub mod fill;
mod flags;
pub mod image;
pub mod map;
mod mappings;
pub mod migrate;
mod rectangle;
mod staging;
mod storage;
pub mod svm;
mod texels;
pub mod transfer;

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
use crate::tracked::{Tracked, Used};

pub struct Memory {
    pub context: Ref<Context>,
    pub flags: cl_mem_flags,
    /// Where the devices find it.
    pub address: Address,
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
        address: Address,
        size: usize,
        host: Address,
        storage: Option<Storage>,
        parent: Option<Ref<Self>>,
    ) -> Self {
        Self {
            context,
            flags,
            address,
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

    /// Whether the host can use `address` too.
    fn is_on_host(&self) -> bool {
        match self.parent() {
            Some(parent) => parent.is_on_host(),
            None => self.remains.storage.as_ref().is_none_or(Storage::is_on_host),
        }
    }

    /// The address of `size` bytes at `offset`, which must be some and lie inside.
    fn range(&self, offset: usize, size: usize) -> Result<Address> {
        let fits = size > 0 && offset.checked_add(size).is_some_and(|end| end <= self.size);
        require(fits, Error::InvalidValue).map(|()| self.address + offset)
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
        CL_MEM_OFFSET => memory.parent().map_or(0, |parent| memory.address - parent.address),
        CL_MEM_USES_SVM_POINTER => memory.host_pointer == Some(memory.address),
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
