//! Machines from dumps of a real `/sys/class/kfd/kfd/topology`.

mod files;
mod gaps;

use std::collections::BTreeSet;
use std::path::Path;

use self::files::Files;
use crate::machine::{MAX_GPUS, MAX_NODES};
use crate::node::{Node, Properties};
use crate::{Error, Machine};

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

pub(crate) fn load_folder(folder: &Path) -> Result<Machine, Error> {
    machine(folder, &Files::from_folder(folder)?)
}

pub(crate) fn load_archive(archive: &Path) -> Result<Machine, Error> {
    machine(archive, &Files::from_archive(archive)?)
}

fn machine(source: &Path, files: &Files) -> Result<Machine, Error> {
    let count = files.count("nodes");
    if count > MAX_NODES {
        return Err(Error::file(source, format!("has {count} nodes; the limit is {MAX_NODES}")));
    }
    let mut nodes =
        (0..count).map(|index| node(files, index, count)).collect::<Result<Vec<_>, _>>()?;
    for (kind, is_gpu) in [("CPU", false), ("GPU", true)] {
        if !nodes.iter().any(|node| node.is_gpu() == is_gpu) {
            return Err(Error::file(source, format!("has no {kind} node")));
        }
    }
    let gpus = nodes.iter().filter(|node| node.is_gpu()).count();
    if gpus > MAX_GPUS {
        return Err(Error::file(source, format!("has {gpus} GPUs; the limit is {MAX_GPUS}")));
    }
    let notes = gaps::fill(&mut nodes);
    let mut ids = BTreeSet::new();
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_gpu()) {
        check_gpu(files, index, node, &nodes)?;
        if !ids.insert(node.gpu_id) {
            let file = files.path(&format!("nodes/{index}/gpu_id"));
            return Err(Error::file(&file, "is the same as that of an earlier node"));
        }
    }
    let name = source.file_name().unwrap_or(source.as_os_str()).to_string_lossy();
    let name = name.trim_end_matches(".tar.gz").into();
    Ok(Machine::new(name, nodes, true, notes))
}

fn node(files: &Files, index: usize, nodes: usize) -> Result<Node, Error> {
    let list = |folder: &str| -> Result<Vec<Properties>, Error> {
        let folder = format!("nodes/{index}/{folder}");
        let entry = |entry| files.properties(&format!("{folder}/{entry}/properties"));
        (0..files.count(&folder)).map(entry).collect()
    };
    let mut linked = BTreeSet::from([index as u64]);
    let mut links = |folder: &str| {
        let links = list(folder)?;
        for (entry, link) in links.iter().enumerate() {
            let file = files.path(&format!("nodes/{index}/{folder}/{entry}/properties"));
            let to = link.get("node_to");
            if link.get("node_from") != index as u64 {
                return Err(Error::key(&file, "node_from", format!("must be {index}")));
            } else if !link.has("node_to") || to >= nodes as u64 {
                return Err(Error::key(&file, "node_to", "must name a node of the dump"));
            } else if !linked.insert(to) {
                return Err(Error::key(&file, "node_to", "names this node, or one already linked"));
            }
        }
        Ok(links)
    };
    let mut node = Node {
        properties: files.properties(&format!("nodes/{index}/properties"))?,
        io_links: links("io_links")?,
        p2p_links: links("p2p_links")?,
        mem_banks: list("mem_banks")?,
        caches: list("caches")?,
        ..Node::default()
    };
    if node.is_gpu() {
        node.gpu_id = files.number(&format!("nodes/{index}/gpu_id"))?.unwrap_or(0);
    } else if node.properties.get("cpu_cores_count") == 0 {
        let file = files.path(&format!("nodes/{index}/properties"));
        return Err(Error::key(&file, "cpu_cores_count", "or `simd_count` must be above 0"));
    }
    Ok(node)
}

fn check_gpu(files: &Files, index: usize, gpu: &Node, nodes: &[Node]) -> Result<(), Error> {
    let file = files.path(&format!("nodes/{index}/properties"));
    let get = |key| gpu.properties.get(key);
    for &(key, most) in GPU_ESSENTIALS {
        if !(1..=most).contains(&get(key)) {
            return Err(Error::key(&file, key, format!("must be given, from 1 to {most}")));
        }
    }
    for (key, part) in [("simd_count", "simd_per_cu"), ("array_count", "simd_arrays_per_engine")] {
        if get(key) % get(part) != 0 {
            return Err(Error::key(&file, key, format!("must be a multiple of `{part}`")));
        }
    }
    for (entry, bank) in gpu.mem_banks.iter().enumerate() {
        if !(1..=1 << 40).contains(&bank.get("size_in_bytes")) {
            let file = files.path(&format!("nodes/{index}/mem_banks/{entry}/properties"));
            return Err(Error::key(&file, "size_in_bytes", "must be above 0 and at most 1 TiB"));
        }
    }
    if gpu.links().all(|link| nodes[link.get("node_to") as usize].is_gpu()) {
        let folder = files.path(&format!("nodes/{index}/io_links"));
        return Err(Error::file(&folder, "has no link to a CPU node"));
    }
    Ok(())
}
