//! The program's callbacks for the stages of a command.

use opencl_sys::*;

use super::{Event, Outcome};
use crate::c::Address;
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref};

pub(super) struct Callback {
    function: extern "C" fn(Address, cl_int, Address),
    user_data: Address,
    stage: cl_int,
}

impl Ref<Event> {
    /// For an event that has its outcome.
    pub(super) fn schedule(&self, callback: Callback) -> Result {
        let event = self.clone();
        let job = move || {
            if let Some(Outcome::Submitted { end, .. }) = event.outcome()
                && callback.stage != CL_SUBMITTED
            {
                // A fault shows in the status.
                let _ = end.sleep_until_reached();
            }
            event.call(&callback);
        };
        match &self.queue {
            Some(queue) => queue.callbacks.push(job)?,
            None => job(),
        }
        Ok(())
    }

    fn call(&self, callback: &Callback) {
        let status = Some(self.status()).filter(|status| *status < 0).unwrap_or(callback.stage);
        (callback.function)(self.handle(), status, callback.user_data);
    }
}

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
    event.schedule(callback)
}
