//! Making buffers and sub-buffers.

use opencl_sys::*;
use rocdev_core::Transfer;

use super::flags::check_creation;
use super::storage::{self, ON_HOST, Storage};
use super::{Memory, svm, transfer};
use crate::c::{Address, In};
use crate::context::Context;
use crate::device::BUFFER_ALIGNMENT;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};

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
    let wants_host = flags & CL_MEM_ALLOC_HOST_PTR != 0;
    let placement = if wants_host { ON_HOST } else { storage::nearest(&context) };

    // Shared virtual memory is used in place. Of other host memory, the device keeps a copy.
    let storage = match host_pointer.and_then(svm::bytes_from) {
        Some(available) => require(size <= available, Error::InvalidBufferSize).map(|()| None)?,
        None => Some(Storage::new(&context, placement, size)?),
    };
    let address = storage.as_ref().map_or(host, Storage::address);
    if host != 0 && host != address {
        transfer::initialise(&context, &Transfer::linear(address, host, size))?;
    }
    let mut buffer = Memory::new(context, flags, address, size, host, storage, None);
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
    parent.range(origin, size)?;
    require(origin.is_multiple_of(BUFFER_ALIGNMENT), Error::MisalignedSubBufferOffset)?;
    Ok(Ref::new(parent.view(flags, origin, size))?.give())
}

impl Ref<Memory> {
    /// An object for part of this buffer.
    pub(super) fn view(&self, flags: cl_mem_flags, origin: usize, size: usize) -> Memory {
        let mut view = Memory::new(
            self.context.clone(),
            flags,
            self.address + origin,
            size,
            0,
            None,
            Some(self.clone()),
        );
        view.host_pointer = self.host_pointer.map(|host| host + origin);
        view
    }
}
