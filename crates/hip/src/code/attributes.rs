//! Asking about a kernel, and setting its attributes.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use hip_macros::api;
use hip_sys::*;

use super::function::{Function, resolve, spare_lds};
use super::library::function_on;
use super::symbols::function_of;
use crate::c::{Address, Out, int};
use crate::device;
use crate::error::{Error, Result, require, require_or};

impl Function {
    fn attributes(&self) -> hipFuncAttributes {
        let (metadata, gpu) = (self.kernel.metadata(), self.kernel.device().properties());
        let version = int(10 * gpu.architecture.major + gpu.architecture.minor);
        hipFuncAttributes {
            binaryVersion: version,
            ptxVersion: version,
            cacheModeCA: 0,
            // Constants are ordinary device memory, of which no kernel has a share of its own.
            constSizeBytes: 0,
            localSizeBytes: metadata.private_segment_size as usize,
            sharedSizeBytes: metadata.group_segment_size as usize,
            maxDynamicSharedSizeBytes: self.dynamic_shared_limit.load(Relaxed),
            preferredShmemCarveout: self.carveout.load(Relaxed),
            maxThreadsPerBlock: int(metadata.max_workgroup_size.min(gpu.max_group_size)),
            numRegs: int(metadata.vgpr_count),
        }
    }
}

#[api]
fn hipGetFuncBySymbol(function: Out<hipFunction_t>, symbol: Address) -> Result {
    let found = function_of(symbol, device::current()?)?;
    function.set(found.handle())
}

#[api]
fn hipFuncGetAttributes(attributes: Out<hipFuncAttributes>, symbol: Address) -> Result {
    attributes.required()?.set(function_of(symbol, device::current()?)?.attributes())
}

#[api]
fn hipFuncGetAttribute(
    value: Out<c_int>,
    which: hipFunction_attribute,
    function: hipFunction_t,
) -> Result {
    let (value, all) = (value.required()?, resolve(function)?.attributes());
    value.set(match which {
        HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => all.maxThreadsPerBlock,
        HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => int(all.sharedSizeBytes),
        HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => int(all.constSizeBytes),
        HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => int(all.localSizeBytes),
        HIP_FUNC_ATTRIBUTE_NUM_REGS => all.numRegs,
        HIP_FUNC_ATTRIBUTE_PTX_VERSION => all.ptxVersion,
        HIP_FUNC_ATTRIBUTE_BINARY_VERSION => all.binaryVersion,
        HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => all.cacheModeCA,
        HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => all.maxDynamicSharedSizeBytes,
        HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => all.preferredShmemCarveout,
        _ => return Err(Error::InvalidValue),
    })
}

#[api]
fn hipFuncSetAttribute(symbol: Address, which: hipFuncAttribute, value: c_int) -> Result {
    set(&*function_of(symbol, device::current()?)?, which, value)
}

#[api]
fn hipKernelGetAttribute(
    value: Out<c_int>,
    which: hipFunction_attribute,
    kernel: hipKernel_t,
    id: hipDevice_t,
) -> Result {
    hipFuncGetAttribute(value, which, function_on(kernel.cast(), device::by_id(id)?)?.handle())
}

/// The two attributes that can be set have the same numbers in both enumerations.
#[api]
fn hipKernelSetAttribute(
    which: hipFunction_attribute,
    value: c_int,
    kernel: hipKernel_t,
    id: hipDevice_t,
) -> Result {
    set(&*function_on(kernel.cast(), device::by_id(id)?)?, which, value)
}

fn set(function: &Function, which: hipFuncAttribute, value: c_int) -> Result {
    let (attribute, allowed) = match which {
        hipFuncAttributeMaxDynamicSharedMemorySize => {
            (&function.dynamic_shared_limit, 0..=spare_lds(&function.kernel))
        }
        hipFuncAttributePreferredSharedMemoryCarveout => (&function.carveout, -1..=100),
        _ => return Err(Error::InvalidValue),
    };
    require(allowed.contains(&value)).map(|()| attribute.store(value, Relaxed))
}

#[api]
fn hipFuncSetCacheConfig(symbol: Address, preference: hipFuncCache_t) -> Result {
    device::runtime()?;
    require_or(symbol != 0, Error::InvalidDeviceFunction)?;
    require(preference <= hipFuncCachePreferEqual)
}

#[api]
fn hipFuncSetSharedMemConfig(symbol: Address, banks: hipSharedMemConfig) -> Result {
    device::runtime()?;
    require_or(symbol != 0, Error::InvalidDeviceFunction)?;
    require(banks <= hipSharedMemBankSizeEightByte)
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRef(function: hipFunction_t) -> *const c_char {
    resolve(function).map_or(ptr::null(), |function| function.name.as_ptr())
}
