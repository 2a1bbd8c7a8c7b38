//! The program's callbacks for the stages of a command.

use opencl_sys::*;

use super::{Callback, Event};
use crate::c::Address;
use crate::error::{Error, Result, require};
use crate::handle::Handle;

pub fn clSetEventCallback(
    event: Handle<Event>,
    stage: cl_int,
    function: Option<extern "C" fn(Address, cl_int, Address)>,
    user_data: Address,
) -> Result {
    let event = event.get()?;
    require(matches!(stage, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), Error::InvalidValue)?;
    let callback = Callback { function: function.ok_or(Error::InvalidValue)?, user_data, stage };
    if event.status() <= stage {
        event.call(&callback);
        return Ok(());
    }
    let mut waiting = event.callbacks.lock();
    if event.outcome().is_none() {
        waiting.push(callback);
        return Ok(());
    }
    drop(waiting);
    event.schedule(callback);
    Ok(())
}
