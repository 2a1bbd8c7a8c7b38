//! Calls that are exported so that programs link, and that only return `hipErrorNotSupported`.
//!
//! `docs/compatibility.md` lists the same names, and a test keeps the two in step.

use std::ffi::{c_char, c_uint, c_void};

use hip_macros::api;

use crate::c::{Address, In, Out};
use crate::error::{Error, Result, require};

/// In C's calling convention the caller clears the arguments away, so none need be declared.
macro_rules! unsupported {
    ($($name:ident)*) => {
        $(
            #[api]
            fn $name() -> Result {
                Err(Error::NotSupported)
            }
        )*
    };
}

// OpenGL, and external semaphores.
unsupported! {
    hipDestroyExternalSemaphore hipGLGetDevices hipGraphAddExternalSemaphoresSignalNode
    hipGraphAddExternalSemaphoresWaitNode hipGraphExecExternalSemaphoresSignalNodeSetParams
    hipGraphExecExternalSemaphoresWaitNodeSetParams hipGraphExternalSemaphoresSignalNodeGetParams
    hipGraphExternalSemaphoresSignalNodeSetParams hipGraphExternalSemaphoresWaitNodeGetParams
    hipGraphExternalSemaphoresWaitNodeSetParams hipGraphicsGLRegisterBuffer
    hipGraphicsGLRegisterImage hipGraphicsMapResources hipGraphicsResourceGetMappedPointer
    hipGraphicsSubResourceGetMappedArray hipGraphicsUnmapResources hipGraphicsUnregisterResource
    hipImportExternalSemaphore
}

#[api]
fn hipSignalExternalSemaphoresAsync(
    semaphores: In<Address>,
    values: In<c_void>,
    count: c_uint,
) -> Result {
    require(!semaphores.is_null() && !values.is_null() && count > 0).and(Err(Error::NotSupported))
}

#[api]
fn hipWaitExternalSemaphoresAsync(
    semaphores: In<Address>,
    values: In<c_void>,
    count: c_uint,
) -> Result {
    hipSignalExternalSemaphoresAsync(semaphores, values, count)
}

// Sparse arrays.
unsupported! {
    hipMemMapArrayAsync
}

// Of ROCm 10.
unsupported! {
    hipDevResourceGenerateDesc hipDevSmResourceSplit hipDevSmResourceSplitByCount
    hipDeviceFlushGPUDirectRDMAWrites hipDeviceGetDevResource hipDeviceGetExecutionCtx
    hipDeviceGetLuid hipExecutionCtxDestroy hipExecutionCtxGetDevResource hipExecutionCtxGetDevice
    hipExecutionCtxGetId hipExecutionCtxRecordEvent hipExecutionCtxStreamCreate
    hipExecutionCtxSynchronize hipExecutionCtxWaitEvent hipExtDisableLogging hipExtEnableLogging
    hipExtMemcpyBatchAsync hipExtSetLoggingParams hipGraphExecGetId hipGraphGetId
    hipGraphNodeGetLocalId hipGraphNodeGetToolsId hipGreenCtxCreate hipKernelSetAttributeForDevice
    hipKernelSetCacheConfig hipMipmappedArrayGetMemoryRequirements hipOccupancyMaxActiveClusters
    hipOccupancyMaxPotentialClusterSize hipProfilerDisableExt hipProfilerEnableExt
    hipProfilerGetRecordsExt hipProfilerRegisterChunkCallbackExt hipStreamGetDevResource
}

// The rest return no status. Each gives the answer that means "none".

#[unsafe(no_mangle)]
extern "C" fn hipRegisterTracerCallback(_callback: *const c_void) {
    tracing::warn!(target: "rocdev::api", "hipRegisterTracerCallback is not supported: no call will be traced");
}

#[unsafe(no_mangle)]
extern "C" fn hipGetCmdName(_operation: c_uint) -> *const c_char {
    c"Unknown command kind".as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn __hipGetPCH(header: Out<*const c_char>, size: Out<c_uint>) {
    header.set_if_wanted(std::ptr::null());
    size.set_if_wanted(0);
}
