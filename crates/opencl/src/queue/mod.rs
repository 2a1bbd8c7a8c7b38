//! Command queues.
//!
//! A command normally goes straight to a stream, which is one of its queue's [`Lanes`]. One that
//! depends on a user event is held back on the host, in the queue's [`Backlog`]: a GPU that waited
//! for the program would hold up every stream that shares its hardware queue. So is one that the
//! host takes part in, until another thread has done that part. In an out-of-order queue, other
//! commands may pass those that are held.

mod attendant;
mod backlog;
mod lanes;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use backlog::Backlog;
pub use backlog::Order;
pub use lanes::Lane;
use lanes::Lanes;
use opencl_sys::*;
use rocdev_core::Sequence;

use crate::c::{Address, In, Out, Properties};
use crate::context::Context;
use crate::device::{Device, QUEUE_PROPERTIES};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};
use crate::info::answer;

pub struct Queue {
    pub context: Ref<Context>,
    /// The place of its device in the context.
    pub device: usize,
    pub lanes: Lanes,
    /// Runs the callbacks of its events.
    pub callbacks: Arc<Sequence>,
    pub backlog: Backlog,
    flags: AtomicU64,
    properties: Properties,
}
object!(Queue, InvalidCommandQueue);

impl Queue {
    pub fn gpu(&self) -> rocdev_core::Device {
        self.context.devices[self.device].gpu
    }

    /// The place of the lane for a command that is about to be submitted.
    #[inline]
    pub fn choose_lane(&self) -> usize {
        if self.is_in_order() { 0 } else { self.lanes.choose() }
    }

    pub fn is_profiled(&self) -> bool {
        self.flags.load(Relaxed) & CL_QUEUE_PROFILING_ENABLE != 0
    }

    pub fn is_in_order(&self) -> bool {
        is_in_order(self.flags.load(Relaxed))
    }
}

fn is_in_order(flags: cl_command_queue_properties) -> bool {
    flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

fn create(
    context: Ref<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    properties: Properties,
) -> Result<Address> {
    let device = context.index_of(device)?;
    require(flags & !QUEUE_PROPERTIES == 0, Error::InvalidValue)?;
    let lanes = Lanes::new(context.devices[device].gpu, is_in_order(flags))?;
    let (callbacks, backlog) = Default::default();
    let queue =
        Queue { context, device, lanes, callbacks, backlog, flags: flags.into(), properties };
    Ok(Ref::new(queue)?.give())
}

pub fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
) -> Result<Address> {
    create(context.get()?, device, flags, Properties::default())
}

pub fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    list: In<u64>,
) -> Result<Address> {
    let (context, known) = (context.get()?, [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from));
    let properties = Properties::read(list, &known, Error::InvalidValue)?;
    let flags = properties.get(CL_QUEUE_PROPERTIES).unwrap_or(0);
    // A valid request, for a feature that is absent.
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    require(flags & on_device != on_device, Error::InvalidQueueProperties)?;
    require(properties.get(CL_QUEUE_SIZE).is_none(), Error::InvalidValue)?;
    create(context, device, flags, properties)
}

pub fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let queue = queue.get()?;
    // Only a device-side queue has a size.
    require(name != CL_QUEUE_SIZE, Error::InvalidCommandQueue)?;
    answer! { name;
        CL_QUEUE_CONTEXT => queue.context.handle(),
        CL_QUEUE_DEVICE => queue.context.devices[queue.device].handle(),
        CL_QUEUE_REFERENCE_COUNT => queue.retained(),
        CL_QUEUE_PROPERTIES => queue.flags.load(Relaxed),
        CL_QUEUE_PROPERTIES_ARRAY => &queue.properties,
        CL_QUEUE_DEVICE_DEFAULT => 0usize,
    }
    .give(room, value, size)
}

/// OpenCL 1.0's call. A queue that was made in order gains no lanes by it.
pub fn clSetCommandQueueProperty(
    handle: Handle<Queue>,
    changed: cl_command_queue_properties,
    enable: cl_bool,
    before: Out<cl_command_queue_properties>,
) -> Result {
    let queue = handle.get()?;
    require(changed & !QUEUE_PROPERTIES == 0, Error::InvalidValue)?;
    let old = queue.flags.load(Relaxed);
    let new = if enable == CL_FALSE { old & !changed } else { old | changed };
    if is_in_order(old) != is_in_order(new) {
        clFinish(handle)?;
    }
    queue.flags.store(new, Relaxed);
    before.set_if_wanted(old);
    Ok(())
}

/// Whatever can be submitted has been.
pub fn clFlush(queue: Handle<Queue>) -> Result {
    queue.get().map(drop)
}

pub fn clFinish(queue: Handle<Queue>) -> Result {
    let queue = queue.get()?;
    queue.backlog.wait();
    Ok(queue.lanes.synchronize()?)
}
