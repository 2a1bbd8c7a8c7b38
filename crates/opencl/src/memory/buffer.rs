//! Making buffers and sub-buffers.

use opencl_sys::*;
use rocdev_core::{Extent, Pitched};

use super::flags::check_creation;
use super::storage::{Contents, Storage};
use super::{Memory, svm};
use crate::c::{Address, In};
use crate::context::Context;
use crate::device::BUFFER_ALIGNMENT;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::storage::{Block, ON_HOST};

pub fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
) -> Result<Address> {
    clCreateBufferWithProperties(context, In::absent(), flags, size, host)
}

pub fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
) -> Result<Address> {
    let context = context.get()?;
    let properties = check_creation(properties, flags, host)?;
    require((1..=context.max_allocation()).contains(&size), Error::InvalidBufferSize)?;
    let host_pointer = (flags & CL_MEM_USE_HOST_PTR != 0).then_some(host);
    let (to, from, extent) = (Pitched::linear(0), Pitched::linear(host), Extent::linear(size));
    let contents = (host != 0).then_some(Contents { to, from, extent });

    // Shared virtual memory is used in place. Of other host memory, the device keeps a copy.
    let storage = match host_pointer.and_then(svm::bytes_from) {
        Some(available) if available < size => return Err(Error::InvalidBufferSize),
        Some(_) => Storage::Shared(host),
        None if flags & CL_MEM_ALLOC_HOST_PTR != 0 => {
            Storage::in_block(&context, Block::new(context.home(), ON_HOST, size)?, contents)?
        }
        None => Storage::on_devices(&context, size, contents)?,
    };
    let mut buffer = Memory::new(context, flags, size, host, Some(storage), None);
    buffer.properties = properties;
    Ok(Ref::new(buffer)?.give())
}

pub fn clCreateSubBuffer(
    parent: Handle<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
) -> Result<Address> {
    let parent = parent.get()?;
    require(parent.parent().is_none() && parent.image.is_none(), Error::InvalidMemObject)?;
    let flags = parent.flags_of_view(flags)?;
    require(kind == CL_BUFFER_CREATE_TYPE_REGION, Error::InvalidValue)?;
    let cl_buffer_region { origin, size } = region.get()?;
    require(size > 0, Error::InvalidBufferSize)?;
    parent.check_range(origin, size)?;
    require(origin.is_multiple_of(BUFFER_ALIGNMENT), Error::MisalignedSubBufferOffset)?;
    Ok(Ref::new(parent.view(flags, origin, size))?.give())
}

impl Ref<Memory> {
    /// An object for part of this buffer.
    pub(super) fn view(&self, flags: cl_mem_flags, origin: usize, size: usize) -> Memory {
        let mut view = Memory::new(self.context.clone(), flags, size, 0, None, Some(self.clone()));
        view.origin = self.origin + origin;
        view.host_pointer = self.host_pointer.map(|host| host + origin);
        view
    }
}
