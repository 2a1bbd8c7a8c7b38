//! Capture modes: which calls a thread may not make while some capture goes on.
//!
//! A call that acts at once, such as `hipMalloc`, will not happen again when the graph is launched,
//! which the program may not have meant. Unless its own mode is relaxed, a thread may make no such
//! call during a capture that it began in a mode other than relaxed. If its mode is global, it may
//! also make none during any thread's global capture. Making one spoils those captures.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::graph::Graph;
use rocdev_core::{Capture, CaptureState};
use rocdev_core::{Device, Stream};

use crate::c::Out;
use crate::error::{Error, Result, require, require_or};
use crate::release::release;

/// The captures that are going on, and some whose first stream has been destroyed.
static BEGUN: Mutex<Vec<Begun>> = Mutex::new(Vec::new());
/// Whether that list has any, which is all that calls look at while nothing captures.
static ANY: AtomicBool = AtomicBool::new(false);

thread_local! {
    static MODE: Cell<hipStreamCaptureMode> = const { Cell::new(hipStreamCaptureModeGlobal) };
}

struct Begun {
    capture: Capture,
    mode: hipStreamCaptureMode,
    thread: usize,
    device: Device,
    /// What becomes of the graph if the capture fails.
    discard: fn(&Graph),
}

/// Tells running threads apart, even in their destructors.
fn this_thread() -> usize {
    MODE.with(|mode| mode.as_ptr().addr())
}

pub fn check_mode(mode: hipStreamCaptureMode) -> Result {
    require(mode <= hipStreamCaptureModeRelaxed)
}

pub fn begin(capture: Capture, stream: &Stream, mode: hipStreamCaptureMode, discard: fn(&Graph)) {
    let mut begun = BEGUN.lock();
    begun.push(Begun { capture, mode, thread: this_thread(), device: stream.device(), discard });
    ANY.store(true, Ordering::Release);
}

/// Fails unless this thread may end `capture`.
pub fn check_thread(capture: &Capture) -> Result {
    let is_anothers = |it: &Begun| {
        let binds = it.mode != hipStreamCaptureModeRelaxed;
        it.capture.id() == capture.id() && binds && it.thread != this_thread()
    };
    require_or(!BEGUN.lock().iter().any(is_anothers), Error::StreamCaptureWrongThread)
}

/// Forgets the captures that have ended, with the graphs that were made for those which failed.
pub fn sweep() {
    let mut begun = BEGUN.lock();
    let ended: Vec<_> =
        begun.extract_if(.., |it| it.capture.state() == CaptureState::Ended).collect();
    ANY.store(!begun.is_empty(), Ordering::Release);
    drop(begun);
    ended.iter().for_each(|failed| (failed.discard)(failed.capture.graph()));
}

/// Has `end` end `capture`, whose graph becomes the program's if that succeeds.
pub fn end<T>(capture: &Capture, end: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut begun = BEGUN.lock();
    let outcome = end();
    if outcome.is_ok() {
        begun.retain(|it| it.capture.id() != capture.id());
    }
    drop(begun);
    sweep();
    outcome
}

/// Spoils the captures that `forbids` picks, and fails with `error` if there are any.
#[inline]
fn check(error: Error, forbids: impl Fn(&Begun) -> bool) -> Result {
    #[cold]
    fn spoil(forbids: &dyn Fn(&Begun) -> bool) -> usize {
        sweep();
        BEGUN.lock().iter().filter(|it| forbids(it)).map(|it| it.capture.spoil()).count()
    }
    require_or(!ANY.load(Ordering::Acquire) || spoil(&forbids) == 0, error)
}

fn forbids_by_mode(begun: &Begun) -> bool {
    match (MODE.get(), begun.mode) {
        (hipStreamCaptureModeRelaxed, _) | (_, hipStreamCaptureModeRelaxed) => false,
        (hipStreamCaptureModeGlobal, hipStreamCaptureModeGlobal) => true,
        _ => begun.thread == this_thread(),
    }
}

/// For calls that allocate, free or wait.
#[inline]
pub fn check_unsafe_call() -> Result {
    check(Error::StreamCaptureUnsupported, forbids_by_mode)
}

/// For calls that only HIP 7 counts among those.
#[inline]
pub fn check_if_strict() -> Result {
    if release().has_strict_capture { check_unsafe_call() } else { Ok(()) }
}

/// Whether some thread may be capturing.
#[inline]
pub fn may_be_capturing() -> bool {
    ANY.load(Ordering::Acquire)
}

/// For changes to pools and to a device's settings. In HIP 7 any capture refuses them, and goes on.
pub fn check_change_of_settings() -> Result {
    let is_capturing = || {
        ANY.load(Ordering::Acquire) && {
            sweep();
            ANY.load(Ordering::Acquire)
        }
    };
    require_or(!(release().has_strict_capture && is_capturing()), Error::StreamCaptureUnsupported)
}

/// For copies and fills that the host may wait for. They cannot be captured in any mode.
#[inline]
pub fn check_blocking_call(stream: &Stream) -> Result {
    let capture = stream.is_capturing().then(|| stream.current_capture()).flatten();
    check(Error::StreamCaptureImplicit, |begun| {
        forbids_by_mode(begun) || capture.as_ref().is_some_and(|it| it.id() == begun.capture.id())
    })
}

/// A wait for a whole device includes its capturing streams, in any mode.
#[inline]
pub fn check_device_wait(device: Device) -> Result {
    check(Error::StreamCaptureUnsupported, |begun| begun.device == device || forbids_by_mode(begun))
}

#[api]
fn hipThreadExchangeStreamCaptureMode(mode: Out<hipStreamCaptureMode>) -> Result {
    let new = mode.get()?;
    check_mode(new)?;
    mode.set(MODE.replace(new))
}
