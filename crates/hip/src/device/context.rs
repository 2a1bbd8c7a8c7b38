//! The driver-style interface to devices. A device has one context, which stands for the device.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::Device;

use super::{CHOSEN, by_id, current, id_of, limits, peer, set_flags, state};
use crate::c::Out;
use crate::error::{Error, Result};
use crate::handle::{Table, Tag};

static CONTEXTS: Table<ihipCtx_t, Device> = Table::new(Tag::Context);

thread_local! {
    static STACK: RefCell<Vec<Device>> = const { RefCell::new(Vec::new()) };
}

pub fn handle_of(device: Device) -> Result<hipCtx_t> {
    static ADDING: Mutex<()> = Mutex::new(());
    let _adding = ADDING.lock();
    let known = CONTEXTS.all().find(|context| **context == device);
    known.map_or_else(|| CONTEXTS.insert(device), |context| Ok(context.handle()))
}

fn resolve(context: hipCtx_t) -> Result<Device> {
    CONTEXTS.get(context).map(|device| *device).ok_or(Error::InvalidContext)
}

/// Changes the thread's stack, whose top then is its device.
fn with_stack<T>(change: impl FnOnce(&mut Vec<Device>) -> T) -> Result<T> {
    let changed = STACK.try_with(|stack| {
        let mut stack = stack.borrow_mut();
        let outcome = change(&mut stack);
        CHOSEN.set(stack.last().map(|top| top.index()).or(CHOSEN.get()));
        outcome
    });
    changed.map_err(|_| Error::Deinitialized)
}

#[api]
fn hipCtxCreate(context: Out<hipCtx_t>, flags: c_uint, id: hipDevice_t) -> Result {
    let (context, device) = (context.required()?, by_id(id)?);
    set_flags(device, flags)?;
    hipDevicePrimaryCtxRetain(context, id)?;
    with_stack(|stack| stack.push(device))
}

#[api]
fn hipCtxDestroy(context: hipCtx_t) -> Result {
    let device = resolve(context).map_err(|_| Error::InvalidValue)?;
    // In a destructor that runs at exit, the stack has gone already.
    let _ = with_stack(|stack| stack.pop_if(|top| *top == device));
    Ok(())
}

#[api]
fn hipCtxPushCurrent(context: hipCtx_t) -> Result {
    let device = resolve(context)?;
    with_stack(|stack| stack.push(device))
}

#[api]
fn hipCtxPopCurrent(context: Out<hipCtx_t>) -> Result {
    let device = with_stack(Vec::pop)?.ok_or(Error::InvalidContext)?;
    handle_of(device).map(|handle| context.set_if_wanted(handle))
}

#[api]
fn hipCtxSetCurrent(context: hipCtx_t) -> Result {
    let device = (!context.is_null()).then(|| resolve(context)).transpose()?;
    with_stack(|stack| {
        stack.pop();
        stack.extend(device);
    })
}

#[api]
fn hipCtxGetCurrent(context: Out<hipCtx_t>) -> Result {
    context.set(handle_of(current()?)?)
}

#[api]
fn hipCtxGetApiVersion(context: hipCtx_t, version: Out<c_int>) -> Result {
    if !context.is_null() {
        resolve(context)?;
    }
    crate::version::hipRuntimeGetVersion(version)
}

#[api]
fn hipCtxGetDevice(id: Out<hipDevice_t>) -> Result {
    super::hipGetDevice(id)
}

#[api]
fn hipCtxGetFlags(flags: Out<c_uint>) -> Result {
    super::hipGetDeviceFlags(flags)
}

#[api]
fn hipCtxSynchronize() -> Result {
    super::hipDeviceSynchronize()
}

#[api]
fn hipCtxGetCacheConfig(preference: Out<hipFuncCache_t>) -> Result {
    limits::hipDeviceGetCacheConfig(preference)
}

#[api]
fn hipCtxSetCacheConfig(preference: hipFuncCache_t) -> Result {
    limits::hipDeviceSetCacheConfig(preference)
}

#[api]
fn hipCtxGetSharedMemConfig(banks: Out<hipSharedMemConfig>) -> Result {
    limits::hipDeviceGetSharedMemConfig(banks)
}

#[api]
fn hipCtxSetSharedMemConfig(banks: hipSharedMemConfig) -> Result {
    limits::hipDeviceSetSharedMemConfig(banks)
}

#[api]
fn hipCtxEnablePeerAccess(context: hipCtx_t, flags: c_uint) -> Result {
    peer::hipDeviceEnablePeerAccess(id_of(resolve(context)?), flags)
}

#[api]
fn hipCtxDisablePeerAccess(context: hipCtx_t) -> Result {
    peer::hipDeviceDisablePeerAccess(id_of(resolve(context)?))
}

#[api]
fn hipDevicePrimaryCtxRetain(context: Out<hipCtx_t>, id: hipDevice_t) -> Result {
    let device = by_id(id)?;
    context.set(handle_of(device)?)?;
    state(device).active.store(true, Relaxed);
    Ok(())
}

/// The runtime holds the context too, so it is never the last reference that is released.
#[api]
fn hipDevicePrimaryCtxRelease(id: hipDevice_t) -> Result {
    by_id(id).map(drop)
}

#[api]
fn hipDevicePrimaryCtxSetFlags(id: hipDevice_t, flags: c_uint) -> Result {
    set_flags(by_id(id)?, flags)
}

#[api]
fn hipDevicePrimaryCtxGetState(id: hipDevice_t, flags: Out<c_uint>, active: Out<c_int>) -> Result {
    let state = state(by_id(id)?);
    flags.set_if_wanted(state.flags.load(Relaxed));
    active.set_if_wanted(state.active.load(Relaxed).into());
    Ok(())
}
