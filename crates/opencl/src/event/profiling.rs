//! The time stamps of a command.

use std::time::Duration;

use opencl_sys::*;

use super::{Event, Outcome};
use crate::c::Out;
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::info::answer;

impl Event {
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
