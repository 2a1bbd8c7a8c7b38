//! One `[[gpu]]` table: what the GPU is, and where it sits.

use super::table::Table;
use crate::Error;
use crate::model::{self, Model};
use crate::topology::node::{Node, Properties};

/// One TiB, which is also the largest allocation.
const MAX_VRAM_MIB: u64 = 1 << 20;
const MAX_COMPUTE_UNITS: u64 = 512;
/// An id that no GPU has. For one that it knows, the thunk disregards the target.
const NO_DEVICE_ID: u64 = 0xffff;

/// A whole GPU.
pub(super) struct Card {
    /// The model that it is, or is most like.
    pub model: &'static Model,
    /// Each of its partitions, as yet without ids, links or a place.
    pub node: Node,
    pub partitions: usize,
    pub pci_bus: u64,
    pub cpu: usize,
    pub cpu_link_is_xgmi: bool,
    /// The GPUs that it names as direct xGMI neighbours.
    pub xgmi: Vec<Neighbour>,
}

pub(super) struct Neighbour {
    pub gpu: usize,
    pub links: u64,
}

impl Card {
    /// Reads the table of GPU `index`, in a machine with so many `cpus` and `gpus`.
    pub fn read(
        mut table: Table<'_>,
        index: usize,
        cpus: usize,
        gpus: usize,
    ) -> Result<Self, Error> {
        let (model, mut node) = kind(&mut table)?;
        adjust_compute(&mut table, &mut node.properties)?;
        adjust_memory(&mut table, &mut node)?;
        let card = Self {
            model,
            partitions: partition(&mut table, &mut node)?,
            node,
            pci_bus: table.number("pci_bus", 0..=255)?.unwrap_or(1 + index as u64),
            cpu: table.number("cpu", 0..=cpus as u64 - 1)?.unwrap_or(0) as usize,
            cpu_link_is_xgmi: table.choice("cpu_link", &["pcie", "xgmi"])? == Some(1),
            xgmi: neighbours(&mut table, index, gpus)?,
        };
        table.finish().map(|()| card)
    }
}

/// The model that is named or else is nearest to the target, and a node of that kind.
fn kind(table: &mut Table<'_>) -> Result<(&'static Model, Node), Error> {
    let keys: Vec<_> = Model::ALL.iter().map(|model| model.key).collect();
    let named = table.choice("model", &keys)?.map(|choice| &Model::ALL[choice]);
    let expected = "a processor from gfx900 on, such as \"gfx1102\"";
    let target = table.take("target", expected, |value| target_version(value.as_str()?))?;
    let Some(model) = named.or(target.map(Model::nearest)) else {
        let problem = format!("is missing; give one of {}, or a `target`", keys.join(", "));
        return Err(table.error("model", problem));
    };
    let mut node = model.node(table.flag("large_bar")?.unwrap_or(true));
    if let Some(version) = target {
        if Model::nearest(version).get("wave_front_size") != model.get("wave_front_size") {
            let problem = format!("is of another family than the {}; leave out `model`", model.key);
            return Err(table.error("target", problem));
        }
        if named.is_none() || version != model.get("gfx_target_version") {
            node.properties.set("gfx_target_version", version);
            node.properties.set("device_id", NO_DEVICE_ID);
            node.name = "AMD GPU".into();
        }
    }
    node.name = table.text("name")?.filter(|name| !name.is_empty()).unwrap_or(node.name);
    Ok((model, node))
}

/// The driver's number for a processor: `gfx90a` is 90010.
fn target_version(name: &str) -> Option<u64> {
    let name = name.trim().to_ascii_lowercase();
    let digits = name.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let major = major.parse::<u64>().ok().filter(|major| (9..64).contains(major))?;
    let rest = u64::from_str_radix(rest, 16).ok()?;
    Some(major * 10_000 + (rest >> 4) * 100 + (rest & 15))
}

fn adjust_compute(table: &mut Table<'_>, gpu: &mut Properties) -> Result<(), Error> {
    let [simds, arrays_per_engine, dies] =
        ["simd_per_cu", "simd_arrays_per_engine", "num_xcc"].map(|key| gpu.get(key));
    let units = table.number("compute_units", 1..=MAX_COMPUTE_UNITS)?;
    let units = units.unwrap_or(gpu.get("simd_count") / simds);
    let at_once = if gpu.get("wave_front_size") == 32 { 2 } else { dies };
    if !units.is_multiple_of(at_once) {
        return Err(table.error("compute_units", format!("must be a multiple of {at_once}")));
    }
    // Unless told otherwise, a larger or smaller chip has more or fewer engines of the same size.
    let units_per_engine = arrays_per_engine * gpu.get("cu_per_simd_array");
    let engines = table.number("shader_engines", 1..=units.min(64))?;
    let engines = engines.unwrap_or(units.div_ceil(units_per_engine).next_multiple_of(dies));
    if !engines.is_multiple_of(dies) {
        return Err(table.error("shader_engines", format!("must be a multiple of {dies}")));
    }
    let arrays = engines * arrays_per_engine;
    gpu.set("simd_count", units * simds);
    gpu.set("array_count", arrays);
    gpu.set("cu_per_simd_array", gpu.get("cu_per_simd_array").max(units.div_ceil(arrays)));
    if let Some(mhz) = table.number("clock_mhz", 1..=10_000)? {
        gpu.set("max_engine_clk_fcompute", mhz);
    }
    Ok(())
}

fn adjust_memory(table: &mut Table<'_>, gpu: &mut Node) -> Result<(), Error> {
    for (key, range, property, unit) in [
        ("memory_mib", 256..=MAX_VRAM_MIB, "size_in_bytes", 1 << 20),
        ("memory_bus_bits", 1..=1 << 16, "width", 1),
        ("memory_clock_mhz", 1..=10_000, "mem_clk_max", 1),
    ] {
        if let Some(value) = table.number(key, range)? {
            gpu.mem_banks[0].set(property, value * unit);
        }
    }
    for (key, cache) in ["l1_kib", "l2_kib"].into_iter().zip(&mut gpu.caches) {
        if let Some(kib) = table.number(key, 1..=1 << 20)? {
            cache.set("size", kib);
        }
    }
    Ok(())
}

/// Turns `gpu` into one of its partitions, and returns their number.
fn partition(table: &mut Table<'_>, gpu: &mut Node) -> Result<usize, Error> {
    let properties = &mut gpu.properties;
    let dies = properties.get("num_xcc");
    let count = table.number("partitions", 1..=8)?.unwrap_or(1);
    if !dies.is_multiple_of(count) {
        let problem = format!("must divide the GPU's number of dies, which is {dies}");
        return Err(table.error("partitions", problem));
    }
    for key in ["simd_count", "array_count", "num_xcc"] {
        properties.set(key, properties.get(key) / count);
    }
    // Each partition keeps two of its share of the DMA engines for the host.
    let for_host = properties.get("num_sdma_engines");
    let engines = (for_host + properties.get("num_sdma_xgmi_engines")) / count;
    properties.set("num_sdma_xgmi_engines", engines.saturating_sub(for_host));
    gpu.mem_banks[0] = model::share_of(&gpu.mem_banks[0], count);
    Ok(count as usize)
}

fn neighbours(table: &mut Table<'_>, index: usize, gpus: usize) -> Result<Vec<Neighbour>, Error> {
    let neighbour = |mut entry: Table<'_>| {
        let gpu = entry.number("to", 0..=gpus as u64 - 1)?;
        let links = entry.number("links", 1..=16)?.unwrap_or(1);
        entry.finish()?;
        match gpu.map(|gpu| gpu as usize) {
            None => Err(entry.error("to", "is missing")),
            Some(gpu) if gpu == index => Err(entry.error("to", "names this GPU itself")),
            Some(gpu) => Ok(Neighbour { gpu, links }),
        }
    };
    table.tables("xgmi")?.into_iter().map(neighbour).collect()
}
