//! Choosing a device, and its flags.

mod attribute;
mod context;
mod find;
mod identity;
mod limits;
mod peer;
mod properties;

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Device, Runtime, WaitPolicy};

pub use self::context::handle_of as context_of;
pub use self::properties::{MAX_GRID, PITCH_ALIGNMENT};
use crate::c::{In, Out, int};
use crate::capture_mode;
use crate::error::{Error, Result, require};

/// What AMD's runtime reports until a program sets flags.
const INITIAL_FLAGS: c_uint = hipDeviceScheduleSpin;

thread_local! {
    /// The index of the thread's device, once it has chosen one.
    static CHOSEN: Cell<Option<usize>> = const { Cell::new(None) };
}

/// What HIP knows of a device beyond what the device layer does.
struct State {
    flags: AtomicU32,
    /// Whether the program has used the device since it started or was reset.
    active: AtomicBool,
}

fn state(device: Device) -> &'static State {
    static STATES: OnceLock<Vec<State>> = OnceLock::new();
    let fresh = |_| State { flags: INITIAL_FLAGS.into(), active: false.into() };
    &STATES.get_or_init(|| device.runtime().devices().map(fresh).collect())[device.index()]
}

/// The runtime, started on first use.
#[inline]
pub fn runtime() -> Result<&'static Runtime> {
    Ok(Runtime::get()?)
}

/// The calling thread's device.
#[inline]
pub fn current() -> Result<Device> {
    Ok(runtime()?.device(CHOSEN.get().unwrap_or(0))?)
}

/// The calling thread's device, for a call that makes something on it.
#[inline]
pub fn activate() -> Result<Device> {
    let device = current()?;
    device.runtime().check()?;
    let active = &state(device).active;
    if !active.load(Relaxed) {
        active.store(true, Relaxed);
    }
    Ok(device)
}

pub fn by_id(id: c_int) -> Result<Device> {
    Ok(runtime()?.device(id.try_into().map_err(|_| Error::InvalidDevice)?)?)
}

pub fn id_of(device: Device) -> c_int {
    int(device.index())
}

fn set_flags(device: Device, flags: c_uint) -> Result {
    require(flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax) == 0)?;
    device.set_wait_policy(match flags & hipDeviceScheduleMask {
        hipDeviceScheduleAuto | hipDeviceScheduleYield => WaitPolicy::Brief,
        hipDeviceScheduleSpin => WaitPolicy::Active,
        hipDeviceScheduleBlockingSync => WaitPolicy::Blocking,
        _ => return Err(Error::InvalidValue),
    });
    state(device).flags.store(flags, Relaxed);
    Ok(())
}

/// Gives the device its first flags, and makes it inactive.
pub fn reset(device: Device) {
    state(device).flags.store(INITIAL_FLAGS, Relaxed);
    state(device).active.store(false, Relaxed);
}

#[api]
fn hipInit(flags: c_uint) -> Result {
    runtime().and(require(flags == 0))
}

/// With the flag 1, `device_flags` are set too.
#[api]
fn hipInitDevice(id: c_int, device_flags: c_uint, flags: c_uint) -> Result {
    let device = by_id(id)?;
    require(flags <= 1)?;
    if flags == 1 {
        set_flags(device, device_flags)?;
    }
    state(device).active.store(true, Relaxed);
    Ok(device.null_stream().map(drop)?)
}

#[api]
fn hipGetDeviceCount(count: Out<c_int>) -> Result {
    count.set(0)?;
    count.set(int(runtime()?.devices().len()))
}

#[api]
fn hipGetDevice(id: Out<c_int>) -> Result {
    id.set(id_of(current()?))
}

#[api]
fn hipSetDevice(id: c_int) -> Result {
    by_id(id).map(|device| CHOSEN.set(Some(device.index())))
}

/// Every device is always available, so the first of the list is the one that gets used.
#[api]
fn hipSetValidDevices(ids: In<c_int>, count: c_int) -> Result {
    require((0..=int(runtime()?.devices().len())).contains(&count))?;
    let ids = ids.slice(count as usize)?;
    ids.iter().try_for_each(|id| by_id(*id).map(drop))?;
    CHOSEN.set(CHOSEN.get().or(ids.first().map(|id| *id as usize)));
    Ok(())
}

#[api]
fn hipDeviceSynchronize() -> Result {
    let device = current()?;
    capture_mode::check_device_wait(device)?;
    Ok(device.synchronize()?)
}

#[api]
fn hipSetDeviceFlags(flags: c_uint) -> Result {
    let device = current()?;
    set_flags(device, flags)?;
    // Unlike a context's flags, only the schedule reads back.
    state(device).flags.fetch_and(hipDeviceScheduleMask, Relaxed);
    Ok(())
}

#[api]
fn hipGetDeviceFlags(flags: Out<c_uint>) -> Result {
    flags.set(state(current()?).flags.load(Relaxed))
}

/// The two only mark a range for a profiler, and show as calls in the log and the trace.
#[api(also = "hipProfilerStop")]
fn hipProfilerStart() -> Result {
    runtime().map(drop)
}
