//! Signals: 64-bit values that GPUs and the host change and wait on.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicI64, Ordering};

use hsa_sys as sys;

use crate::error::{ask, call};
use crate::system::api;
use crate::{Agent, Result, System};

/// ROCr counts what is left of a timeout in whole milliseconds, and so spends the last one calling
/// the driver in a loop. Sleepers therefore have none, and whoever wants them changes a signal.
const NO_TIMEOUT: u64 = u64::MAX;

/// A signal, destroyed on drop.
///
/// A handle is the address of an `amd_signal_t`, a layout that GPU firmware relies on too, so
/// reading one needs no call.
#[derive(Debug)]
pub struct Signal {
    handle: u64,
}

impl Signal {
    /// Creates a signal, with an interrupt while the driver has one to give.
    pub fn new(_: System, value: i64) -> Result<Self> {
        Self::create(value, 0)
    }

    /// Creates a signal that raises no interrupt, and so uses up none of the driver's.
    pub fn without_interrupt(_: System, value: i64) -> Result<Self> {
        Self::create(value, sys::HSA_AMD_SIGNAL_AMD_GPU_ONLY.into())
    }

    fn create(value: i64, attributes: u64) -> Result<Self> {
        // SAFETY: no consumers are listed, and the answer is a handle.
        let handle = unsafe { ask!(hsa_amd_signal_create(value, 0, ptr::null(), attributes))? };
        Ok(Self { handle })
    }

    /// What packets and kernels call this signal.
    #[inline]
    pub fn handle(&self) -> u64 {
        self.handle
    }

    pub(crate) fn raw(&self) -> sys::hsa_signal_t {
        sys::hsa_signal_t { handle: self.handle }
    }

    /// Its value. Whatever was released with that value is visible afterwards.
    #[inline]
    pub fn load(&self) -> i64 {
        self.value().load(Ordering::Acquire)
    }

    /// Sets the value and wakes every waiter.
    pub fn store(&self, value: i64) {
        // SAFETY: the handle is live.
        unsafe { api().hsa_signal_store_screlease(self.raw(), value) }
    }

    /// Sets the value of a signal that nobody waits on.
    #[inline]
    pub fn reset(&mut self, value: i64) {
        self.value().store(value, Ordering::Relaxed);
    }

    /// Whether a change raises an interrupt. Without one, ROCr's blocked wait spins.
    pub fn has_interrupt(&self) -> bool {
        self.field(offset_of!(sys::amd_signal_t, event_mailbox_ptr)).load(Ordering::Relaxed) != 0
    }

    /// The GPU's clock when the last packet that lowered this signal ended.
    pub fn end_ticks(&self) -> u64 {
        self.field(offset_of!(sys::amd_signal_t, end_ts)).load(Ordering::Relaxed) as u64
    }

    /// When the packet of `gpu` that lowered this signal ran, on the system clock.
    pub fn packet_ticks(&self, gpu: Agent) -> Result<Range<u64>> {
        // SAFETY: the handle is live, and the answer is of this type.
        let time: sys::hsa_amd_profiling_dispatch_time_t =
            unsafe { ask!(hsa_amd_profiling_get_dispatch_time(gpu.raw(), self.raw()))? };
        Ok(time.start..time.end)
    }

    /// When the copy that lowered this signal ran, on the system clock. Needs
    /// [`System::time_copies`].
    pub fn copy_ticks(&self) -> Result<Range<u64>> {
        // SAFETY: the handle is live, and the answer is of this type.
        let time: sys::hsa_amd_profiling_async_copy_time_t =
            unsafe { ask!(hsa_amd_profiling_get_async_copy_time(self.raw()))? };
        Ok(time.start..time.end)
    }

    /// Sleeps until the value is no longer `seen`.
    pub fn sleep_while(&self, seen: i64) {
        let (changed, blocked) = (sys::HSA_SIGNAL_CONDITION_NE, sys::HSA_WAIT_STATE_BLOCKED);
        // SAFETY: the handle is live.
        unsafe { api().hsa_signal_wait_scacquire(self.raw(), changed, seen, NO_TIMEOUT, blocked) };
    }

    /// Has ROCr's own thread call `act`, which must not wait, once the value is no longer `seen`.
    ///
    /// This is the one way to wait for any of several signals. In ROCm 7,
    /// `hsa_amd_signal_wait_any` writes past a block of the heap unless the first is what changes.
    pub fn when_changed<F: FnOnce() + Send + 'static>(&self, seen: i64, act: F) -> Result<()> {
        unsafe extern "C" fn handler<F: FnOnce()>(_: i64, act: *mut c_void) -> bool {
            // SAFETY: this is the box from below, and returning false prevents a second call.
            let act = unsafe { Box::from_raw(act.cast::<F>()) };
            _ = catch_unwind(AssertUnwindSafe(act));
            false
        }
        let (changed, act) = (sys::HSA_SIGNAL_CONDITION_NE, Box::into_raw(Box::new(act)));
        // SAFETY: the handle is live, and ROCr keeps the box only if it succeeds.
        unsafe {
            call!(hsa_amd_signal_async_handler(
                self.raw(),
                changed,
                seen,
                Some(handler::<F>),
                act.cast()
            ))
            .inspect_err(|_| drop(Box::from_raw(act)))
        }
    }

    #[inline]
    fn value(&self) -> &AtomicI64 {
        self.field(offset_of!(sys::amd_signal_t, __bindgen_anon_1))
    }

    #[inline]
    fn field(&self, offset: usize) -> &AtomicI64 {
        // SAFETY: each offset passed is that of an aligned 64-bit field of the live structure.
        unsafe { AtomicI64::from_ptr((self.handle as usize + offset) as *mut i64) }
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: the handle is live and destroyed once.
        let _ = unsafe { call!(hsa_signal_destroy(self.raw())) };
    }
}

/// A list of no or one dependency as ROCr takes it: an empty list must be null.
pub(crate) fn handles(signal: &Option<sys::hsa_signal_t>) -> (u32, *const sys::hsa_signal_t) {
    signal.as_ref().map_or((0, ptr::null()), |signal| (1, signal))
}
