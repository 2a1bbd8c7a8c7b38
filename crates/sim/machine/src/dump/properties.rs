//! The text of a `properties` file: a name and a number on each line.

use std::path::Path;

use crate::Error;
use crate::topology::node::Properties;

/// The keys that are kept. A capture cannot then give away an id that a later driver adds.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    // Of links, which most files are.
    "type", "version_major", "version_minor", "node_from", "node_to", "weight", "min_latency",
    "max_latency", "min_bandwidth", "max_bandwidth", "recommended_transfer_size",
    "recommended_sdma_engine_id_mask", "flags",
    // Of caches and memory banks.
    "processor_id_low", "level", "size", "cache_line_size", "cache_lines_per_tag", "association",
    "latency", "heap_type", "size_in_bytes", "width", "mem_clk_max",
    // Of nodes.
    "cpu_cores_count", "simd_count", "mem_banks_count", "caches_count", "io_links_count",
    "p2p_links_count", "cpu_core_id_base", "simd_id_base", "max_waves_per_simd", "lds_size_in_kb",
    "gds_size_in_kb", "num_gws", "wave_front_size", "array_count", "simd_arrays_per_engine",
    "cu_per_simd_array", "simd_per_cu", "max_slots_scratch_cu", "gfx_target_version", "vendor_id",
    "device_id", "location_id", "domain", "drm_render_minor", "hive_id", "num_sdma_engines",
    "num_sdma_xgmi_engines", "num_sdma_queues_per_engine", "num_cp_queues", "cwsr_size",
    "ctl_stack_size", "max_engine_clk_fcompute", "local_mem_size", "fw_version", "capability",
    "capability2", "debug_prop", "sdma_fw_version", "unique_id", "num_xcc",
    "max_engine_clk_ccompute",
];

pub(super) fn parse(file: &Path, text: &str) -> Result<Properties, Error> {
    let mut properties = Properties::default();
    for line in text.split(['\n', '\r']).map(str::trim) {
        let (name, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let Some(&key) = KEYS.iter().find(|key| key.eq_ignore_ascii_case(name)) else { continue };
        match value.trim().parse() {
            Ok(number) if properties.has(key) && properties.get(key) != number => {
                return Err(Error::key(file, key, "is given twice, with different values"));
            }
            Ok(number) => properties.set(key, number),
            Err(_) => {
                let problem = format!("must be a whole number, not `{}`", value.trim());
                return Err(Error::key(file, key, problem));
            }
        }
    }
    Ok(properties)
}
