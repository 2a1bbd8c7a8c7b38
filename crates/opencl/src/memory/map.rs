//! Mapping memory objects for the host.
//!
//! One that lies on the host is mapped in place. Any other is copied out, to the program's own
//! memory if it stands for some and else to pinned memory, and back if it may have been written.

use opencl_sys::*;
use rocdev_core::Stream;
use rocdev_core::Transfer;

use super::mappings::Mapping;
use super::staging::{Staging, staging};
use super::{Memory, transfer};
use crate::c::{Address, Out};
use crate::command::{Command, Waits};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::queue::Queue;

fn copy_unless_in_place(stream: &Stream, copy: &Transfer) -> Result {
    if copy.to.address == copy.from.address { Ok(()) } else { transfer::copy(stream, copy) }
}

pub(super) fn check_access(access: cl_map_flags) -> Result {
    let is_valid = access & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    require(is_valid || access == CL_MAP_WRITE_INVALIDATE_REGION, Error::InvalidValue)
}

impl Memory {
    /// The ways in which a mapping may be used. One that names none may be used in both.
    pub(super) fn allow_mapping(&self, access: cl_map_flags) -> Result<cl_map_flags> {
        check_access(access)?;
        self.allow_host(access)?;
        Ok(if access == 0 { CL_MAP_READ | CL_MAP_WRITE } else { access })
    }
}

impl Command {
    /// Enqueues `read`, unless the contents are not wanted, and enters the mapping.
    pub(super) fn map(
        self,
        memory: &Ref<Memory>,
        access: cl_map_flags,
        read: Transfer,
        staging: Option<Staging>,
    ) -> Result<Address> {
        self.moving(&read).enqueue_using((memory.clone(), staging.clone()), move |stream| {
            match access {
                CL_MAP_WRITE_INVALIDATE_REGION => Ok(()),
                _ => copy_unless_in_place(stream, &read),
            }
        })?;
        memory.mappings.lock().insert(Mapping { read, access, staging });
        Ok(read.to.address)
    }
}

pub fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    access: cl_map_flags,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result<Address> {
    let command = Command::new(queue, CL_COMMAND_MAP_BUFFER, wait_count, waits, event)?;
    let buffer = command.buffer(buffer)?;
    let (address, access) = (buffer.range(offset, size)?, buffer.allow_mapping(access)?);
    let (pointer, staging) = match buffer.host_pointer {
        Some(host) => (host + offset, None),
        None if buffer.is_on_host() => (address, None),
        None => staging(&buffer.context, size).map(|it| (it.address(), Some(it)))?,
    };
    command.blocking(blocking).map(
        &buffer,
        access,
        Transfer::linear(pointer, address, size),
        staging,
    )
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pointer: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_UNMAP_MEM_OBJECT, wait_count, waits, event)?;
    let memory = command.memory(memory)?;
    let mapping = memory.mappings.lock().remove(pointer);
    let Mapping { read, access, staging } = mapping.ok_or(Error::InvalidValue)?;
    let back = Transfer { to: read.from, from: read.to, ..read };
    command.moving(&back).enqueue_using((memory, staging), move |stream| match access {
        CL_MAP_READ => Ok(()),
        _ => copy_unless_in_place(stream, &back),
    })
}
