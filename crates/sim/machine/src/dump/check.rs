//! Refuses dumps that ROCr or the simulator could not run on.

use std::collections::BTreeSet;
use std::path::Path;

use super::files::Files;
use crate::topology::MAX_GPUS;
use crate::topology::node::Node;
use crate::{Error, Topology};

/// What ROCr and the simulator divide by or size things with, and the largest value accepted.
const GPU_ESSENTIALS: &[(&str, u64)] = &[
    ("simd_count", 8192),
    ("simd_per_cu", 16),
    ("array_count", 256),
    ("simd_arrays_per_engine", 16),
    ("cu_per_simd_array", 256),
    ("max_waves_per_simd", 64),
    ("max_slots_scratch_cu", 256),
    ("wave_front_size", 64),
    ("lds_size_in_kb", 1024),
    ("gfx_target_version", 639_999),
];

pub(super) fn size(source: &Path, topology: &Topology) -> Result<(), Error> {
    // A CPU that has lost its properties will be given some.
    let has_cores = |node: &Node| {
        let key = "cpu_cores_count";
        !node.is_gpu() && (node.properties.get(key) > 0 || !node.properties.has(key))
    };
    let problem = match topology.gpu_nodes().count() {
        0 if topology.unreadable.is_empty() => "has no GPU node".into(),
        0 => "has no GPU node whose `properties` can be read".into(),
        gpus if gpus > MAX_GPUS => format!("has {gpus} GPUs; the limit is {MAX_GPUS}"),
        _ if !topology.nodes.iter().any(has_cores) => "has no CPU node with cores".into(),
        _ => return Ok(()),
    };
    Err(Error::file(source, problem))
}

pub(super) fn gpus(files: &Files, topology: &Topology) -> Result<(), Error> {
    let mut ids = BTreeSet::new();
    for (index, node) in topology.gpu_nodes() {
        let folder = files.path(&format!("nodes/{}", topology.original_number(index)));
        gpu(&folder, node)?;
        if !ids.insert(node.gpu_id) {
            let problem = "is the same as that of an earlier node";
            return Err(Error::file(&folder.join("gpu_id"), problem));
        }
    }
    Ok(())
}

fn gpu(folder: &Path, gpu: &Node) -> Result<(), Error> {
    let file = folder.join("properties");
    let get = |key| gpu.properties.get(key);
    for &(key, most) in GPU_ESSENTIALS {
        if !(1..=most).contains(&get(key)) {
            return Err(Error::key(&file, key, format!("must be given, from 1 to {most}")));
        }
    }
    for (key, part) in [
        ("simd_count", "simd_per_cu"),
        ("array_count", "simd_arrays_per_engine"),
        ("array_count", "num_xcc"),
    ] {
        if !get(key).is_multiple_of(get(part).max(1)) {
            return Err(Error::key(&file, key, format!("must be a multiple of `{part}`")));
        }
    }
    if gpu.mem_banks.iter().any(|bank| bank.get("size_in_bytes") > 1 << 40) {
        let problem = "must be at most 1 TiB";
        return Err(Error::key(&folder.join("mem_banks"), "size_in_bytes", problem));
    }
    // ROCr indexes an array with the level.
    if gpu.caches.iter().any(|cache| !(1..=4).contains(&cache.get("level"))) {
        return Err(Error::key(&folder.join("caches"), "level", "must be from 1 to 4"));
    }
    Ok(())
}
