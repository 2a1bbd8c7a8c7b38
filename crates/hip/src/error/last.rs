//! Asking for the status of the thread's latest call.

use hip_sys::{hipError_t, hipSuccess};

use super::Error;
use crate::entry;

/// A GPU fault is never cleared.
#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> hipError_t {
    let fault = || Some(Error::from(rocdev::Runtime::running()?.check().err()?) as hipError_t);
    entry::guard(None, fault).unwrap_or(entry::LAST_STATUS.get())
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> hipError_t {
    let status = hipPeekAtLastError();
    entry::LAST_STATUS.set(hipSuccess);
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> hipError_t {
    hipGetLastError()
}
