//! A device's properties in HIP's two structures.

use std::ffi::c_char;
use std::sync::OnceLock;

use hip_sys::*;
use rocdev_core::{Device, FrontEnd, ImageLimits};

use crate::c::{Plain, int};
use crate::release::release;

/// What rows of pitched allocations, and textures, are aligned to.
pub const PITCH_ALIGNMENT: usize = 256;
/// The workgroups along each axis that programs are told they may launch.
pub const MAX_GRID: [i32; 3] = [i32::MAX, 1 << 16, 1 << 16];
/// The 32-bit registers of one SIMD, as AMD's runtime counts them on every chip.
const SIMD_REGISTERS: u32 = 16 << 10;
/// The bits of `hipDeviceArch_t`: all but funnel shifts, the extended `__syncthreads` functions,
/// surface functions and dynamic parallelism.
const ARCHITECTURE_FEATURES: u32 = 0x97ff;

fn text<const N: usize>(text: &str, capacity: usize) -> [c_char; N] {
    let mut bytes = text.bytes().take(capacity);
    std::array::from_fn(|_| bytes.next().unwrap_or(0) as c_char)
}

/// Worked out once, since libraries ask for some of it before every call.
#[inline]
pub fn describe(device: Device) -> &'static hipDeviceProp_tR0600 {
    static ALL: OnceLock<Vec<Plain<hipDeviceProp_tR0600>>> = OnceLock::new();
    let all = || device.runtime().devices().map(work_out).map(Plain).collect();
    &ALL.get_or_init(all)[device.index()].0
}

fn work_out(device: Device) -> hipDeviceProp_tR0600 {
    let gpu = device.properties();
    let limits = gpu.limits(FrontEnd::Hip);
    let (lds, threads) = (gpu.lds_bytes as usize, gpu.waves_per_unit * gpu.wave_size);
    let (cooperative, at_most_int) =
        ((gpu.cooperative_compute_units > 0).into(), int(gpu.memory_bytes) as usize);
    let [memory_flush, register_flush] = device.hdp_registers().unwrap_or_default();
    let real = gpu.architecture.vector_registers().0 * gpu.wave_size;
    let in_simd = if release().counts_real_registers { real } else { SIMD_REGISTERS };
    let registers = int(in_simd * gpu.simds_per_unit);
    hipDeviceProp_tR0600 {
        name: text(&gpu.name, 255),
        gcnArchName: text(&gpu.target, 255),
        uuid: hipUUID { bytes: text(gpu.uuid.trim_start_matches("GPU-"), 16) },
        major: int(gpu.architecture.major),
        minor: int(gpu.architecture.minor),
        asicRevision: int(gpu.asic_revision),
        arch: hipDeviceArch_t { _bindgen_opaque_blob: ARCHITECTURE_FEATURES, ..Default::default() },
        integrated: gpu.integrated.into(),
        pciDomainID: int(gpu.pci_address.domain),
        pciBusID: gpu.pci_address.bus.into(),
        pciDeviceID: gpu.pci_address.device.into(),
        multiGpuBoardGroupID: gpu.pci_address.device.into(),

        multiProcessorCount: int(limits.compute_units),
        clockRate: int(gpu.clock_mhz * 1000),
        clockInstructionRate: 1_000_000,
        warpSize: int(gpu.wave_size),
        regsPerBlock: registers,
        regsPerMultiprocessor: registers,
        maxThreadsPerBlock: int(gpu.max_group_size),
        maxThreadsDim: gpu.max_group_extent.map(int),
        maxGridSize: MAX_GRID,
        maxThreadsPerMultiProcessor: int(threads),
        maxBlocksPerMultiProcessor: int(threads / gpu.max_group_size),
        sharedMemPerBlock: lds,
        sharedMemPerBlockOptin: lds,
        sharedMemPerMultiprocessor: lds,
        maxSharedMemoryPerMultiProcessor: lds,

        totalGlobalMem: gpu.memory_bytes as usize,
        totalConstMem: at_most_int,
        memPitch: at_most_int,
        memoryClockRate: int(gpu.memory_clock_mhz * 1000),
        memoryBusWidth: int(gpu.memory_bus_bits),
        l2CacheSize: int(gpu.l2_bytes),
        persistingL2CacheMaxSize: int(gpu.l2_bytes),
        globalL1CacheSupported: 1,
        localL1CacheSupported: 1,
        ECCEnabled: gpu.target.contains("sramecc+").into(),
        isLargeBar: gpu.large_bar.into(),
        hdpMemFlushCntl: memory_flush as _,
        hdpRegFlushCntl: register_flush as _,

        unifiedAddressing: 1,
        canMapHostMemory: 1,
        hostRegisterSupported: 1,
        hostNativeAtomicSupported: gpu.host_atomics.into(),
        canUseHostPointerForRegisteredMem: gpu.integrated.into(),
        managedMemory: gpu.managed_memory.into(),
        concurrentManagedAccess: gpu.managed_memory.into(),
        directManagedMemAccessFromHost: gpu.direct_managed_access.into(),
        pageableMemoryAccess: gpu.pageable_access.into(),

        concurrentKernels: 1,
        streamPrioritiesSupported: 1,
        ipcEventSupported: 1,
        memoryPoolsSupported: 1,
        memoryPoolSupportedHandleTypes: hipMemHandleTypePosixFileDescriptor,
        deviceOverlap: (gpu.copy_engines > 0).into(),
        asyncEngineCount: int(gpu.copy_engines),
        cooperativeLaunch: cooperative,
        cooperativeMultiDeviceLaunch: cooperative,
        cooperativeMultiDeviceUnmatchedFunc: cooperative,
        cooperativeMultiDeviceUnmatchedGridDim: cooperative,
        cooperativeMultiDeviceUnmatchedBlockDim: cooperative,
        cooperativeMultiDeviceUnmatchedSharedMem: cooperative,

        textureAlignment: PITCH_ALIGNMENT,
        texturePitchAlignment: PITCH_ALIGNMENT,
        surfaceAlignment: PITCH_ALIGNMENT,
        ..limits.images.map(image_limits).unwrap_or_default()
    }
}

fn image_limits(images: ImageLimits) -> hipDeviceProp_tR0600 {
    let (line, plane, layers) =
        (int(images.width_1d), images.extent_2d.map(int), int(images.layers));
    // In bytes, of which a texel has at most 16.
    let linear = int(16 * u64::from(images.buffer_texels));
    hipDeviceProp_tR0600 {
        maxTexture1DLinear: linear,
        maxTexture1DMipmap: linear,
        maxTexture1D: line,
        maxSurface1D: line,
        maxTexture2D: plane,
        maxSurface2D: plane,
        maxTexture3D: images.extent_3d.map(int),
        maxSurface3D: images.extent_3d.map(int),
        maxTexture1DLayered: [line, layers],
        maxSurface1DLayered: [line, layers],
        maxTexture2DLayered: [plane[0], plane[1], layers],
        maxSurface2DLayered: [plane[0], plane[1], layers],
        ..Default::default()
    }
}

/// The structure that programs built before HIP 6 pass.
pub fn describe_as_of_hip_5(device: Device) -> hipDeviceProp_tR0000 {
    let (new, version) = (describe(device), device.properties().architecture);
    macro_rules! keeping {
        ($($field:ident)*) => {
            hipDeviceProp_tR0000 {
                gcnArch: int(version.major * 100 + version.minor * 10 + version.stepping),
                $($field: new.$field,)*
            }
        };
    }
    keeping!(
        name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize maxThreadsPerBlock maxThreadsDim
        maxGridSize clockRate memoryClockRate memoryBusWidth totalConstMem major minor
        multiProcessorCount l2CacheSize maxThreadsPerMultiProcessor computeMode clockInstructionRate
        arch concurrentKernels pciDomainID pciBusID pciDeviceID maxSharedMemoryPerMultiProcessor
        isMultiGpuBoard canMapHostMemory gcnArchName integrated cooperativeLaunch
        cooperativeMultiDeviceLaunch maxTexture1DLinear maxTexture1D maxTexture2D maxTexture3D
        hdpMemFlushCntl hdpRegFlushCntl memPitch textureAlignment texturePitchAlignment
        kernelExecTimeoutEnabled ECCEnabled tccDriver cooperativeMultiDeviceUnmatchedFunc
        cooperativeMultiDeviceUnmatchedGridDim cooperativeMultiDeviceUnmatchedBlockDim
        cooperativeMultiDeviceUnmatchedSharedMem isLargeBar asicRevision managedMemory
        directManagedMemAccessFromHost concurrentManagedAccess pageableMemoryAccess
        pageableMemoryAccessUsesHostPageTables
    )
}
