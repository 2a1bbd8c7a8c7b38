//! A GPU node, decoded for those who do not speak the driver's terms.

use super::link::Link;
use super::node::{CAPABILITY_SRAM_ECC, Node};

/// A bit for each GPU, by its place in [`Topology::gpus`](super::Topology::gpus).
pub type GpuSet = u128;

/// One GPU, or one partition of a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gpu {
    /// Its node number in the topology.
    pub node: usize,
    /// The driver's id for it, never zero in a [`Machine`](crate::Machine).
    pub id: u32,
    /// The chip's serial number, which its partitions share, or zero.
    pub unique_id: u64,
    /// Its marketing name.
    pub name: String,
    /// Its processor, such as `gfx90a`.
    pub target: String,
    /// Such as `0000:c1:00.0`. The last digit tells partitions apart.
    pub pci_address: String,
    /// The N of `/dev/dri/renderDN`.
    pub render_minor: u32,
    /// Its active compute units.
    pub compute_units: u32,
    /// The shader engines over which the compute units are spread.
    pub shader_engines: u32,
    /// The dies (XCCs) over which the shader engines are spread; at least one.
    pub xccs: u32,
    /// The most waves that one compute unit holds.
    pub waves_per_unit: u32,
    /// The LDS of one compute unit.
    pub lds_bytes: u32,
    /// Whether its registers have error correction (`sramecc`).
    pub sram_ecc: bool,
    /// The shader clock.
    pub clock_mhz: u32,
    /// The size of its memory.
    pub vram_bytes: u64,
    /// Whether the CPU can map all of that memory.
    pub large_bar: bool,
    /// Whether its atomics reach host memory.
    pub host_atomics: bool,
    /// The CPU node to which it has the shortest link.
    pub nearest_cpu: Option<usize>,
    /// The nodes to which it has a link.
    pub linked_nodes: Vec<usize>,
}

impl Gpu {
    /// Whether it is part of a Ryzen processor, and has no memory but the system's.
    pub fn is_integrated(&self) -> bool {
        const APUS: [&str; 11] = [
            "gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx1150",
            "gfx1151", "gfx1152", "gfx1153",
        ];
        APUS.contains(&self.target.as_str())
    }

    pub(super) fn of(index: usize, nodes: &[Node]) -> Self {
        let node = &nodes[index];
        let get = |key| node.properties.get(key) as u32;
        let to_cpus = node.links().filter(|(to, _)| !nodes[*to].is_gpu());
        let host: Option<(usize, Link)> = to_cpus.min_by_key(|(_, link)| link.weight);
        let [slot, bus, ..] = get("location_id").to_le_bytes();
        let sizes = node.mem_banks.iter().map(|bank| bank.get("size_in_bytes"));
        Self {
            node: index,
            id: node.gpu_id,
            unique_id: node.properties.get("unique_id"),
            name: node.name.clone(),
            target: target_name(get("gfx_target_version")),
            pci_address: format!("{:04x}:{bus:02x}:{:02x}.{}", get("domain"), slot >> 3, slot & 7),
            render_minor: get("drm_render_minor"),
            compute_units: get("simd_count") / get("simd_per_cu").max(1),
            shader_engines: get("array_count") / get("simd_arrays_per_engine").max(1),
            xccs: get("num_xcc").max(1),
            waves_per_unit: get("max_waves_per_simd").saturating_mul(get("simd_per_cu")),
            lds_bytes: get("lds_size_in_kb").saturating_mul(1024),
            sram_ecc: node.properties.get("capability") & CAPABILITY_SRAM_ECC != 0,
            clock_mhz: get("max_engine_clk_fcompute"),
            vram_bytes: sizes.fold(0, u64::saturating_add),
            large_bar: node.has_large_bar(),
            host_atomics: host.is_some_and(|(_, link)| link.has_atomics()),
            nearest_cpu: host.map(|(cpu, _)| cpu),
            linked_nodes: node.links().map(|(to, _)| to).collect(),
        }
    }
}

/// The driver writes major, minor and stepping as two decimal digits each.
fn target_name(version: u32) -> String {
    format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100)
}
