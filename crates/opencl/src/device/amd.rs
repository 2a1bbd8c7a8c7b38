//! The queries of AMD's extensions. Programs tune themselves by the answers, so they are ROCm's.

use opencl_sys::*;

use super::{Device, MAX_GROUP_SIZE};
use crate::error::Result;
use crate::info::{Answer, answer};

const MAX_REAL_TIME_COMPUTE_QUEUES: cl_device_info = 0x404D;
const MAX_REAL_TIME_COMPUTE_UNITS: cl_device_info = 0x404E;
const REAL_TIME_COMPUTE_UNITS_GRANULARITY: cl_device_info = 0x403A;
const NUM_P2P_DEVICES: cl_device_info = 0x4088;
const P2P_DEVICES: cl_device_info = 0x4089;

const TOPOLOGY_TYPE_PCIE: u32 = 1;
const MEMORY_CHANNEL_BITS: u32 = 32;

pub fn attributes(device: &Device, name: cl_device_info) -> Result<Answer> {
    let gpu = device.gpu.properties();
    let peers = device.peers.get().map_or(&[][..], Vec::as_slice);
    Ok(answer! { name;
        CL_DEVICE_BOARD_NAME_AMD => gpu.name.as_str(),
        CL_DEVICE_PCIE_ID_AMD => gpu.chip_id,
        CL_DEVICE_TOPOLOGY_AMD => {
            let place = [gpu.pci_address.bus, gpu.pci_address.device, gpu.pci_address.function];
            Answer::list([&TOPOLOGY_TYPE_PCIE.to_ne_bytes()[..], &[0; 17], &place].concat())
        },
        CL_DEVICE_GFXIP_MAJOR_AMD => gpu.architecture.major,
        CL_DEVICE_GFXIP_MINOR_AMD => gpu.architecture.minor,
        CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD => gpu.simds_per_unit,
        CL_DEVICE_SIMD_WIDTH_AMD => if gpu.architecture.major < 10 { 16u32 } else { 32 },
        CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD => 1u32,
        CL_DEVICE_WAVEFRONT_WIDTH_AMD => gpu.wave_size,
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD => u64::from(MAX_GROUP_SIZE),
        CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD => u64::from(gpu.max_group_size),
        CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD => gpu.memory_bus_bits / MEMORY_CHANNEL_BITS,
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD => 4u32,
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD => 256u32,
        CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD => gpu.lds_bytes,
        CL_DEVICE_LOCAL_MEM_BANKS_AMD => 32u32,
        CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD => 16usize << 10,
        // Time stamps are on the host's clock already.
        CL_DEVICE_PROFILING_TIMER_OFFSET_AMD => 0u64,
        CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD => false,
        CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD => 8u32,
        // No queue can reserve compute units.
        MAX_REAL_TIME_COMPUTE_QUEUES | MAX_REAL_TIME_COMPUTE_UNITS
        | REAL_TIME_COMPUTE_UNITS_GRANULARITY => 0u32,
        NUM_P2P_DEVICES => peers.len() as u32,
        P2P_DEVICES => Answer::list(peers.iter().copied()),
    })
}

/// The free memory and its largest block, in KiB, or just the first if `room` is for one number.
pub fn free_memory(device: &Device, room: usize) -> Result<Answer> {
    // A block needs no pages that follow each other, so it can be all of it.
    let free = device.gpu.memory_usage()?.free >> 10;
    Ok(Answer::list(vec![free; if room == size_of::<usize>() { 1 } else { 2 }]))
}
