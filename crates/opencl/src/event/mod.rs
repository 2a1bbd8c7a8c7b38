//! Events: the fate of a command, or a gate that the program opens.

use std::sync::OnceLock;
use std::time::Duration;

use opencl_sys::*;
use parking_lot::Mutex;

use crate::c::{Address, In, Out, array};
use crate::context::Context;
use crate::error::{Error, Result, require};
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
    /// Those that were registered while `outcome` was unset.
    callbacks: Mutex<Vec<Callback>>,
    /// Kept, since ROCr recalibrates the clocks and would then answer differently.
    times_seen: OnceLock<[Duration; 4]>,
}
object!(Event, InvalidEvent);

pub enum Outcome {
    /// The device has the command, and will finish it whatever the program does.
    Submitted { timing: Option<Box<Timing>>, end: rocdev::Event },
    /// Complete, or failed with this negative status.
    Final(cl_int),
}

pub struct Timing {
    pub submitted: Duration,
    pub start: rocdev::Event,
}

struct Callback {
    function: extern "C" fn(Address, cl_int, Address),
    user_data: Address,
    stage: cl_int,
}

impl Event {
    pub fn of_command(queue: &Ref<Queue>, command: cl_command_type) -> Result<Ref<Self>> {
        let runtime = queue.stream.device().runtime();
        let queued = if queue.is_profiled() { runtime.time()? } else { Duration::ZERO };
        Self::create(queue.context.clone(), Some(queue.clone()), command, queued)
    }

    fn create(
        context: Ref<Context>,
        queue: Option<Ref<Queue>>,
        command: cl_command_type,
        queued: Duration,
    ) -> Result<Ref<Self>> {
        let (outcome, callbacks, times_seen) = Default::default();
        Ref::new(Self { context, queue, command, queued, outcome, callbacks, times_seen })
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.get()
    }

    fn status(&self) -> cl_int {
        match self.outcome() {
            None if self.queue.is_some() => CL_QUEUED,
            None => CL_SUBMITTED,
            Some(Outcome::Final(status)) => *status,
            Some(Outcome::Submitted { end, .. }) => match end.is_reached() {
                Ok(true) => CL_COMPLETE,
                Ok(false) => CL_SUBMITTED,
                Err(_) => CL_OUT_OF_RESOURCES,
            },
        }
    }

    /// Waits until its command has been submitted, or has failed.
    pub fn wait_for_outcome(&self) -> &Outcome {
        self.outcome.wait()
    }

    pub fn wait(&self) -> Result {
        match self.wait_for_outcome() {
            Outcome::Final(status) => require(*status == CL_COMPLETE, Error::FailedEventInWaitList),
            Outcome::Submitted { end, .. } => {
                end.synchronize().map_err(|cause| Error::FailedEventInWaitList.because(cause))
            }
        }
    }

    /// When the command was queued, submitted, started and ended.
    fn times(&self) -> Result<[Duration; 4]> {
        let Some(Outcome::Submitted { timing: Some(timing), end }) = self.outcome() else {
            return Err(Error::ProfilingInfoNotAvailable);
        };
        let mut times = [self.queued, timing.submitted, Duration::ZERO, end.time()?];
        times[2] = timing.start.time()?;
        // The GPU's stamps are converted to the host's clock only approximately.
        (1..4).for_each(|index| times[index] = times[index].max(times[index - 1]));
        Ok(times)
    }
}

impl Ref<Event> {
    /// Sets the outcome, unless it is set already. Callbacks of a command run on another thread.
    pub fn settle(&self, outcome: Outcome) -> Result {
        self.outcome.set(outcome).or(Err(Error::InvalidOperation))?;
        let callbacks = std::mem::take(&mut *self.callbacks.lock());
        callbacks.into_iter().try_for_each(|callback| self.schedule(callback))
    }

    fn schedule(&self, callback: Callback) -> Result {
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
    event.settle(Outcome::Final(status))?;
    event.context.backlog.release();
    Ok(())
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

pub fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let event = event.get()?;
    let times = match event.times_seen.get() {
        Some(times) => times,
        None => event.times().map(|times| event.times_seen.get_or_init(|| times))?,
    };
    let [queued, submitted, start, end] = times.map(|time| time.as_nanos() as u64);
    answer! { name;
        CL_PROFILING_COMMAND_QUEUED => queued,
        CL_PROFILING_COMMAND_SUBMIT => submitted,
        CL_PROFILING_COMMAND_START => start,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => end,
    }
    .give(room, value, size)
}
