//! Enqueuing kernels. A run of launches that need not wait for a user event allocates nothing.

use opencl_sys::*;
use quick_lock::MutexGuard;
use rocdev_core::{Arguments, IndexSpace};
use rocdev_core::{Grid, LaunchConfig, Stream};

use super::Kernel;
use crate::c::{Address, In, Out};
use crate::command::{Command, Host, Waits};
use crate::device::MAX_GROUP_SIZE;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};
use crate::queue::Queue;

struct Range {
    space: IndexSpace,
    items: [u32; 3],
    group: Option<[u32; 3]>,
}

impl Range {
    #[inline(always)]
    fn read(
        dimensions: cl_uint,
        offset: In<usize>,
        items: In<usize>,
        group: In<usize>,
    ) -> Result<Self> {
        require((1..=3).contains(&dimensions), Error::InvalidWorkDimension)?;
        let space = IndexSpace { dimensions: dimensions as u16, offset: [0; 3] };
        let (mut range, mut sides) = (Self { space, items: [1; 3], group: None }, [1; 3]);
        for (axis, side) in sides[..dimensions as usize].iter_mut().enumerate() {
            // Since OpenCL 2.1, no size is an empty range.
            let (first, count) = (offset.at(axis).unwrap_or(0), items.at(axis).unwrap_or(0));
            range.items[axis] = count.try_into().or(Err(Error::InvalidGlobalWorkSize))?;
            first.checked_add(count).ok_or(Error::InvalidGlobalOffset)?;
            range.space.offset[axis] = first as u64;
            *side = group.at(axis).unwrap_or(1).try_into().unwrap_or(u32::MAX);
        }
        Ok(Self { group: (!group.is_null()).then_some(sides), ..range })
    }
}

/// A large workgroup of at most `limit` work-items that divides the grid, widest along x.
fn choose_group(items: [u32; 3], mut limit: u32) -> [u32; 3] {
    items.map(|count| {
        let side =
            (1..=limit.min(count)).rev().find(|side| count.is_multiple_of(*side)).unwrap_or(1);
        limit /= side;
        side
    })
}

#[inline]
fn launch(
    stream: &Stream,
    code: &rocdev_core::Kernel,
    config: &LaunchConfig,
    space: IndexSpace,
    block: &[u8],
) -> Result {
    // SAFETY: the arguments have the sizes and kinds of the parameters, and memory objects outlive
    // the commands that use them. What the kernel does is the program's responsibility.
    Ok(unsafe { stream.launch_range_raw(code, config, space, Arguments::packed(block)) }?)
}

#[inline(always)]
fn enqueue(mut command: Command, kernel: &Ref<Kernel>, range: Range) -> Result {
    command.expect_context(&kernel.program.context)?;
    let code = kernel.code[command.queue.device].as_ref().ok_or(Error::InvalidProgramExecutable)?;
    let (metadata, Range { space, items, group }) = (code.metadata(), range);
    let mut arguments = kernel.arguments.lock();
    let shared_bytes = arguments.complete(code, &mut command)?;
    if items.contains(&0) {
        let objects = arguments.objects();
        drop(arguments);
        return command.enqueue_using(objects, |_| Ok(()));
    }
    let limit = metadata.max_workgroup_size.min(MAX_GROUP_SIZE);
    let group =
        group.or(metadata.required_workgroup_size).unwrap_or_else(|| choose_group(items, limit));
    let extent = code.device().properties().max_group_extent;
    require((0..3).all(|axis| group[axis] <= extent[axis]), Error::InvalidWorkItemSize)?;
    let config = LaunchConfig { grid: Grid::Items(items), group, shared_bytes };
    // What a kernel prints is written out by the thread that launched it.
    let command = if kernel.prints { command.involving(Host::Throughout) } else { command };
    if let Some(lane) = command.ready_lane() {
        return command.submit(lane, |lane| {
            let outcome = launch(&lane.stream, code, &config, space, &arguments.block);
            arguments.note_use(&lane.progress);
            outcome
        });
    }
    hold_back(command, code, config, space, arguments)
}

/// Leaves a launch to wait for its turn, with the arguments that it has now.
#[inline(never)]
fn hold_back(
    command: Command,
    code: &rocdev_core::Kernel,
    config: LaunchConfig,
    space: IndexSpace,
    arguments: MutexGuard<super::Arguments>,
) -> Result {
    config.check(code)?;
    let (code, block, objects) = (code.clone(), arguments.block.clone(), arguments.objects());
    drop(arguments);
    command.enqueue_using(objects, move |lane| launch(&lane.stream, &code, &config, space, &block))
}

#[inline(always)]
pub fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    items: In<usize>,
    group: In<usize>,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_NDRANGE_KERNEL, wait_count, waits, event)?;
    enqueue(command, &kernel.get()?, Range::read(dimensions, offset, items, group)?)
}

pub fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    let command = Command::new(queue, CL_COMMAND_TASK, wait_count, waits, event)?;
    let space = IndexSpace { dimensions: 1, offset: [0; 3] };
    enqueue(command, &kernel.get()?, Range { space, items: [1; 3], group: Some([1; 3]) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_group_divides_the_grid_and_keeps_to_the_limit() {
        assert_eq!(choose_group([1 << 20, 1, 1], 256), [256, 1, 1]);
        assert_eq!(choose_group([1000, 7, 1], 256), [250, 1, 1]);
        assert_eq!(choose_group([4, 6, 100], 256), [4, 6, 10]);
        assert_eq!(choose_group([257, 2, 1], 256), [1, 2, 1]);
    }
}
