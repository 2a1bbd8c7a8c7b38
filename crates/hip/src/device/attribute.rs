//! A device's properties, one number at a time.

use std::ffi::{c_int, c_void};

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Device;

use super::by_id;
use super::properties::describe;
use crate::c::{In, Out, int};
use crate::error::{Error, Result, require};

#[api]
fn hipDeviceGetAttribute(value: Out<c_void>, attribute: hipDeviceAttribute_t, id: c_int) -> Result {
    let (value, device) = (value.required()?, by_id(id)?);
    let [memory_flush, register_flush] = device.hdp_registers().unwrap_or_default();
    match attribute {
        // These two are addresses, and take the room of one.
        hipDeviceAttributeHdpMemFlushCntl => value.cast().set(memory_flush),
        hipDeviceAttributeHdpRegFlushCntl => value.cast().set(register_flush),
        _ => value.cast().set(number(device, attribute).ok_or(Error::InvalidValue)?),
    }
}

#[api]
fn hipDeviceGetTexture1DLinearMaxWidth(
    width: Out<usize>,
    channels: In<hipChannelFormatDesc>,
    id: c_int,
) -> Result {
    let (width, hipChannelFormatDesc { x, y, z, w, .. }) = (width.required()?, channels.get()?);
    let bytes = [x, y, z, w].into_iter().map(i64::from).sum::<i64>() / 8;
    require(bytes > 0)?;
    width.set(describe(by_id(id)?).maxTexture1DLinear as usize / bytes as usize)
}

fn number(device: Device, attribute: hipDeviceAttribute_t) -> Option<c_int> {
    let (p, gpu) = (describe(device), device.properties());
    Some(match attribute {
        hipDeviceAttributeEccEnabled => p.ECCEnabled,
        hipDeviceAttributeAccessPolicyMaxWindowSize => p.accessPolicyMaxWindowSize,
        hipDeviceAttributeAsyncEngineCount => p.asyncEngineCount,
        hipDeviceAttributeCanMapHostMemory => p.canMapHostMemory,
        hipDeviceAttributeCanUseHostPointerForRegisteredMem => p.canUseHostPointerForRegisteredMem,
        hipDeviceAttributeClockRate => p.clockRate,
        hipDeviceAttributeComputeMode => p.computeMode,
        hipDeviceAttributeComputePreemptionSupported => p.computePreemptionSupported,
        hipDeviceAttributeConcurrentKernels => p.concurrentKernels,
        hipDeviceAttributeConcurrentManagedAccess => p.concurrentManagedAccess,
        hipDeviceAttributeCooperativeLaunch => p.cooperativeLaunch,
        hipDeviceAttributeCooperativeMultiDeviceLaunch => p.cooperativeMultiDeviceLaunch,
        hipDeviceAttributeDeviceOverlap => p.deviceOverlap,
        hipDeviceAttributeDirectManagedMemAccessFromHost => p.directManagedMemAccessFromHost,
        hipDeviceAttributeGlobalL1CacheSupported => p.globalL1CacheSupported,
        hipDeviceAttributeHostNativeAtomicSupported => p.hostNativeAtomicSupported,
        hipDeviceAttributeIntegrated => p.integrated,
        hipDeviceAttributeIsMultiGpuBoard => p.isMultiGpuBoard,
        hipDeviceAttributeKernelExecTimeout => p.kernelExecTimeoutEnabled,
        hipDeviceAttributeL2CacheSize => p.l2CacheSize,
        hipDeviceAttributeLocalL1CacheSupported => p.localL1CacheSupported,
        hipDeviceAttributeLuidDeviceNodeMask => int(p.luidDeviceNodeMask),
        hipDeviceAttributeComputeCapabilityMajor => p.major,
        hipDeviceAttributeComputeCapabilityMinor => p.minor,
        hipDeviceAttributeManagedMemory => p.managedMemory,
        hipDeviceAttributeMaxBlocksPerMultiProcessor => p.maxBlocksPerMultiProcessor,
        hipDeviceAttributeMaxBlockDimX => p.maxThreadsDim[0],
        hipDeviceAttributeMaxBlockDimY => p.maxThreadsDim[1],
        hipDeviceAttributeMaxBlockDimZ => p.maxThreadsDim[2],
        hipDeviceAttributeMaxGridDimX => p.maxGridSize[0],
        hipDeviceAttributeMaxGridDimY => p.maxGridSize[1],
        hipDeviceAttributeMaxGridDimZ => p.maxGridSize[2],
        hipDeviceAttributeMaxSurface1D => p.maxSurface1D,
        hipDeviceAttributeMaxSurface1DLayered => p.maxSurface1DLayered[0],
        hipDeviceAttributeMaxSurface2D => p.maxSurface2D[0],
        hipDeviceAttributeMaxSurface2DLayered => p.maxSurface2DLayered[0],
        hipDeviceAttributeMaxSurface3D => p.maxSurface3D[0],
        hipDeviceAttributeMaxSurfaceCubemap => p.maxSurfaceCubemap,
        hipDeviceAttributeMaxSurfaceCubemapLayered => p.maxSurfaceCubemapLayered[0],
        hipDeviceAttributeMaxTexture1DWidth => p.maxTexture1D,
        hipDeviceAttributeMaxTexture1DLayered => p.maxTexture1DLayered[0],
        hipDeviceAttributeMaxTexture1DLinear => p.maxTexture1DLinear,
        hipDeviceAttributeMaxTexture1DMipmap => p.maxTexture1DMipmap,
        hipDeviceAttributeMaxTexture2DWidth => p.maxTexture2D[0],
        hipDeviceAttributeMaxTexture2DHeight => p.maxTexture2D[1],
        hipDeviceAttributeMaxTexture2DGather => p.maxTexture2DGather[0],
        hipDeviceAttributeMaxTexture2DLayered => p.maxTexture2DLayered[0],
        hipDeviceAttributeMaxTexture2DLinear => p.maxTexture2DLinear[0],
        hipDeviceAttributeMaxTexture2DMipmap => p.maxTexture2DMipmap[0],
        hipDeviceAttributeMaxTexture3DWidth => p.maxTexture3D[0],
        hipDeviceAttributeMaxTexture3DHeight => p.maxTexture3D[1],
        hipDeviceAttributeMaxTexture3DDepth => p.maxTexture3D[2],
        hipDeviceAttributeMaxTexture3DAlt => p.maxTexture3DAlt[0],
        hipDeviceAttributeMaxTextureCubemap => p.maxTextureCubemap,
        hipDeviceAttributeMaxTextureCubemapLayered => p.maxTextureCubemapLayered[0],
        hipDeviceAttributeMaxThreadsDim => p.maxThreadsDim[0],
        hipDeviceAttributeMaxThreadsPerBlock => p.maxThreadsPerBlock,
        hipDeviceAttributeMaxThreadsPerMultiProcessor => p.maxThreadsPerMultiProcessor,
        hipDeviceAttributeMaxPitch => int(p.memPitch),
        hipDeviceAttributeMemoryBusWidth => p.memoryBusWidth,
        hipDeviceAttributeMemoryClockRate => p.memoryClockRate,
        hipDeviceAttributeMultiGpuBoardGroupID => p.multiGpuBoardGroupID,
        hipDeviceAttributeMultiprocessorCount => p.multiProcessorCount,
        hipDeviceAttributePageableMemoryAccess => p.pageableMemoryAccess,
        hipDeviceAttributePageableMemoryAccessUsesHostPageTables => {
            p.pageableMemoryAccessUsesHostPageTables
        }
        hipDeviceAttributePciBusId => p.pciBusID,
        hipDeviceAttributePciDeviceId => p.pciDeviceID,
        hipDeviceAttributePciDomainID => p.pciDomainID,
        hipDeviceAttributePersistingL2CacheMaxSize => p.persistingL2CacheMaxSize,
        hipDeviceAttributeMaxRegistersPerBlock => p.regsPerBlock,
        hipDeviceAttributeMaxRegistersPerMultiprocessor => p.regsPerMultiprocessor,
        hipDeviceAttributeReservedSharedMemPerBlock => int(p.reservedSharedMemPerBlock),
        hipDeviceAttributeMaxSharedMemoryPerBlock => int(p.sharedMemPerBlock),
        hipDeviceAttributeSharedMemPerBlockOptin => int(p.sharedMemPerBlockOptin),
        hipDeviceAttributeSharedMemPerMultiprocessor => int(p.sharedMemPerMultiprocessor),
        hipDeviceAttributeSingleToDoublePrecisionPerfRatio => p.singleToDoublePrecisionPerfRatio,
        hipDeviceAttributeStreamPrioritiesSupported => p.streamPrioritiesSupported,
        hipDeviceAttributeSurfaceAlignment => int(p.surfaceAlignment),
        hipDeviceAttributeTccDriver => p.tccDriver,
        hipDeviceAttributeTextureAlignment => int(p.textureAlignment),
        hipDeviceAttributeTexturePitchAlignment => int(p.texturePitchAlignment),
        hipDeviceAttributeTotalConstantMemory => int(p.totalConstMem),
        hipDeviceAttributeTotalGlobalMem => int(p.totalGlobalMem),
        hipDeviceAttributeUnifiedAddressing => p.unifiedAddressing,
        hipDeviceAttributeWarpSize => p.warpSize,
        hipDeviceAttributeMemoryPoolsSupported => p.memoryPoolsSupported,
        hipDeviceAttributeHostRegisterSupported => p.hostRegisterSupported,
        hipDeviceAttributeMemoryPoolSupportedHandleTypes => int(p.memoryPoolSupportedHandleTypes),
        hipDeviceAttributeClockInstructionRate => p.clockInstructionRate,
        hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => {
            int(p.maxSharedMemoryPerMultiProcessor)
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc => {
            p.cooperativeMultiDeviceUnmatchedFunc
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedGridDim => {
            p.cooperativeMultiDeviceUnmatchedGridDim
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedBlockDim => {
            p.cooperativeMultiDeviceUnmatchedBlockDim
        }
        hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem => {
            p.cooperativeMultiDeviceUnmatchedSharedMem
        }
        hipDeviceAttributeIsLargeBar => p.isLargeBar,
        hipDeviceAttributeAsicRevision => p.asicRevision,
        hipDeviceAttributePhysicalMultiProcessorCount => int(gpu.compute_units),
        hipDeviceAttributeWallClockRate => int(gpu.wall_clock_hz / 1000),
        hipDeviceAttributeHostNumaId => int(gpu.nearest_cpu_node),
        hipDeviceAttributeNumberOfXccs => int(gpu.dies),
        hipDeviceAttributeMaxAvailableVgprsPerThread => {
            int(gpu.architecture.registers_per_thread())
        }
        hipDeviceAttributePciChipId => int(gpu.chip_id),
        hipDeviceAttributeCanUseStreamWaitValue => 1,
        hipDeviceAttributeFineGrainSupport => device.has_fine_grained_memory().into(),
        hipDeviceAttributeVirtualMemoryManagementSupported => gpu.virtual_memory.into(),
        hipDeviceAttributeImageSupport => gpu.images.is_some().into(),
        _ => return None,
    })
}
