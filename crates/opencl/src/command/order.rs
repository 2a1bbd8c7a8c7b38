//! Markers and barriers: commands that do nothing but take a place.

use opencl_sys::*;

use super::{Command, Waits};
use crate::c::{Address, Out};
use crate::error::Result;
use crate::event;
use crate::handle::Handle;
use crate::queue::Queue;

pub fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    Command::new(queue, CL_COMMAND_MARKER, wait_count, waits, event)?.enqueue(|_| Ok(()))
}

pub fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    waits: Waits,
    event: Out<Address>,
) -> Result {
    Command::new(queue, CL_COMMAND_BARRIER, wait_count, waits, event)?.enqueue(|_| Ok(()))
}

pub fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Address>) -> Result {
    queue.get()?;
    clEnqueueMarkerWithWaitList(queue, 0, Waits::absent(), event.required()?)
}

pub fn clEnqueueBarrier(queue: Handle<Queue>) -> Result {
    Command::barrier(queue.get()?, Vec::new()).enqueue(|_| Ok(()))
}

pub fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, events: Waits) -> Result {
    let command = Command::barrier(queue.get()?, event::list(count, events)?);
    command.expect_context(&command.waits[0].context)?;
    command.enqueue(|_| Ok(()))
}
