//! Events.

use std::ffi::c_uint;
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Operation, Task};
use rocdev_core::{Device, EventOptions, Stream};

use crate::c::{Out, Plain};
use crate::error::{Error, Recode, Result, require, require_or};
use crate::handle::{Ref, Table, Tag};
use crate::task::noted;
use crate::{capture_mode, device, stream};

pub static EVENTS: Table<ihipEvent_t, Event> = Table::new(Tag::Event);

/// How far a record makes writes visible. The widest scope is always used, which satisfies each.
const RELEASE_FLAGS: c_uint =
    hipEventReleaseToDevice | hipEventReleaseToSystem | hipEventDisableSystemFence;
const FLAGS: c_uint =
    hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess | RELEASE_FLAGS;

/// An event, and the device whose streams may record it.
pub struct Event {
    pub point: Arc<rocdev_core::Event>,
    pub device: Device,
    /// Whether other processes may be given it.
    pub interprocess: bool,
}

pub type EventRef = Ref<ihipEvent_t, Event>;

#[inline]
pub fn resolve(event: hipEvent_t) -> Result<EventRef> {
    EVENTS.get(event).ok_or(Error::InvalidHandle)
}

impl Event {
    #[inline]
    pub fn record(&self, stream: &Stream) -> Result {
        require_or(stream.device() == self.device, Error::InvalidHandle)?;
        Ok(stream.record(&self.point)?)
    }
}

pub fn record_task(event: hipEvent_t) -> Result<Task> {
    event_task(Operation::Record, event)
}

pub fn wait_task(event: hipEvent_t) -> Result<Task> {
    event_task(Operation::Wait, event)
}

fn event_task(
    operation: fn(Arc<rocdev_core::Event>) -> Operation,
    handle: hipEvent_t,
) -> Result<Task> {
    let event = resolve(handle).recode(Error::InvalidHandle, Error::InvalidValue)?;
    Ok(noted(operation(event.point.clone()), Plain(handle)))
}

#[api]
fn hipEventCreate(event: Out<hipEvent_t>) -> Result {
    hipEventCreateWithFlags(event, hipEventDefault)
}

#[api]
fn hipEventCreateWithFlags(event: Out<hipEvent_t>, flags: c_uint) -> Result {
    let has = |flag| flags & flag != 0;
    require(!has(!FLAGS) && (flags & RELEASE_FLAGS).count_ones() <= 1)?;
    require(!has(hipEventInterprocess) || has(hipEventDisableTiming))?;
    let options = EventOptions::default()
        .with_timing(!has(hipEventDisableTiming))
        .with_blocking(has(hipEventBlockingSync));
    let new = Event {
        point: rocdev_core::Event::new(options).into(),
        device: device::activate()?,
        interprocess: has(hipEventInterprocess),
    };
    event.required()?.set(EVENTS.insert(new)?)
}

#[api]
fn hipEventDestroy(event: hipEvent_t) -> Result {
    require_or(!event.is_null(), Error::InvalidHandle)?;
    EVENTS.remove(event).map(drop).ok_or(Error::ContextIsDestroyed)
}

#[api(spt)]
fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> Result {
    resolve(event)?.record(&*stream::resolve(stream)?)
}

/// In a capture, an external record is a node, which every launch of the graph carries out.
#[api]
fn hipEventRecordWithFlags(event: hipEvent_t, stream: hipStream_t, flags: c_uint) -> Result {
    let (resolved, stream) = (resolve(event)?, stream::resolve(stream)?);
    match flags {
        hipEventRecordExternal if stream.is_capturing() => {
            Ok(stream.capture_task(record_task(event)?)?)
        }
        hipEventRecordDefault | hipEventRecordExternal => resolved.record(&stream),
        _ => Err(Error::InvalidValue),
    }
}

#[api(spt)]
fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: c_uint) -> Result {
    let stream = stream::resolve(stream).recode(Error::ContextIsDestroyed, Error::InvalidHandle)?;
    let resolved = resolve(event)?;
    match flags {
        hipEventWaitExternal if stream.is_capturing() => {
            Ok(stream.capture_task(wait_task(event)?)?)
        }
        hipEventWaitDefault | hipEventWaitExternal => Ok(stream.wait_for(&resolved.point)?),
        _ => Err(Error::InvalidValue),
    }
}

/// An event that is itself captured has its own error, which comes first.
fn check_capture(event: hipEvent_t) -> Result {
    if capture_mode::may_be_capturing() {
        resolve(event)?.point.is_reached()?;
    }
    capture_mode::check_if_strict()
}

#[api]
fn hipEventQuery(event: hipEvent_t) -> Result {
    check_capture(event)?;
    require_or(resolve(event)?.point.is_reached()?, Error::NotReady)
}

#[api]
fn hipEventSynchronize(event: hipEvent_t) -> Result {
    check_capture(event)?;
    Ok(resolve(event)?.point.synchronize()?)
}

#[api]
fn hipEventElapsedTime(milliseconds: Out<f32>, start: hipEvent_t, stop: hipEvent_t) -> Result {
    let (milliseconds, start, stop) = (milliseconds.required()?, resolve(start)?, resolve(stop)?);
    require_or(start.device == stop.device, Error::InvalidHandle)?;
    milliseconds.set((stop.point.seconds_since(&start.point)? * 1e3) as f32)
}
