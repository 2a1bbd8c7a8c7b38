//! Streams, and what the handles 0, 1 and 2 mean.

pub mod host_function;
mod policy;
mod recent;
pub mod value;

use std::cell::RefCell;
use std::ffi::{c_int, c_uint, c_ulonglong, c_void};
use std::ops::Deref;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{CuMask, Device, Priority, Stream, StreamOptions};

use crate::c::{In, Out};
use crate::entry::guard;
use crate::error::{Error, Result, require, require_or};
use crate::handle::{Ref, Table, Tag};
use crate::{capture_mode, device};

static STREAMS: Table<ihipStream_t, Stream> = Table::new(Tag::Stream);

thread_local! {
    static OWN_STREAMS: RefCell<OwnStreams> = const { RefCell::new(OwnStreams(Vec::new())) };
}

/// The stream of a call for which C passes none: the null stream, or in `_spt` calls the thread's.
pub type Implied = hipStream_t;

/// A stream, kept alive for the length of a call.
pub enum StreamRef {
    Null(&'static Stream),
    Created(recent::Kept),
}

impl Deref for StreamRef {
    type Target = Stream;

    #[inline]
    fn deref(&self) -> &Stream {
        match self {
            Self::Null(stream) => stream,
            Self::Created(stream) => stream,
        }
    }
}

#[inline(always)]
pub fn resolve(stream: hipStream_t) -> Result<StreamRef> {
    match stream {
        _ if stream.is_null() || stream == hipStreamLegacy => null(),
        _ if stream == hipStreamPerThread => own_stream(),
        _ => created(stream),
    }
}

#[inline(always)]
fn created(stream: hipStream_t) -> Result<StreamRef> {
    let found = recent::find(stream).or_else(|| STREAMS.get(stream).map(recent::keep));
    found.map(StreamRef::Created).ok_or(Error::ContextIsDestroyed)
}

/// For a call that waits for the stream, or asks about its work, which a capture may forbid.
#[inline]
fn resolve_to_wait(stream: hipStream_t) -> Result<StreamRef> {
    let stream = resolve(stream)?;
    if stream.is_null() || stream.is_capturing() {
        Ok(stream)
    } else {
        capture_mode::check_unsafe_call().map(|()| stream)
    }
}

/// What a handle means in a `_spt` call.
#[inline]
pub fn per_thread(stream: hipStream_t) -> hipStream_t {
    if stream.is_null() { hipStreamPerThread } else { stream }
}

#[inline]
fn null() -> Result<StreamRef> {
    Ok(StreamRef::Null(device::current()?.null_stream()?))
}

/// A thread's own streams, at the index of their device. They end with the thread.
struct OwnStreams(Vec<hipStream_t>);

impl Drop for OwnStreams {
    fn drop(&mut self) {
        for stream in self.0.drain(..) {
            guard(None, || destroy(stream).ok());
        }
    }
}

fn own_stream() -> Result<StreamRef> {
    let index = device::current()?.index();
    let own = OWN_STREAMS.try_with(|own| {
        let handles = &mut own.borrow_mut().0;
        handles.resize(handles.len().max(index + 1), std::ptr::null_mut());
        // Missing on first use, and after a reset.
        created(handles[index]).or_else(|_| {
            handles[index] = create(hipStreamDefault, StreamOptions::default())?;
            created(handles[index])
        })
    });
    // Destructors that run after the thread's streams have gone get the null stream.
    own.unwrap_or_else(|_| null())
}

fn create(flags: c_uint, options: StreamOptions) -> Result<hipStream_t> {
    require(flags & !hipStreamNonBlocking == 0)?;
    let options = options.following_null_stream(flags == hipStreamDefault);
    STREAMS.insert(device::activate()?.new_stream_with(options)?)
}

/// Waits for the stream's work: AMD's runtime does, and programs have come to rely on it.
fn destroy(stream: hipStream_t) -> Result {
    let stream = end_handle(stream).ok_or(Error::ContextIsDestroyed)?;
    // Waiting would spoil a capture, which may go on without a stream that has joined it.
    if stream.is_capturing() {
        stream.abandon_capture();
        return Ok(());
    }
    match stream.synchronize() {
        Err(rocdev_core::Error::WouldDeadlock) => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub fn destroy_all(device: Device) {
    for stream in STREAMS.all().filter(|stream| stream.device() == device) {
        end_handle(stream.handle());
        stream.abandon_capture();
    }
}

fn end_handle(handle: hipStream_t) -> Option<Ref<ihipStream_t, Stream>> {
    recent::forget(handle);
    STREAMS.remove(handle).inspect(|stream| policy::set(stream, hipSyncPolicyAuto))
}

#[api]
fn hipStreamCreate(stream: Out<hipStream_t>) -> Result {
    hipStreamCreateWithPriority(stream, hipStreamDefault, 0)
}

#[api]
fn hipStreamCreateWithFlags(stream: Out<hipStream_t>, flags: c_uint) -> Result {
    hipStreamCreateWithPriority(stream, flags, 0)
}

#[api]
fn hipStreamCreateWithPriority(stream: Out<hipStream_t>, flags: c_uint, priority: c_int) -> Result {
    let priority = match priority {
        ..0 => Priority::High,
        0 => Priority::Normal,
        1.. => Priority::Low,
    };
    stream.required()?.set(create(flags, StreamOptions::default().with_priority(priority))?)
}

#[api]
fn hipExtStreamCreateWithCUMask(stream: Out<hipStream_t>, words: u32, mask: In<u32>) -> Result {
    device::runtime().and(require_or(!stream.is_null(), Error::InvalidHandle))?;
    require(words > 0)?;
    // Words past the device's last unit mean nothing, however many are claimed.
    let words = words.min(device::current()?.properties().compute_units.div_ceil(32));
    let cu_mask = Some(CuMask::new(mask.slice(words as usize)?));
    stream.set(create(hipStreamDefault, StreamOptions::default().with_cu_mask(cu_mask))?)
}

#[api]
fn hipStreamDestroy(stream: hipStream_t) -> Result {
    require_or(stream > hipStreamPerThread, Error::InvalidHandle)?;
    destroy(stream)
}

#[api(spt)]
fn hipStreamSynchronize(stream: hipStream_t) -> Result {
    let stream = resolve_to_wait(stream)?;
    Ok(stream.synchronize_with(policy::for_waiting(&stream))?)
}

#[api(spt)]
fn hipStreamQuery(stream: hipStream_t) -> Result {
    require_or(resolve_to_wait(stream)?.is_idle()?, Error::NotReady)
}

#[api(spt)]
fn hipStreamGetFlags(stream: hipStream_t, flags: Out<c_uint>) -> Result {
    device::runtime().and(require(!flags.is_null() && !stream.is_null()))?;
    let stream = resolve(stream)?;
    let blocking = stream.is_null() || stream.options().follows_null_stream;
    flags.set(if blocking { hipStreamDefault } else { hipStreamNonBlocking })
}

#[api(spt)]
fn hipStreamGetPriority(stream: hipStream_t, priority: Out<c_int>) -> Result {
    priority.required()?.set(match resolve(stream)?.options().priority {
        Priority::High => -1,
        Priority::Normal => 0,
        Priority::Low => 1,
    })
}

#[api]
fn hipStreamGetId(stream: hipStream_t, id: Out<c_ulonglong>) -> Result {
    id.required()?.set(resolve(stream)?.id())
}

/// Writes only the member of the union that is asked for.
#[api]
fn hipStreamGetAttribute(
    stream: hipStream_t,
    which: hipLaunchAttributeID,
    value: Out<c_void>,
) -> Result {
    match which {
        hipLaunchAttributePriority => hipStreamGetPriority(stream, value.cast()),
        hipLaunchAttributeSynchronizationPolicy => value.cast().set(policy::of(&*resolve(stream)?)),
        _ => Err(Error::InvalidValue),
    }
}

/// A stream's priority is that of its queue, and cannot change.
#[api]
fn hipStreamSetAttribute(
    stream: hipStream_t,
    which: hipLaunchAttributeID,
    value: In<hipSynchronizationPolicy>,
) -> Result {
    require(which == hipLaunchAttributeSynchronizationPolicy)?;
    require((hipSyncPolicyAuto..=hipSyncPolicyBlockingSync).contains(&value.get()?))?;
    policy::set(&*resolve(stream)?, value.get()?);
    Ok(())
}

#[api]
fn hipStreamCopyAttributes(to: hipStream_t, from: hipStream_t) -> Result {
    policy::set(&*resolve(to)?, policy::of(&*resolve(from)?));
    Ok(())
}

#[api]
fn hipDeviceGetStreamPriorityRange(least: Out<c_int>, greatest: Out<c_int>) -> Result {
    least.set_if_wanted(1);
    greatest.set_if_wanted(-1);
    device::runtime().map(drop)
}

#[api]
fn hipExtStreamGetCUMask(stream: hipStream_t, capacity: u32, mask: Out<u32>) -> Result {
    let (mask, stream) = (mask.required()?, resolve(stream)?);
    let needed = stream.device().properties().compute_units.div_ceil(32);
    require(capacity >= needed)?;
    let mut words = stream.cu_mask().words().to_vec();
    words.resize(needed as usize, 0);
    mask.set_all(&words)
}

#[api]
fn hipStreamGetDevice(stream: hipStream_t, id: Out<hipDevice_t>) -> Result {
    id.required()?.set(device::id_of(resolve(stream)?.device()))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetStreamDeviceId(stream: hipStream_t) -> c_int {
    guard(-1, || resolve(stream).map_or(-1, |stream| device::id_of(stream.device())))
}
