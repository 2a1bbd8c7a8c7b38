//! All that differs between `libamdhip64.so.6` and `.so.7`, apart from the list of their functions.

use std::ffi::c_int;

use hip_sys::*;

/// The behaviour of one major version of HIP.
pub struct Release {
    /// The version that it reports: major, minor and patch.
    pub(crate) version: [c_int; 3],
    /// Whether an error stays the last error through later successes, until it is read.
    pub(crate) keeps_last_error: bool,
    /// Whether `hipFreeAsync` and `hipPointerGetAttributes` take a null pointer.
    pub(crate) takes_null: bool,
    /// Whether a capture forbids changes to pools and to a device's settings, advice, managed
    /// allocations, questions about events, and copies that block.
    pub(crate) has_strict_capture: bool,
    /// Whether the driver-style calls describe a fill node as the other calls do.
    pub(crate) has_one_fill_layout: bool,
    /// Whether `hipFree` waits for the device when the memory is a pool's.
    pub(crate) waits_to_free_into_pool: bool,
    /// Whether `hipGetProcAddress` heeds its flags.
    pub(crate) has_lookup_flags: bool,
    /// Whether `regsPerBlock` counts the GPU's real registers, not 256 for each lane of gfx9.
    pub(crate) counts_real_registers: bool,
    /// Whether a block that is too large is a bad configuration, and a bad range to reserve a bad
    /// value, as in CUDA.
    pub(crate) has_cudas_codes: bool,
    /// Whether `hipMemCreate` takes `hipMemAllocationTypeUncached`.
    pub(crate) has_uncached_handles: bool,
    /// Whether `hipModuleLaunchKernel` refuses a grid beyond `maxGridSize` that the GPU could run.
    pub(crate) limits_module_grids: bool,
    /// The first number that is no `hipLimit_t`.
    pub(crate) end_of_limits: hipLimit_t,
    /// The calls that give another code than the rest of this crate says: name, usual code, own code.
    pub(crate) recoded: &'static [(&'static str, hipError_t, hipError_t)],
}

/// ROCm 6.0 to 6.4.
pub const HIP_6: Release = Release {
    version: [6, 4, 43484],
    keeps_last_error: false,
    takes_null: false,
    has_strict_capture: false,
    has_one_fill_layout: false,
    waits_to_free_into_pool: true,
    has_lookup_flags: false,
    counts_real_registers: false,
    has_cudas_codes: false,
    has_uncached_handles: false,
    limits_module_grids: false,
    end_of_limits: hipLimitMallocHeapSize + 1,
    recoded: &[("hipGetTextureAlignmentOffset", hipErrorInvalidTexture, hipErrorInvalidValue)],
};

/// ROCm 7.0 and later.
pub const HIP_7: Release = Release {
    version: [7, 2, 53211],
    keeps_last_error: true,
    takes_null: true,
    has_strict_capture: true,
    has_one_fill_layout: true,
    waits_to_free_into_pool: false,
    has_lookup_flags: true,
    counts_real_registers: true,
    has_cudas_codes: true,
    has_uncached_handles: true,
    limits_module_grids: true,
    end_of_limits: hipLimitRange,
    recoded: &[
        ("hipCreateTextureObject", hipErrorInvalidValue, hipErrorInvalidChannelDescriptor),
        ("hipDrvLaunchKernelEx", hipErrorInvalidConfiguration, hipErrorInvalidValue),
        ("hipMemcpyWithStream", hipErrorStreamCaptureImplicit, hipErrorStreamCaptureUnsupported),
        ("hipModuleLaunchCooperativeKernel", hipErrorInvalidConfiguration, hipErrorInvalidValue),
        ("hipModuleLaunchKernel", hipErrorInvalidConfiguration, hipErrorInvalidValue),
    ],
};

/// The release of this library.
#[inline(always)]
pub(crate) fn release() -> &'static Release {
    // SAFETY: each library of `rocdev-cli` defines this, with this type, and nothing writes it.
    unsafe extern "Rust" {
        safe static ROCDEV_HIP_RELEASE: Release;
    }
    &ROCDEV_HIP_RELEASE
}

impl Release {
    /// The code that the function `call` gives for `error`.
    #[cold]
    pub(crate) fn code_of(&self, call: &str, error: hipError_t) -> hipError_t {
        let row = self.recoded.iter().find(|(name, usual, _)| *usual == error && *name == call);
        row.map_or(error, |(.., own)| *own)
    }
}

#[cfg(test)]
#[unsafe(export_name = "ROCDEV_HIP_RELEASE")]
static UNDER_TEST: Release = HIP_7;
