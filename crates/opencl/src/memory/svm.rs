//! Shared virtual memory: pinned if it is fine-grained, and else managed, so that it can migrate.

use std::collections::BTreeMap;
use std::sync::Arc;

use opencl_sys::*;
use parking_lot::RwLock;
use rocdev_core::{Placement, Transfer};

use super::flags::KERNEL_ACCESS;
use super::map;
use crate::c::{Address, In, Out, array, at_most_one};
use crate::command::{Command, Waits};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::queue::Queue;
use crate::storage::{Block, ON_HOST};
use crate::tracked::{Tracked, Used};

/// Every allocation starts a page.
const MAX_ALIGNMENT: cl_uint = 4096;

/// By first byte.
static ALLOCATIONS: RwLock<BTreeMap<Address, Arc<Shared>>> = RwLock::new(BTreeMap::new());

/// An allocation, which outlasts the commands that have been told of it.
pub type Shared = Tracked<Block>;

/// The allocation that holds `address`.
pub fn find(address: Address) -> Option<Arc<Shared>> {
    let allocations = ALLOCATIONS.read();
    let (start, nearest) = allocations.range(..=address).next_back()?;
    (address - start < nearest.size()).then(|| nearest.clone())
}

/// The bytes from `address` to the end of the allocation that it is in, if it is in one.
pub(super) fn bytes_from(address: Address) -> Option<usize> {
    find(address).map(|shared| shared.address() + shared.size() - address)
}

pub fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<Address> {
    let context = context.get()?;
    let placement = match flags & !KERNEL_ACCESS {
        0 => Placement::Managed,
        CL_MEM_SVM_FINE_GRAIN_BUFFER => ON_HOST,
        both if both == CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS
            && context.gpus().all(|gpu| gpu.properties().host_atomics) =>
        {
            ON_HOST
        }
        _ => return Err(Error::InvalidValue),
    };
    let is_alignable = alignment == 0 || alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT;
    require(is_alignable && at_most_one(flags, KERNEL_ACCESS), Error::InvalidValue)?;
    require((1..=context.max_allocation()).contains(&size), Error::InvalidBufferSize)?;
    let block = Block::new(context.home(), placement, size)?;
    let address = block.address();
    ALLOCATIONS.write().insert(address, Arc::new(Tracked::new(block)));
    Ok(address)
}

/// Ends the allocation at `address` for the program. Null names none.
fn take(address: Address) -> Result<Option<Arc<Shared>>> {
    let taken = ALLOCATIONS.write().remove(&address);
    require(taken.is_some() || address == 0, Error::InvalidValue).map(|()| taken)
}

pub fn clSVMFree(context: Handle<Context>, address: Address) -> Result<Address> {
    context.get()?;
    take(address).map(|_| 0)
}

pub fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: cl_uint,
    addresses: In<Address>,
    callback: Option<extern "C" fn(Address, cl_uint, *mut Address, Address)>,
    user_data: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_SVM_FREE, wait_count, waits, event)?;
    let (queue, mut addresses) = (command.queue.clone(), array(count, &addresses)?.to_vec());
    command.enqueue(move |lane| match callback {
        None => addresses.iter().try_for_each(|&it| take(it).map(|it| it.note_use(&lane.progress))),
        Some(callback) => Ok(lane.stream.run_on_host(move |_| {
            callback(queue.handle(), count, addresses.as_mut_ptr(), user_data);
        })?),
    })
}

pub fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: Address,
    from: Address,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_SVM_MEMCPY, wait_count, waits, event)?;
    require(to != 0 && from != 0, Error::InvalidValue)?;
    require(to.abs_diff(from) >= size, Error::MemCopyOverlap)?;
    command.blocking(blocking).copy(Transfer::linear(to, from, size), (find(to), find(from)))
}

pub fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    address: Address,
    pattern: In<u8>,
    pattern_size: usize,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_SVM_MEMFILL, wait_count, waits, event)?;
    require(address != 0, Error::InvalidValue)?;
    command.fill(address, size, pattern, pattern_size, find(address))
}

/// The host can always reach the memory, and waiting for the command makes its contents visible.
pub fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    access: cl_map_flags,
    address: Address,
    size: usize,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_SVM_MAP, wait_count, waits, event)?;
    map::check_access(access)?;
    let available = bytes_from(address).unwrap_or(usize::MAX);
    require(address != 0 && (1..=available).contains(&size), Error::InvalidValue)?;
    command.blocking(blocking).enqueue(|_| Ok(()))
}

pub fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    address: Address,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_SVM_UNMAP, wait_count, waits, event)?;
    require(address != 0, Error::InvalidValue)?;
    command.enqueue(|_| Ok(()))
}
