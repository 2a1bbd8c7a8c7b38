//! `clGetDeviceInfo`.

use opencl_sys::*;
use rocdev_core::{FrontEnd, ImageLimits};

use super::{
    BUFFER_ALIGNMENT, Device, HOST_EXTENSIONS, MAX_GROUP_SIZE, QUEUE_PROPERTIES, VERSION, amd,
};
use crate::c::Out;
use crate::error::Result;
use crate::handle::Handle;
use crate::info::{Answer, answer, version};

const AMD_PCI_VENDOR: u32 = 0x1002;

const FLOATING_POINT: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

const ATOMICS: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

pub fn clGetDeviceInfo(
    device: Handle<Device>,
    name: cl_device_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let device = device.get()?;
    if name == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD {
        return amd::free_memory(&device, room)?.give(room, value, size);
    }
    let topics = [
        identity,
        location,
        execution,
        arithmetic,
        memory,
        images,
        absent_features,
        amd::attributes,
    ];
    let mut answers = topics.iter().map(|topic| topic(&device, name));
    answers.find_map(Result::ok).ok_or(crate::error::Error::InvalidValue)?.give(room, value, size)
}

fn identity(device: &Device, name: cl_device_info) -> Result<Answer> {
    let extensions = || device.extensions().chain(HOST_EXTENSIONS);
    let language = |(major, minor)| Answer::named_version("OpenCL C", version(major, minor));
    Ok(answer! { name;
        CL_DEVICE_TYPE => CL_DEVICE_TYPE_GPU,
        CL_DEVICE_NAME => device.gpu.properties().target.as_str(),
        CL_DEVICE_VENDOR => "Advanced Micro Devices, Inc.",
        CL_DEVICE_VENDOR_ID => AMD_PCI_VENDOR,
        CL_DEVICE_PLATFORM => device.platform,
        CL_DEVICE_PROFILE => "FULL_PROFILE",
        CL_DEVICE_VERSION => VERSION,
        CL_DEVICE_NUMERIC_VERSION => version(3, 0),
        CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION"),
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 ",
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Answer::list([(1, 0), (1, 1), (1, 2), (3, 0)].map(language)),
        CL_DEVICE_OPENCL_C_FEATURES =>
            Answer::list(device.features().map(|it| Answer::named_version(it, version(3, 0)))),
        CL_DEVICE_EXTENSIONS => extensions().collect::<Vec<_>>().join(" "),
        CL_DEVICE_EXTENSIONS_WITH_VERSION =>
            Answer::list(extensions().map(|it| Answer::named_version(it, version(1, 0)))),
        // The form for a driver that has not been through the conformance process.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00",
        CL_DEVICE_AVAILABLE => device.gpu.runtime().check().is_ok(),
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => compiler::version().is_ok(),
        CL_DEVICE_REFERENCE_COUNT => 1u32,
    })
}

fn location(device: &Device, name: cl_device_info) -> Result<Answer> {
    let gpu = device.gpu.properties();
    let place = gpu.pci_address;
    let uuid =
        |text: &str| Answer::list(text.bytes().chain([0; CL_UUID_SIZE_KHR]).take(CL_UUID_SIZE_KHR));
    Ok(answer! { name;
        CL_DEVICE_PCI_BUS_INFO_KHR =>
            Answer::list([place.domain, place.bus.into(), place.device.into(), place.function.into()]),
        // The same bytes as HIP's. A GPU with no serial number is known by its place.
        CL_DEVICE_UUID_KHR => match gpu.uuid.trim_start_matches("GPU-") {
            serial if serial.len() == CL_UUID_SIZE_KHR => uuid(serial),
            _ => uuid(&place.to_string()),
        },
        CL_DRIVER_UUID_KHR => uuid(concat!("rocdev ", env!("CARGO_PKG_VERSION"))),
        // These are for Windows.
        CL_DEVICE_LUID_VALID_KHR | CL_DEVICE_NODE_MASK_KHR => 0u32,
        CL_DEVICE_LUID_KHR => 0u64,
    })
}

fn execution(device: &Device, name: cl_device_info) -> Result<Answer> {
    let gpu = device.gpu.properties();
    Ok(answer! { name;
        CL_DEVICE_MAX_COMPUTE_UNITS => gpu.limits(FrontEnd::OpenCl).compute_units,
        CL_DEVICE_MAX_CLOCK_FREQUENCY => gpu.clock_mhz,
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32,
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::list(gpu.max_group_extent.map(u64::from)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => u64::from(MAX_GROUP_SIZE.min(gpu.max_group_size)),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => u64::from(gpu.wave_size),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => MAX_GROUP_SIZE.min(gpu.max_group_size).div_ceil(gpu.wave_size),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => true,
        CL_DEVICE_MAX_PARAMETER_SIZE => 4096usize,
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL,
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => QUEUE_PROPERTIES,
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1_000_000_000u64.div_ceil(gpu.wall_clock_hz.max(1)),
        CL_DEVICE_PRINTF_BUFFER_SIZE => 4usize << 20,
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true,
    })
}

fn arithmetic(_: &Device, name: cl_device_info) -> Result<Answer> {
    Ok(answer! { name;
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => 4u32,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => 2u32,
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => 1u32,
        CL_DEVICE_SINGLE_FP_CONFIG => FLOATING_POINT | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        CL_DEVICE_HALF_FP_CONFIG | CL_DEVICE_DOUBLE_FP_CONFIG => FLOATING_POINT,
        CL_DEVICE_ENDIAN_LITTLE => true,
    })
}

fn memory(device: &Device, name: cl_device_info) -> Result<Answer> {
    let gpu = device.gpu.properties();
    Ok(answer! { name;
        CL_DEVICE_ADDRESS_BITS => 64u32,
        CL_DEVICE_GLOBAL_MEM_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => gpu.memory_bytes,
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE
        | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE => device.max_allocation(),
        CL_DEVICE_MAX_CONSTANT_ARGS => 8u32,
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => BUFFER_ALIGNMENT as u32 * 8,
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => 128u32,
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE,
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => gpu.cache_line_bytes,
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => u64::from(gpu.l2_bytes),
        CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL,
        CL_DEVICE_LOCAL_MEM_SIZE => u64::from(gpu.lds_bytes),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => gpu.target.contains("sramecc+"),
        CL_DEVICE_HOST_UNIFIED_MEMORY => gpu.integrated,
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => true,
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS,
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        CL_DEVICE_SVM_CAPABILITIES => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            | if gpu.host_atomics { CL_DEVICE_SVM_ATOMICS } else { 0 }
            | if gpu.pageable_access { CL_DEVICE_SVM_FINE_GRAIN_SYSTEM } else { 0 },
        // Zero means the size of the type.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32,
    })
}

fn images(device: &Device, name: cl_device_info) -> Result<Answer> {
    let images = device.images();
    let limit = |pick: fn(ImageLimits) -> u32| u64::from(images.map_or(0, pick));
    let count = |count: u32| images.map_or(0, |_| count);
    Ok(answer! { name;
        CL_DEVICE_IMAGE_SUPPORT => images.is_some(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => limit(|it| it.extent_2d[0]),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => limit(|it| it.extent_2d[1]),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => limit(|it| it.extent_3d[0]),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => limit(|it| it.extent_3d[1]),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => limit(|it| it.extent_3d[2]),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => limit(|it| it.buffer_texels),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => limit(|it| it.layers),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => count(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => count(64),
        CL_DEVICE_MAX_SAMPLERS => count(16),
        // In texels, which may be of one byte.
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT =>
            if device.has_planes_of_buffers() { BUFFER_ALIGNMENT as u32 } else { 0 },
    })
}

/// The answers that say: no sub-devices, built-in kernels, intermediate languages, pipes or
/// device-side queues.
fn absent_features(_: &Device, name: cl_device_info) -> Result<Answer> {
    Ok(answer! { name;
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => "",
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION => Answer::EMPTY,
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => 0u64,
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS | CL_DEVICE_PIPE_SUPPORT | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS | CL_DEVICE_PIPE_MAX_PACKET_SIZE => 0u32,
    })
}
