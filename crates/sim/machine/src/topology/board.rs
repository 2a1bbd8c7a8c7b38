//! What a GPU's PCI folder says of it, beyond what the topology has.

use std::collections::BTreeMap;

/// The files that a capture keeps. None of them tells one card from another of its kind.
pub(crate) const KEPT: [&str; 15] = [
    "class",
    "current_compute_partition",
    "current_link_speed",
    "current_link_width",
    "current_memory_partition",
    "max_link_speed",
    "max_link_width",
    "mem_info_vis_vram_total",
    "mem_info_vram_vendor",
    "numa_node",
    "product_name",
    "revision",
    "subsystem_device",
    "subsystem_vendor",
    "vbios_version",
];

/// The line that each of those files had on a real machine.
pub(crate) type Board = BTreeMap<&'static str, String>;

/// Those of the files that `read` finds.
pub(crate) fn read(read: impl Fn(&str) -> Option<String>) -> Board {
    let line = |name| Some(read(name)?.lines().next()?.trim().to_owned());
    KEPT.into_iter().filter_map(|name| Some((name, line(name)?))).collect()
}
