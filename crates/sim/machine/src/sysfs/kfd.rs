//! The compute driver's own device, and its topology.

use super::{Device, Entry, Files};
use crate::Topology;
use crate::model::Model;
use crate::topology::link::Link;
use crate::topology::node::{Node, Properties};

pub(super) const FOLDER: &str = "/sys/devices/virtual/kfd/kfd";
/// That of ROCm 6.3's driver, whose ioctls are the ones simulated.
pub(super) const DRIVER_VERSION: &str = "6.10.5";

/// The driver lists these for every node. ROCr takes an absent key for zero, but other tools do not.
#[rustfmt::skip]
const ALWAYS_LISTED: &[&str] = &[
    "cpu_cores_count", "simd_count", "mem_banks_count", "caches_count", "io_links_count",
    "cpu_core_id_base", "simd_id_base", "max_waves_per_simd", "lds_size_in_kb", "gds_size_in_kb",
    "num_gws", "wave_front_size", "array_count", "simd_arrays_per_engine", "cu_per_simd_array",
    "simd_per_cu", "max_slots_scratch_cu", "gfx_target_version", "vendor_id", "device_id",
    "location_id", "domain", "drm_render_minor", "hive_id", "num_sdma_engines",
    "num_sdma_xgmi_engines", "num_sdma_queues_per_engine", "num_cp_queues",
];

/// Likewise for every link.
#[rustfmt::skip]
const OF_EVERY_LINK: &[&str] = &[
    "version_major", "version_minor", "min_latency", "max_latency", "max_bandwidth",
    "recommended_transfer_size", "flags",
];

/// Calls `visit` for each key that the driver always lists, with the value that it has unless the
/// machine gives one.
pub(crate) fn for_each_default(
    node: &mut Node,
    visit: impl Fn(&mut Properties, &'static str, u64),
) {
    let one_link = Model::of(&node.properties).xgmi_bandwidth;
    ALWAYS_LISTED.iter().for_each(|key| visit(&mut node.properties, key, 0));
    for entry in node.io_links.iter_mut().chain(&mut node.p2p_links) {
        // RCCL counts xGMI links by the ratio of the two bandwidths.
        let link = Link::of(entry, false);
        visit(
            entry,
            "min_bandwidth",
            if link.is_pcie() { 0 } else { link.bandwidth.min(one_link) },
        );
        OF_EVERY_LINK.iter().for_each(|key| visit(entry, key, 0));
    }
}

impl Files {
    pub(super) fn add_kfd(&mut self, topology: &Topology) {
        let (major, minor) = Device::Kfd.numbers();
        self.add("/dev/kfd", Entry::Device(Device::Kfd));
        self.line(&format!("{FOLDER}/dev"), format!("{major}:{minor}"));
        self.link("/sys/class/kfd/kfd", FOLDER);

        let mut shown = topology.clone();
        for (index, node) in shown.nodes.iter_mut().enumerate() {
            node.board.clear();
            for_each_default(node, Properties::set_if_absent);
            for folder in ["caches", "io_links", "mem_banks", "p2p_links", "perf"] {
                self.add(&format!("{FOLDER}/topology/nodes/{index}/{folder}"), Entry::Folder);
            }
        }
        for (path, text) in shown.files() {
            self.add(&format!("{FOLDER}/topology/{path}"), Entry::File(text.into()));
        }
    }
}
