//! Errors that keep the ROCr call and its status.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::{fmt, ptr};

use hsa_sys as sys;

use crate::system::api;

/// The result of a call into ROCr.
pub type Result<T> = std::result::Result<T, Error>;

/// Why ROCr could not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No usable ROCr was found. Holds the loader's answer for each place tried.
    #[error("cannot load AMD's ROCr runtime: {}", .0.join("; "))]
    NotInstalled(Vec<String>),
    /// A call failed.
    #[error("{call} failed: {status}")]
    Call {
        /// The name of the ROCr function.
        call: &'static str,
        /// What it returned.
        status: Status,
    },
}

impl Error {
    /// The status that ROCr returned, if it was reached at all.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::NotInstalled(_) => None,
            Self::Call { status, .. } => Some(*status),
        }
    }

    /// Whether the GPU's instruction set cannot be used, so that trying again is useless.
    pub fn is_unsupported(&self) -> bool {
        self.status() == Some(Status::INVALID_ISA)
    }

    /// Whether memory, or another resource of the driver, ran out or could never suffice.
    pub fn is_exhaustion(&self) -> bool {
        matches!(self.status(), Some(Status::OUT_OF_RESOURCES | Status::INVALID_ALLOCATION))
    }
}

/// A status code of ROCr.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub(crate) sys::hsa_status_t);

impl Status {
    /// Memory or another resource ran out.
    pub const OUT_OF_RESOURCES: Self = Self(sys::HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    /// A request is larger than its pool.
    const INVALID_ALLOCATION: Self = Self(sys::HSA_STATUS_ERROR_INVALID_ALLOCATION);
    /// The GPU's instruction set cannot be used.
    pub const INVALID_ISA: Self = Self(sys::HSA_STATUS_ERROR_INVALID_ISA);
    /// A kernel trapped, as a failed `assert` does.
    pub const EXCEPTION: Self = Self(sys::HSA_STATUS_ERROR_EXCEPTION);
    /// A kernel met an instruction that the GPU does not have.
    pub const ILLEGAL_INSTRUCTION: Self = Self(sys::HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION);
    /// A kernel used an address outside every aperture.
    pub const APERTURE_VIOLATION: Self = Self(sys::HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION);

    pub(crate) fn check(call: &'static str, code: sys::hsa_status_t) -> Result<()> {
        match code {
            sys::HSA_STATUS_SUCCESS => Ok(()),
            _ => Err(Error::Call { call, status: Self(code) }),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = ptr::null();
        // SAFETY: `text` is writable, and ROCr answers with a static C string or leaves it null.
        let text = unsafe {
            api().hsa_status_string(self.0, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text))
        };
        match text {
            Some(text) => f.write_str(&text.to_string_lossy()),
            None => write!(f, "status {:#x}", self.0),
        }
    }
}

/// Calls a ROCr function and turns its status into a [`Result`] that names it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::Status::check(stringify!($function), $crate::system::api().$function($($argument),*))
    };
}
pub(crate) use call;

/// Calls a ROCr function whose last parameter receives its answer, and returns that answer.
macro_rules! ask {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::error::receive(|answer| {
            $crate::error::call!($function($($argument,)* answer.cast()))
        })
    };
}
pub(crate) use ask;

/// Lends `call` room for a zeroed `T`, and returns what it left there.
///
/// # Safety
/// If `call` succeeds, it has left a valid `T`.
#[inline]
pub(crate) unsafe fn receive<T>(call: impl FnOnce(*mut c_void) -> Result<()>) -> Result<T> {
    let mut answer = MaybeUninit::<T>::zeroed();
    // SAFETY: promised by the caller.
    call(answer.as_mut_ptr().cast()).map(|()| unsafe { answer.assume_init() })
}
