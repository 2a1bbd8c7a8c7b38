//! Moving memory to where it will be used.

use opencl_sys::*;
use rocdev_core::Kind;
use rocdev_core::Location;

use super::{Memory, svm};
use crate::c::{Address, In, Out, array};
use crate::command::{Command, Waits};
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::queue::Queue;
use crate::storage::Access;

/// Nothing moves to the host, where objects have no room: reading or mapping one copies it anyway.
pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let mut command =
        Command::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, wait_count, waits, event)?;
    let objects = objects.required()?;
    let objects = array(count, &objects)?.iter().map(|it| command.memory(*it));
    let objects: Vec<_> = objects.collect::<Result<_>>()?;
    check_migration(flags)?;
    let is_undefined = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0;
    if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 {
        for memory in &objects {
            let access = if is_undefined { Access::Overwrite } else { Access::Read };
            memory.claim(&mut command, access)?;
        }
    }
    command.enqueue_using(objects, |_| Ok(()))
}

fn check_migration(flags: cl_mem_migration_flags) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require(flags & !known == 0, Error::InvalidValue)
}

pub fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    count: cl_uint,
    addresses: In<Address>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_SVM_MIGRATE_MEM, wait_count, waits, event)?;
    check_migration(flags)?;
    let (gpu, mut ranges) = (command.queue.gpu(), Vec::new());
    for (index, &address) in array(count, &addresses.required()?)?.iter().enumerate() {
        let (object, offset) = gpu.runtime().memory().find(address).ok_or(Error::InvalidValue)?;
        // A size of zero, or none, means the whole allocation.
        let (offset, size) = sizes
            .at(index)
            .ok()
            .filter(|size| *size > 0)
            .map_or((0, object.size()), |size| (offset, size));
        require(size <= object.size().saturating_sub(offset), Error::InvalidValue)?;
        if object.kind() == Kind::Managed {
            ranges.push((object.address() + offset, size));
        }
    }
    let to_host = flags & CL_MIGRATE_MEM_OBJECT_HOST != 0;
    let target = if to_host { Location::Host } else { Location::Device(gpu.index()) };
    let used = ranges.iter().map(|&(address, _)| svm::find(address));
    command.enqueue_using(used.collect::<Vec<_>>(), move |lane| {
        Ok(ranges
            .iter()
            .try_for_each(|&(address, size)| lane.stream.prefetch_raw(address, size, target))?)
    })
}
