//! Faults that ROCr reports for the whole process.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hsa_sys as sys;

use crate::error::call;
use crate::{Agent, Result, System};

/// A fault after which the work in flight never completes. ROCr reports only the first of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemFault {
    /// A GPU used an address that it may not.
    Memory {
        /// The GPU.
        gpu: Agent,
        /// The address, which hardware may round down to its page.
        address: usize,
        /// Whether the page is mapped, but not for writing.
        read_only: bool,
    },
    /// A GPU was reset, or its memory failed.
    Hardware {
        /// The GPU.
        gpu: Agent,
    },
}

impl System {
    /// Has `handler` called, on a thread of ROCr's, where ROCr would abort the process.
    pub fn on_fault(self, handler: fn(SystemFault)) -> Result<()> {
        // SAFETY: `report` gets the function pointer that it expects.
        unsafe { call!(hsa_amd_register_system_event_handler(Some(report), handler as _)) }
    }
}

unsafe extern "C" fn report(
    event: *const sys::hsa_amd_event_t,
    handler: *mut c_void,
) -> sys::hsa_status_t {
    // SAFETY: ROCr passes a valid event whose type selects the member of its union, and the
    // function pointer that `on_fault` registered.
    let (fault, handler) = unsafe {
        let details = &(*event).__bindgen_anon_1;
        let fault = match (*event).event_type {
            sys::HSA_AMD_GPU_MEMORY_FAULT_EVENT => SystemFault::Memory {
                gpu: Agent::from_raw(details.memory_fault.agent),
                address: details.memory_fault.virtual_address as usize,
                read_only: details.memory_fault.fault_reason_mask
                    & sys::HSA_AMD_MEMORY_FAULT_READ_ONLY
                    != 0,
            },
            sys::HSA_AMD_GPU_HW_EXCEPTION_EVENT => {
                SystemFault::Hardware { gpu: Agent::from_raw(details.hw_exception.agent) }
            }
            // The other events accompany a failed call, which reports them itself.
            _ => return sys::HSA_STATUS_SUCCESS,
        };
        (fault, std::mem::transmute::<*mut c_void, fn(SystemFault)>(handler))
    };
    let _ = catch_unwind(AssertUnwindSafe(|| handler(fault)));
    sys::HSA_STATUS_SUCCESS
}
