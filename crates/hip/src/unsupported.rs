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

// Graphics interop and external objects.
unsupported! {
    hipDestroyExternalMemory hipDestroyExternalSemaphore hipExternalMemoryGetMappedBuffer
    hipGLGetDevices hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage hipGraphicsMapResources
    hipGraphicsResourceGetMappedPointer hipGraphicsSubResourceGetMappedArray
    hipGraphicsUnmapResources hipGraphicsUnregisterResource hipImportExternalMemory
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

// Textures, surfaces and arrays.
unsupported! {
    hipArray3DCreate hipArray3DGetDescriptor hipArrayCreate hipArrayDestroy hipArrayGetDescriptor
    hipArrayGetInfo hipBindTexture hipBindTexture2D hipBindTextureToArray
    hipBindTextureToMipmappedArray hipCreateSurfaceObject hipCreateTextureObject
    hipDestroySurfaceObject hipDestroyTextureObject hipFreeArray hipFreeMipmappedArray
    hipGetChannelDesc hipGetMipmappedArrayLevel hipGetTextureAlignmentOffset
    hipGetTextureObjectResourceDesc hipGetTextureObjectResourceViewDesc
    hipGetTextureObjectTextureDesc hipGetTextureReference hipMalloc3DArray hipMallocArray
    hipMallocMipmappedArray hipMemMapArrayAsync hipMemcpy2DArrayToArray hipMemcpy2DFromArray
    hipMemcpy2DFromArrayAsync hipMemcpy2DFromArrayAsync_spt hipMemcpy2DFromArray_spt
    hipMemcpy2DToArray hipMemcpy2DToArrayAsync hipMemcpy2DToArrayAsync_spt hipMemcpy2DToArray_spt
    hipMemcpyAtoA hipMemcpyAtoD hipMemcpyAtoH hipMemcpyAtoHAsync hipMemcpyDtoA hipMemcpyFromArray
    hipMemcpyFromArray_spt hipMemcpyHtoA hipMemcpyHtoAAsync hipMemcpyToArray hipMipmappedArrayCreate
    hipMipmappedArrayDestroy hipMipmappedArrayGetLevel hipModuleGetTexRef hipTexObjectCreate
    hipTexObjectDestroy hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc
    hipTexObjectGetTextureDesc hipTexRefGetAddress hipTexRefGetAddressMode hipTexRefGetArray
    hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags hipTexRefGetFormat
    hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode
    hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipTexRefSetAddress
    hipTexRefSetAddress2D hipTexRefSetAddressMode hipTexRefSetArray hipTexRefSetBorderColor
    hipTexRefSetFilterMode hipTexRefSetFlags hipTexRefSetFormat hipTexRefSetMaxAnisotropy
    hipTexRefSetMipmapFilterMode hipTexRefSetMipmapLevelBias hipTexRefSetMipmapLevelClamp
    hipTexRefSetMipmappedArray hipUnbindTexture
}

// Profiling.
unsupported! {
    hipProfilerStart hipProfilerStop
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
