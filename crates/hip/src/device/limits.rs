//! The limits and the cache preferences that a program can set.

use hip_macros::api;
use hip_sys::*;

use super::{current, runtime};
use crate::c::Out;
use crate::capture_mode;
use crate::error::{Error, Result, require};
use crate::release::release;

#[api]
fn hipDeviceGetLimit(value: Out<usize>, limit: hipLimit_t) -> Result {
    value.required()?.set(match declared(limit)? {
        hipLimitStackSize => current()?.stack_bytes() as usize,
        hipLimitMallocHeapSize => current()?.heap_bytes(),
        hipExtLimitScratchMin => scratch_limits().map(|_| 0)?,
        hipExtLimitScratchCurrent => scratch_limits()?[0],
        hipExtLimitScratchMax => scratch_limits()?[1],
        _ => return Err(Error::UnsupportedLimit),
    })
}

#[api]
fn hipDeviceSetLimit(limit: hipLimit_t, value: usize) -> Result {
    match declared(limit)? {
        hipLimitStackSize => Ok(current()?.set_stack_bytes(value)?),
        hipLimitMallocHeapSize => Ok(current()?.set_heap_bytes(value)?),
        hipExtLimitScratchCurrent => Ok(current()?.set_scratch_limit(value)?),
        _ => Err(Error::UnsupportedLimit),
    }
}

/// As in AMD's runtime, a number past the declared limits is invalid and any other unsupported.
fn declared(limit: hipLimit_t) -> Result<hipLimit_t> {
    require(limit.cast_signed() < release().end_of_limits.cast_signed()).map(|()| limit)
}

fn scratch_limits() -> Result<[usize; 2]> {
    let limits = current()?.scratch_limits();
    limits.ok_or_else(|| Error::UnsupportedLimit.because("scratch limits need the ROCr of ROCm 7"))
}

// AMD's GPUs have neither a cache that shares memory with the LDS nor a choice of bank size, so
// these preferences have no effect.

#[api]
pub fn hipDeviceSetCacheConfig(preference: hipFuncCache_t) -> Result {
    runtime().and(require(preference <= hipFuncCachePreferEqual))?;
    capture_mode::check_change_of_settings()
}

#[api]
pub fn hipDeviceGetCacheConfig(preference: Out<hipFuncCache_t>) -> Result {
    runtime().and(preference.set(hipFuncCachePreferNone))
}

#[api]
pub fn hipDeviceSetSharedMemConfig(banks: hipSharedMemConfig) -> Result {
    runtime().and(require(banks <= hipSharedMemBankSizeEightByte))?;
    capture_mode::check_change_of_settings()
}

#[api]
pub fn hipDeviceGetSharedMemConfig(banks: Out<hipSharedMemConfig>) -> Result {
    runtime().and(banks.set(hipSharedMemBankSizeFourByte))
}
