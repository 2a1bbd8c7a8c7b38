//! Events: the fate of a command, or a gate that the program opens.

pub mod callback;
pub mod profiling;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use opencl_sys::*;
use parking_lot::Mutex;

use crate::c::{Address, In, Out, array};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::gate::{Gate, Ready};
use crate::handle::{Handle, Ref, object};
use crate::info::answer;
use crate::queue::Queue;

pub struct Event {
    pub context: Ref<Context>,
    /// `None` for a user event.
    queue: Option<Ref<Queue>>,
    command: cl_command_type,
    queued: Duration,
    /// Unset while its command is held back, or until the program sets it.
    outcome: OnceLock<Outcome>,
    /// Where commands wait for as long as `outcome` is unset.
    pub resolved: Gate,
    /// Kept, since after a fault the device layer answers every question with that.
    seen_complete: AtomicBool,
    /// Those that were registered while `outcome` was unset.
    callbacks: Mutex<Vec<Callback>>,
    /// Kept, since ROCr recalibrates the clocks and would then answer differently.
    times_seen: OnceLock<[Duration; 4]>,
}
object!(Event, InvalidEvent);

pub enum Outcome {
    /// The device has the command, and will finish it whatever the program does.
    Submitted { timing: Option<Box<Timing>>, end: Arc<rocdev_core::Event> },
    /// Complete, or failed with this negative status.
    Final(cl_int),
}

pub struct Timing {
    pub submitted: Duration,
    pub start: rocdev_core::Event,
}

struct Callback {
    function: extern "C" fn(Address, cl_int, Address),
    user_data: Address,
    stage: cl_int,
}

impl Event {
    pub fn of_command(queue: &Ref<Queue>, command: cl_command_type) -> Result<Ref<Self>> {
        let runtime = queue.gpu().runtime();
        let queued = if queue.is_profiled() { runtime.time()? } else { Duration::ZERO };
        Self::create(queue.context.clone(), Some(queue.clone()), command, queued)
    }

    fn create(
        context: Ref<Context>,
        queue: Option<Ref<Queue>>,
        command: cl_command_type,
        queued: Duration,
    ) -> Result<Ref<Self>> {
        let (outcome, resolved, seen_complete, callbacks, times_seen) = Default::default();
        Ref::new(Self {
            context,
            queue,
            command,
            queued,
            outcome,
            resolved,
            seen_complete,
            callbacks,
            times_seen,
        })
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    fn status(&self) -> cl_int {
        match self.outcome() {
            None if self.queue.is_some() => CL_QUEUED,
            None => CL_SUBMITTED,
            Some(Outcome::Final(status)) => *status,
            Some(Outcome::Submitted { end, .. }) => match self.is_complete(|| end.is_reached()) {
                Ok(true) => CL_COMPLETE,
                Ok(false) => CL_SUBMITTED,
                Err(_) => CL_OUT_OF_RESOURCES,
            },
        }
    }

    /// Has `ask` find out, unless the command is known to be complete.
    fn is_complete(
        &self,
        ask: impl FnOnce() -> rocdev_core::Result<bool>,
    ) -> rocdev_core::Result<bool> {
        let is_complete = self.seen_complete.load(Ordering::Acquire) || ask()?;
        if is_complete {
            self.seen_complete.store(true, Ordering::Release);
        }
        Ok(is_complete)
    }

    /// Waits until its command has been submitted, or has failed.
    pub fn wait_for_outcome(&self) -> &Outcome {
        self.outcome.wait()
    }

    pub fn wait(&self) -> Result {
        match self.wait_for_outcome() {
            Outcome::Final(status) => require(*status == CL_COMPLETE, Error::FailedEventInWaitList),
            Outcome::Submitted { end, .. } => {
                let waited = self.is_complete(|| end.synchronize().map(|()| true));
                waited.map(drop).map_err(|cause| Error::FailedEventInWaitList.because(cause))
            }
        }
    }
}

impl Ref<Event> {
    /// Sets the outcome, unless it is set already. That is all it takes if nobody knows the event.
    pub fn settle(&self, outcome: Outcome) -> Result {
        self.outcome.set(outcome).or(Err(Error::InvalidOperation))
    }

    /// Settles an event that commands and callbacks may be waiting for. Callbacks of a command run
    /// on another thread.
    pub fn resolve(&self, outcome: Outcome, ready: &mut Ready) -> Result {
        self.settle(outcome)?;
        self.resolved.open(ready);
        let callbacks = std::mem::take(&mut *self.callbacks.lock());
        callbacks.into_iter().for_each(|callback| self.schedule(callback));
        Ok(())
    }

    /// For an event that has its outcome.
    fn schedule(&self, callback: Callback) {
        let Some(queue) = &self.queue else { return self.call(&callback) };
        let (event, callbacks, stage) = (self.clone(), queue.callbacks.clone(), callback.stage);
        // A fault shows in the status.
        let call = move |_| callbacks.push(move || event.call(&callback));
        match self.outcome() {
            Some(Outcome::Submitted { end, .. }) if stage != CL_SUBMITTED => end.when_reached(call),
            _ => call(Ok(())),
        }
    }

    fn call(&self, callback: &Callback) {
        let status = Some(self.status()).filter(|status| *status < 0).unwrap_or(callback.stage);
        (callback.function)(self.handle(), status, callback.user_data);
    }
}

/// A list of events that is not empty, all of one context.
pub fn list(count: cl_uint, handles: In<Handle<Event>>) -> Result<Vec<Ref<Event>>> {
    let events: Vec<_> =
        array(count, &handles.required()?)?.iter().map(|it| it.get()).collect::<Result<_>>()?;
    require(events.iter().all(|it| it.context == events[0].context), Error::InvalidContext)?;
    Ok(events)
}

pub fn clWaitForEvents(count: cl_uint, events: In<Handle<Event>>) -> Result {
    // Every one is waited for, even after one has failed.
    let waits: Vec<_> = list(count, events)?.iter().map(|event| event.wait()).collect();
    waits.into_iter().collect()
}

pub fn clCreateUserEvent(context: Handle<Context>) -> Result<Address> {
    Ok(Event::create(context.get()?, None, CL_COMMAND_USER, Duration::ZERO)?.give())
}

pub fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> Result {
    let event = event.get()?;
    require(event.queue.is_none(), Error::InvalidEvent)?;
    require(status <= CL_COMPLETE, Error::InvalidValue)?;
    Ready::run_after(|ready| event.resolve(Outcome::Final(status), ready))
}

pub fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let event = event.get()?;
    answer! { name;
        CL_EVENT_COMMAND_QUEUE => event.queue.as_ref().map_or(0, Ref::handle),
        CL_EVENT_CONTEXT => event.context.handle(),
        CL_EVENT_COMMAND_TYPE => event.command,
        CL_EVENT_COMMAND_EXECUTION_STATUS => event.status(),
        CL_EVENT_REFERENCE_COUNT => event.retained(),
    }
    .give(room, value, size)
}
