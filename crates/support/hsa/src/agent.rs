//! CPUs and GPUs, and typed queries of their attributes.

use std::ffi::CStr;
use std::marker::PhantomData;

use bytemuck::Pod;
use hsa_sys as sys;

use crate::error::{ask, call};
use crate::system::{api, collect};
use crate::{Pool, Result, Status, fence};

/// A CPU node or a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Agent(u64);

/// What an [`Agent`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentKind {
    /// A NUMA node of the host.
    Cpu,
    /// A GPU.
    Gpu,
    /// An accelerator that runs no GPU code, such as an NPU.
    Other,
}

/// An attribute of an agent whose value is a `T`.
#[derive(Clone, Copy, Debug)]
pub struct Query<T>(u32, PhantomData<T>);

macro_rules! queries {
    ($($name:ident: $type:ty = $attribute:ident;)*) => {$(
        impl Query<$type> {
            #[doc = concat!("`", stringify!($attribute), "`")]
            pub const $name: Self = Self(sys::$attribute, PhantomData);
        }
    )*};
}

queries! {
    PRODUCT_NAME: [u8; 64] = HSA_AMD_AGENT_INFO_PRODUCT_NAME;
    UUID: [u8; 64] = HSA_AMD_AGENT_INFO_UUID;
    NODE: u32 = HSA_AMD_AGENT_INFO_DRIVER_NODE_ID;
    CHIP_ID: u32 = HSA_AMD_AGENT_INFO_CHIP_ID;
    DIES: u32 = HSA_AMD_AGENT_INFO_NUM_XCC;
    ASIC_REVISION: u32 = HSA_AMD_AGENT_INFO_ASIC_REVISION;
    PCI_DOMAIN: u32 = HSA_AMD_AGENT_INFO_DOMAIN;
    PCI_LOCATION: u32 = HSA_AMD_AGENT_INFO_BDFID;
    COMPUTE_UNITS: u32 = HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT;
    COOPERATIVE_COMPUTE_UNITS: u32 = HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT;
    SIMDS_PER_UNIT: u32 = HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU;
    WAVES_PER_UNIT: u32 = HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU;
    WAVE_SIZE: u32 = HSA_AGENT_INFO_WAVEFRONT_SIZE;
    MAX_GROUP_SIZE: u32 = HSA_AGENT_INFO_WORKGROUP_MAX_SIZE;
    MAX_GROUP_EXTENT: [u16; 3] = HSA_AGENT_INFO_WORKGROUP_MAX_DIM;
    MAX_QUEUE_PACKETS: u32 = HSA_AGENT_INFO_QUEUE_MAX_SIZE;
    COOPERATIVE_QUEUES: u8 = HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES;
    CLOCK_MHZ: u32 = HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY;
    WALL_CLOCK_HZ: u64 = HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY;
    MEMORY_CLOCK_MHZ: u32 = HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY;
    MEMORY_BUS_BITS: u32 = HSA_AMD_AGENT_INFO_MEMORY_WIDTH;
    MEMORY_PROPERTIES: [u8; 8] = HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES;
    AVAILABLE_MEMORY: u64 = HSA_AMD_AGENT_INFO_MEMORY_AVAIL;
    CACHE_BYTES: [u32; 4] = HSA_AGENT_INFO_CACHE_SIZE;
    CACHE_LINE_BYTES: u32 = HSA_AMD_AGENT_INFO_CACHELINE_SIZE;
    COPY_ENGINES: u32 = HSA_AMD_AGENT_INFO_NUM_SDMA_ENG;
    SVM_DIRECT_HOST_ACCESS: u8 = HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS;
    IMAGE_1D: [u32; 3] = HSA_EXT_AGENT_INFO_IMAGE_1D_MAX_ELEMENTS;
    IMAGE_BUFFER: [u32; 3] = HSA_EXT_AGENT_INFO_IMAGE_1DB_MAX_ELEMENTS;
    IMAGE_2D: [u32; 3] = HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS;
    IMAGE_3D: [u32; 3] = HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS;
    IMAGE_LAYERS: [u32; 3] = HSA_EXT_AGENT_INFO_IMAGE_ARRAY_MAX_LAYERS;
}

/// ROCm 7 declares these, and an earlier ROCr refuses them.
impl Query<u64> {
    /// `HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX`
    pub const MAX_SCRATCH_LIMIT: Self = Self(0xa116, PhantomData);
    /// `HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT`
    pub const SCRATCH_LIMIT: Self = Self(0xa117, PhantomData);
}

impl Agent {
    pub(crate) fn from_raw(raw: sys::hsa_agent_t) -> Self {
        Self(raw.handle)
    }

    /// ROCr writes a null handle where it has no agent to name.
    pub(crate) fn from_nullable(handle: u64) -> Option<Self> {
        (handle != 0).then_some(Self(handle))
    }

    pub(crate) fn raw(self) -> sys::hsa_agent_t {
        sys::hsa_agent_t { handle: self.0 }
    }

    /// The value of an attribute.
    pub fn get<T: Pod>(self, query: Query<T>) -> Result<T> {
        // SAFETY: a `Query<T>` names an attribute no larger than `T`, and any bytes are a `T`.
        unsafe { ask!(hsa_agent_get_info(self.raw(), query.0)) }
    }

    /// The value of an attribute that is text.
    pub fn text(self, query: Query<[u8; 64]>) -> Result<String> {
        self.get(query).map(|bytes| until_nul(&bytes))
    }

    /// Whether this is a CPU, a GPU or neither.
    pub fn kind(self) -> Result<AgentKind> {
        Ok(match self.get(Query(sys::HSA_AGENT_INFO_DEVICE, PhantomData))? {
            sys::HSA_DEVICE_TYPE_CPU => AgentKind::Cpu,
            sys::HSA_DEVICE_TYPE_GPU => AgentKind::Gpu,
            _ => AgentKind::Other,
        })
    }

    /// The full name of a GPU's instruction set, such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub fn isa_name(self) -> Result<String> {
        let isa = sys::hsa_isa_t { handle: self.get(Query(sys::HSA_AGENT_INFO_ISA, PhantomData))? };
        // SAFETY: the length is a `u32`, and the name gets that much room and a byte more.
        unsafe {
            let length: u32 = ask!(hsa_isa_get_info_alt(isa, sys::HSA_ISA_INFO_NAME_LENGTH))?;
            let mut name = vec![0u8; length as usize + 1];
            call!(hsa_isa_get_info_alt(isa, sys::HSA_ISA_INFO_NAME, name.as_mut_ptr().cast()))?;
            Ok(until_nul(&name))
        }
    }

    /// The memory pools that this agent owns.
    pub fn pools(self) -> Result<Vec<Pool>> {
        let mut pools = Vec::<sys::hsa_amd_memory_pool_t>::new();
        let list = (&raw mut pools).cast();
        // SAFETY: `collect` gets the vector that it expects, only during the call.
        unsafe { call!(hsa_amd_agent_iterate_memory_pools(self.raw(), Some(collect), list))? };
        Ok(pools.into_iter().map(|pool| Pool(pool.handle)).collect())
    }

    /// A GPU's HDP flush registers, if the driver has mapped both.
    pub fn hdp_registers(self) -> Option<HdpRegisters> {
        let [memory, registers]: [usize; 2] =
            self.get(Query(sys::HSA_AMD_AGENT_INFO_HDP_FLUSH, PhantomData)).ok()?;
        (memory != 0 && registers != 0).then_some(HdpRegisters { memory, registers })
    }

    /// Sets the most scratch memory that a queue keeps between dispatches.
    pub fn set_scratch_limit(self, bytes: usize) -> Result<()> {
        let status = match sys::set_scratch_limit(api()) {
            // SAFETY: ROCr checks both arguments.
            Some(set) => unsafe { set(self.raw(), bytes) },
            None => sys::HSA_STATUS_ERROR_INVALID_ARGUMENT,
        };
        Status::check("hsa_amd_agent_set_async_scratch_limit", status)
    }

    /// Converts a reading of this GPU's clock to the system clock.
    pub fn system_ticks(self, gpu_ticks: u64) -> Result<u64> {
        // SAFETY: the answer is a `u64`.
        unsafe { ask!(hsa_amd_profiling_convert_tick_to_system_domain(self.raw(), gpu_ticks)) }
    }
}

/// The registers that flush a GPU's host data path, the cache between the PCIe bus and VRAM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HdpRegisters {
    memory: usize,
    registers: usize,
}

impl HdpRegisters {
    /// The addresses of `HDP_MEM_FLUSH_CNTL` and `HDP_REG_FLUSH_CNTL`.
    pub fn addresses(self) -> [usize; 2] {
        [self.memory, self.registers]
    }

    /// Returns once the CPU's earlier writes to VRAM have arrived.
    pub fn flush(self) {
        let register = self.memory as *mut u32;
        fence::stores();
        // SAFETY: ROCr keeps the register mapped for the life of the process.
        unsafe {
            register.write_volatile(1);
            // The write is posted; a read of the same register cannot overtake it.
            register.read_volatile();
        }
    }
}

fn until_nul(bytes: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes);
    String::from_utf8_lossy(text).into_owned()
}
