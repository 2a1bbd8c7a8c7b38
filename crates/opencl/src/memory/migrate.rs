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
use crate::tracked::Used;

/// Memory objects stay where they are, since every device can use them there.
pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, wait_count, waits, event)?;
    array(count, &objects.required()?)?.iter().try_for_each(|it| command.memory(*it).map(drop))?;
    check_migration(flags)?;
    command.enqueue(|_| Ok(()))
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
    let used = ranges.iter().map(|&(address, _)| Box::new(svm::find(address)) as Box<dyn Used>);
    command.enqueue_using(used.collect::<Vec<_>>(), move |stream| {
        Ok(ranges
            .iter()
            .try_for_each(|&(address, size)| stream.prefetch_raw(address, size, target))?)
    })
}
