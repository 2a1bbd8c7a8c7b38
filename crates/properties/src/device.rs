//! What one GPU is.

use std::fmt;

use hsa::{Agent, Query};

use crate::{Architecture, ImageLimits, Options};

/// The fixed facts about a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The marketing name, such as `AMD Instinct MI210`.
    pub name: String,
    /// The target id that code must match, such as `gfx90a:sramecc+:xnack-`.
    pub target: String,
    /// The version in the target's processor name.
    pub architecture: Architecture,
    /// `GPU-` and 16 hexadecimal digits, or `GPU-XX` for a chip without a serial number.
    pub uuid: String,
    /// Where it sits on the PCI bus.
    pub pci_address: PciAddress,
    /// The PCI device id.
    pub chip_id: u32,
    /// The silicon revision.
    pub asic_revision: u32,
    /// The dies (XCCs) over which its compute units are spread.
    pub dies: u32,
    /// Whether it is part of the CPU's package and shares its memory.
    pub integrated: bool,
    /// Whether each unit below is a workgroup processor: a pair of compute units, as from gfx10.
    pub wgp_mode: bool,
    /// Compute units or, in WGP mode, workgroup processors.
    pub compute_units: u32,
    /// How many of those a cooperative launch may use. Zero if it cannot launch one.
    pub cooperative_compute_units: u32,
    /// SIMDs in each of those units.
    pub simds_per_unit: u32,
    /// Waves that each of those units can hold.
    pub waves_per_unit: u32,
    /// Work-items in a wave of the native size.
    pub wave_size: u32,
    /// The most work-items in a workgroup.
    pub max_group_size: u32,
    /// The most work-items along each axis of a workgroup.
    pub max_group_extent: [u32; 3],
    /// The most local data share (shared memory) that a workgroup may have, in bytes.
    pub lds_bytes: u32,
    /// The top speed of the compute units.
    pub clock_mhz: u32,
    /// The rate of the constant clock that kernels can read.
    pub wall_clock_hz: u64,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The top speed of its memory.
    pub memory_clock_mhz: u32,
    /// The width of its memory bus.
    pub memory_bus_bits: u32,
    /// The size of each unit's first-level cache.
    pub l1_bytes: u32,
    /// The size of the second-level cache.
    pub l2_bytes: u32,
    /// The size of a cache line.
    pub cache_line_bytes: u32,
    /// DMA engines for copies to and from the host.
    pub copy_engines: u32,
    /// Whether the CPU can read and write all of its memory directly.
    pub large_bar: bool,
    /// Whether its atomics reach host memory, which `printf` and `malloc` in kernels need.
    pub host_atomics: bool,
    /// Whether managed memory migrates (HMM). If not, it stays pinned on the host.
    pub managed_memory: bool,
    /// Whether kernels can use any host pointer (HMM with XNACK).
    pub pageable_access: bool,
    /// Whether the CPU can use managed pages in this GPU's memory without moving them.
    pub direct_managed_access: bool,
    /// Whether addresses can be reserved and mapped separately.
    pub virtual_memory: bool,
    /// The id of the NUMA node that supplies its host memory.
    pub nearest_cpu_node: u32,
    /// The largest images, if it has image hardware. See also [`Properties::limits`].
    pub images: Option<ImageLimits>,
}

/// A place on the PCI bus. Displays as `0000:c1:00.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    /// The segment.
    pub domain: u32,
    /// The bus.
    pub bus: u8,
    /// The slot.
    pub device: u8,
    /// The function, which tells the partitions of one GPU apart.
    pub function: u8,
}

/// The properties that follow from a GPU's place in the machine, not from its agent alone.
pub(crate) struct Placement {
    pub memory_bytes: u64,
    pub lds_bytes: u32,
    pub large_bar: bool,
    pub host_atomics: bool,
    pub nearest_cpu_node: u32,
}

impl Properties {
    /// Asks ROCr about `gpu`. `None` if it is older than gfx9, or not named like an AMD GPU.
    pub(crate) fn query(
        system: hsa::System,
        gpu: Agent,
        placement: Placement,
        options: &Options,
    ) -> hsa::Result<Option<Self>> {
        let isa = gpu.isa_name()?;
        let target = isa.rsplit("--").next().unwrap_or(&isa).to_owned();
        let architecture = Architecture::parse(processor_of(&target));
        let Some(architecture) = architecture.filter(|architecture| architecture.major >= 9) else {
            return Ok(None);
        };
        let wgp_mode = architecture.pairs_compute_units() && !options.ignore_pairing;
        let paired = if wgp_mode { 2 } else { 1 };
        let cooperative_units = match gpu.get(Query::COOPERATIVE_QUEUES)? {
            0 => 0,
            _ => gpu.get(Query::COOPERATIVE_COMPUTE_UNITS)?,
        };
        let [l1_bytes, l2_bytes, ..] = gpu.get(Query::CACHE_BYTES)?;
        Ok(Some(Self {
            name: gpu.text(Query::PRODUCT_NAME)?,
            target,
            architecture,
            uuid: gpu.text(Query::UUID)?,
            pci_address: PciAddress::new(
                gpu.get(Query::PCI_DOMAIN)?,
                gpu.get(Query::PCI_LOCATION)?,
            ),
            chip_id: gpu.get(Query::CHIP_ID)?,
            asic_revision: gpu.get(Query::ASIC_REVISION)?,
            // ROCm 6.0 does not know these two queries.
            dies: gpu.get(Query::DIES).unwrap_or(1),
            integrated: gpu.get(Query::MEMORY_PROPERTIES).is_ok_and(|flags| flags[0] != 0),
            wgp_mode,
            compute_units: gpu.get(Query::COMPUTE_UNITS)? / paired,
            cooperative_compute_units: cooperative_units / paired,
            simds_per_unit: gpu.get(Query::SIMDS_PER_UNIT)? * paired,
            waves_per_unit: gpu.get(Query::WAVES_PER_UNIT)? * paired,
            wave_size: gpu.get(Query::WAVE_SIZE)?,
            max_group_size: gpu.get(Query::MAX_GROUP_SIZE)?,
            max_group_extent: gpu.get(Query::MAX_GROUP_EXTENT)?.map(u32::from),
            lds_bytes: placement.lds_bytes,
            clock_mhz: gpu.get(Query::CLOCK_MHZ)?,
            wall_clock_hz: gpu.get(Query::WALL_CLOCK_HZ)?,
            memory_bytes: placement.memory_bytes,
            memory_clock_mhz: gpu.get(Query::MEMORY_CLOCK_MHZ)?,
            memory_bus_bits: gpu.get(Query::MEMORY_BUS_BITS)?,
            l1_bytes,
            l2_bytes,
            cache_line_bytes: gpu.get(Query::CACHE_LINE_BYTES)?,
            copy_engines: gpu.get(Query::COPY_ENGINES)?,
            large_bar: placement.large_bar,
            host_atomics: placement.host_atomics,
            managed_memory: system.has_svm(),
            pageable_access: system.has_svm() && system.gpus_fault_in_host_pages(),
            direct_managed_access: gpu.get(Query::SVM_DIRECT_HOST_ACCESS)? != 0,
            virtual_memory: system.has_virtual_memory(),
            nearest_cpu_node: placement.nearest_cpu_node,
            images: ImageLimits::query(gpu),
        }))
    }

    /// The target without its features, such as `gfx90a`.
    pub fn processor(&self) -> &str {
        processor_of(&self.target)
    }
}

fn processor_of(target: &str) -> &str {
    target.split_once(':').map_or(target, |(processor, _)| processor)
}

impl PciAddress {
    fn new(domain: u32, location: u32) -> Self {
        let [slot, bus, ..] = location.to_le_bytes();
        Self { domain, bus, device: slot >> 3, function: slot & 7 }
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{}", self.domain, self.bus, self.device, self.function)
    }
}
