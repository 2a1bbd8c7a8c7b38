//! Loading and starting ROCr, and what it says about the machine as a whole.

use std::error::Error as _;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Duration;

use hsa_sys as sys;

use crate::error::{ask, call};
use crate::{Agent, Error, Result, no_abort};

static API: OnceLock<sys::Api> = OnceLock::new();

/// ROCr's functions. Every handle of this crate descends from a [`System`], so they are loaded.
#[inline]
pub(crate) fn api() -> &'static sys::Api {
    API.get().expect("a handle exists only after ROCr has been loaded")
}

/// The running ROCr.
#[derive(Clone, Copy, Debug)]
pub struct System {
    ticks_per_second: u64,
}

impl System {
    /// Loads and starts ROCr, or joins the one that is running in this process.
    pub fn open() -> Result<Self> {
        // SAFETY: `hsa_init` may be called any number of times.
        let start = || unsafe { call!(hsa_init()) };
        if API.get().is_some() {
            start()?;
        } else {
            let loaded = load()?;
            API.get_or_init(|| loaded);
            no_abort::while_starting(start)?;
        }
        // SAFETY: the frequency is a `u64`.
        unsafe {
            let frequency = ask!(hsa_system_get_info(sys::HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY));
            Ok(Self { ticks_per_second: frequency? })
        }
    }

    /// Every CPU and GPU, in ROCr's order.
    pub fn agents(self) -> Result<Vec<Agent>> {
        let mut agents = Vec::<sys::hsa_agent_t>::new();
        // SAFETY: `collect` gets the vector that it expects, only during the call.
        unsafe { call!(hsa_iterate_agents(Some(collect), (&raw mut agents).cast()))? };
        Ok(agents.into_iter().map(Agent::from_raw).collect())
    }

    /// Whether the driver can share ordinary host pages with GPUs (HMM).
    pub fn has_svm(self) -> bool {
        self.flag(sys::HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED)
    }

    /// Whether every GPU can fault in any host page (HMM with XNACK).
    pub fn gpus_fault_in_host_pages(self) -> bool {
        self.flag(sys::HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT)
    }

    /// Whether addresses can be reserved and mapped separately.
    pub fn has_virtual_memory(self) -> bool {
        self.flag(sys::HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED)
    }

    /// The reading of the system clock.
    pub fn ticks(self) -> Result<u64> {
        // SAFETY: the time stamp is a `u64`.
        unsafe { ask!(hsa_system_get_info(sys::HSA_SYSTEM_INFO_TIMESTAMP)) }
    }

    /// Has every later asynchronous copy record when it ran.
    pub fn time_copies(self) -> Result<()> {
        // SAFETY: ROCr is running.
        unsafe { call!(hsa_amd_profiling_async_copy_enable(true)) }
    }

    /// The length of a span of the system clock.
    pub fn duration_of(self, ticks: u64) -> Duration {
        let nanos = u128::from(ticks) * 1_000_000_000 / u128::from(self.ticks_per_second);
        Duration::from_nanos(nanos as u64)
    }

    /// A query that an older ROCr does not know counts as "no".
    fn flag(self, attribute: sys::hsa_system_info_t) -> bool {
        // SAFETY: each attribute passed here is one byte.
        let answer: Result<u8> = unsafe { ask!(hsa_system_get_info(attribute)) };
        answer.is_ok_and(|flag| flag != 0)
    }
}

fn load() -> Result<sys::Api> {
    let mut refusals = Vec::new();
    for path in sys::search_paths() {
        // SAFETY: a library of this name is ROCr, whose initialisers are harmless.
        match unsafe { sys::Api::new(path) } {
            Ok(api) => return Ok(api),
            Err(error) => refusals.push(error.source().unwrap_or(&error).to_string()),
        }
    }
    Err(Error::NotInstalled(refusals))
}

/// The callback for ROCr's iterations.
///
/// # Safety
/// `list` points to a `Vec<T>` that nothing else is using.
pub(crate) unsafe extern "C" fn collect<T>(item: T, list: *mut c_void) -> sys::hsa_status_t {
    // SAFETY: promised by the caller.
    unsafe { (*list.cast::<Vec<T>>()).push(item) };
    sys::HSA_STATUS_SUCCESS
}
