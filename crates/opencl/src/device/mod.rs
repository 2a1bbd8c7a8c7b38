//! Devices, and what they can do.

mod amd;
mod info;

use std::sync::OnceLock;

pub use info::clGetDeviceInfo;
use opencl_sys::*;
use rocdev_core::{FrontEnd, ImageLimits};

use crate::c::{Address, Out};
use crate::error::Result;
use crate::handle::{Handle, object};

pub const VERSION: &str = concat!("OpenCL 3.0 rocdev ", env!("CARGO_PKG_VERSION"));

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

/// What the compiler assumes of a kernel that does not state its workgroup size.
pub const MAX_GROUP_SIZE: u32 = 256;

/// The alignment of every buffer, in bytes, and so of every sub-buffer's origin.
pub const BUFFER_ALIGNMENT: usize = 256;

/// Those of the language that every device has.
const EXTENSIONS: [&str; 12] = [
    "cl_amd_media_ops",
    "cl_amd_media_ops2",
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroups",
];

/// And every device with images.
const IMAGE_EXTENSIONS: [&str; 4] = [
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_mipmap_image",
    "cl_khr_mipmap_image_writes",
];

/// Those that add only calls and queries.
const HOST_EXTENSIONS: [&str; 6] = [
    "cl_amd_assembly_program",
    "cl_amd_copy_buffer_p2p",
    "cl_amd_device_attribute_query",
    "cl_khr_device_uuid",
    "cl_khr_icd",
    "cl_khr_pci_bus_info",
];

/// The optional parts of OpenCL C 3.0 that every device has.
const FEATURES: [&str; 10] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

pub struct Device {
    pub gpu: rocdev_core::Device,
    /// The handle of its platform.
    pub platform: Address,
    /// The handles of the other devices whose memory it can reach.
    pub peers: OnceLock<Vec<Address>>,
}
object!(Device, InvalidDevice);

impl Device {
    pub fn images(&self) -> Option<ImageLimits> {
        self.gpu.properties().limits(FrontEnd::OpenCl).images
    }

    /// The extensions of the language, which the compiler is told of too.
    pub fn extensions(&self) -> impl Iterator<Item = &'static str> {
        let images = self.images().map(|_| IMAGE_EXTENSIONS);
        let views = self.has_planes_of_buffers().then_some("cl_khr_image2d_from_buffer");
        EXTENSIONS.into_iter().chain(images.into_iter().flatten()).chain(views)
    }

    /// Whether a buffer can be seen as a 2D image, with a row pitch that the program chooses.
    pub fn has_planes_of_buffers(&self) -> bool {
        self.images().is_some() && self.gpu.properties().architecture.describes_image_pitch(false)
    }

    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        let images =
            ["__opencl_c_3d_image_writes", "__opencl_c_images", "__opencl_c_read_write_images"];
        FEATURES.into_iter().chain(self.images().map(|_| images).into_iter().flatten())
    }

    /// As in ROCm, 85% of the memory: the rest is left for code, scratch and other buffers.
    pub fn max_allocation(&self) -> usize {
        (self.gpu.properties().memory_bytes * 85 / 100) as usize / BUFFER_ALIGNMENT
            * BUFFER_ALIGNMENT
    }
}

/// Serves to retain and to release: root devices, the only kind here, are not counted.
pub fn clRetainDevice(device: Handle<Device>) -> Result {
    device.get().map(drop)
}

/// Profiling time stamps are converted to the host's clock, so the two timers are one.
pub fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    on_device: Out<u64>,
    on_host: Out<u64>,
) -> Result {
    clGetHostTimer(device, on_host)?;
    on_device.set(on_host.get()?)
}

pub fn clGetHostTimer(device: Handle<Device>, time: Out<u64>) -> Result {
    time.set(device.get()?.gpu.runtime().time()?.as_nanos() as u64)
}
