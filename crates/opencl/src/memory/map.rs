//! Mapping memory objects for the host.
//!
//! One that lies on the host is mapped in place. Any other is copied out, to the program's own
//! memory if it stands for some and else to pinned memory, and back if it may have been written.

use opencl_sys::*;
use rocdev_core::{Pitched, Transfer};

use super::Memory;
use super::mappings::Mapping;
use super::part::Part;
use crate::c::{Address, Out};
use crate::command::{Command, Waits};
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::queue::Queue;
use crate::storage::{Access, Staging, staging};
use crate::tracked::Used;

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
    /// Copies `part` to `outside`, unless its contents are not wanted, and enters the mapping.
    pub(super) fn map(
        mut self,
        part: Part,
        access: cl_map_flags,
        outside: Pitched,
        staging: Option<Staging>,
    ) -> Result<Address> {
        let is_wanted = access != CL_MAP_WRITE_INVALIDATE_REGION;
        let from = if is_wanted { self.reach(&part, Access::Read)? } else { outside };
        let Part { memory, start: inside, extent } = part;
        self.copy_mapped(
            Transfer { to: outside, from, extent },
            (memory.clone(), staging.clone()),
        )?;
        memory.mappings.lock().insert(Mapping { inside, extent, outside, access, staging });
        Ok(outside.address)
    }

    fn copy_mapped(self, transfer: Transfer, objects: impl Used) -> Result {
        match transfer.to.address == transfer.from.address {
            true => self.enqueue_using(objects, |_| Ok(())),
            false => self.copy(transfer, objects),
        }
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
    let part = command.buffer(buffer)?.row(offset, size)?;
    let (buffer, access) = (&part.memory, part.memory.allow_mapping(access)?);
    let (pointer, staging) = match buffer.host_pointer.or(buffer.address_on_host()) {
        Some(host) => (host + offset, None),
        None => staging(&buffer.context, size).map(|it| (it.address(), Some(it)))?,
    };
    command.blocking(blocking).map(part, access, Pitched::linear(pointer), staging)
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pointer: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let mut command = Command::new(queue, CL_COMMAND_UNMAP_MEM_OBJECT, wait_count, waits, event)?;
    let memory = command.memory(memory)?;
    let mapping = memory.mappings.lock().remove(pointer);
    let Mapping { inside, extent, outside, access, staging } =
        mapping.ok_or(Error::InvalidValue)?;
    let part = Part { memory, start: inside, extent };
    let to =
        if access == CL_MAP_READ { outside } else { command.reach(&part, Access::Overwrite)? };
    command.copy_mapped(Transfer { to, from: outside, extent }, (part.memory, staging))
}
