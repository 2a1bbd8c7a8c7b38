//! Machines described in TOML. `docs/machines.md` has the format.

mod links;
mod table;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::table::Table;
use crate::machine::{MAX_GPUS, MAX_NODES};
use crate::model::Model;
use crate::node::{CAPABILITY_SVM, FIRST_RENDER_MINOR, Node, Properties};
use crate::{Error, Machine};

const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// One TiB, which is also the largest allocation.
const MAX_VRAM_MIB: u64 = 1 << 20;

/// Where a GPU sits in the machine.
struct Placement {
    cpu: usize,
    cpu_link_is_xgmi: bool,
    large_bar: bool,
    /// The GPUs that it names as direct xGMI neighbours.
    xgmi: Vec<Neighbour>,
}

struct Neighbour {
    gpu: usize,
    links: u64,
}

pub(crate) fn load(file: &Path) -> Result<Machine, Error> {
    let mut text = String::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        .map_err(Error::read(file))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::file(file, "is larger than the limit of 1 MiB for a description"));
    }
    parse(file, &text)
}

pub(crate) fn parse(file: &Path, text: &str) -> Result<Machine, Error> {
    let mut top = Table::parse(file, text)?;
    match top.number("version", 0..=u32::MAX.into())? {
        Some(VERSION) => {}
        Some(other) => return Err(top.error("version", format!("is {other}; only 1 is known"))),
        None => return Err(top.error("version", "is missing; begin with `version = 1`")),
    }
    let notes = top.texts("assumptions")?.iter().map(|text| format!("Assumed: {text}")).collect();
    let svm = top.flag("svm")?.unwrap_or(true);
    let xnack = top.flag("xnack")?.unwrap_or(true);
    let fabric = links::Fabric {
        pcie_atomics: top.flag("pcie_atomics")?.unwrap_or(true),
        pcie_peers: top.flag("pcie_peers")?.unwrap_or(true),
        cpu_distance: top.number("cpu_distance", 1..=255)?.unwrap_or(32),
    };
    let (cpus, gpus) = (top.tables("cpu")?, top.tables("gpu")?);
    top.finish()?;
    let (cpu_count, gpu_count) = (cpus.len(), gpus.len());
    for (key, count) in [("cpu", cpu_count), ("gpu", gpu_count)] {
        if count == 0 {
            return Err(top.error(key, format!("is missing; add a [[{key}]] table")));
        }
    }
    if gpu_count > MAX_GPUS || cpu_count + gpu_count > MAX_NODES {
        let problem =
            format!("and `cpu` are over the limit of {MAX_GPUS} GPUs or {MAX_NODES} nodes");
        return Err(top.error("gpu", problem));
    }

    let mut nodes = cpus.into_iter().map(cpu_node).collect::<Result<Vec<_>, _>>()?;
    let mut placements = Vec::new();
    for (index, mut table) in gpus.into_iter().enumerate() {
        let placement = placement(&mut table, index, cpu_count, gpu_count)?;
        nodes.push(gpu_node(&mut table, index, nodes.len(), placement.large_bar, svm)?);
        placements.push(placement);
        table.finish()?;
    }
    fabric.connect(&mut nodes, &placements);
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Machine::new(name, nodes, xnack, notes))
}

fn cpu_node(mut table: Table<'_>) -> Result<Node, Error> {
    let cores = table.number("cores", 1..=4096)?.unwrap_or(64);
    let memory_mib = table.number("memory_mib", 0..=1 << 26)?.unwrap_or(256 << 10);
    table.finish()?;
    Ok(Node {
        properties: Properties::of(&[
            ("cpu_cores_count", cores),
            ("max_engine_clk_ccompute", 2450),
        ]),
        mem_banks: vec![Node::system_memory(memory_mib << 20)],
        ..Node::default()
    })
}

fn placement(
    table: &mut Table<'_>,
    index: usize,
    cpus: usize,
    gpus: usize,
) -> Result<Placement, Error> {
    let mut xgmi = Vec::new();
    for mut entry in table.tables("xgmi")? {
        let gpu = entry.number("to", 0..=gpus as u64 - 1)?;
        let links = entry.number("links", 1..=16)?.unwrap_or(1);
        entry.finish()?;
        match gpu.map(|gpu| gpu as usize) {
            None => return Err(entry.error("to", "is missing")),
            Some(gpu) if gpu == index => return Err(entry.error("to", "names this GPU itself")),
            Some(gpu) => xgmi.push(Neighbour { gpu, links }),
        }
    }
    Ok(Placement {
        cpu: table.number("cpu", 0..=cpus as u64 - 1)?.unwrap_or(0) as usize,
        cpu_link_is_xgmi: table.choice("cpu_link", &["pcie", "xgmi"])? == Some(1),
        large_bar: table.flag("large_bar")?.unwrap_or(true),
        xgmi,
    })
}

fn gpu_node(
    table: &mut Table<'_>,
    index: usize,
    node: usize,
    large_bar: bool,
    svm: bool,
) -> Result<Node, Error> {
    let keys: Vec<_> = Model::ALL.iter().map(|model| model.key).collect();
    let Some(model) = table.choice("model", &keys)?.map(|choice| &Model::ALL[choice]) else {
        return Err(table.error("model", format!("is missing; give one of {}", keys.join(", "))));
    };
    let mut properties = model.properties();
    let engines = properties.get("array_count");
    let on_chip = engines * properties.get("cu_per_simd_array");
    if let Some(units) = table.number("compute_units", engines..=on_chip)? {
        properties.set("simd_count", units * properties.get("simd_per_cu"));
    }
    if !svm {
        properties.set("capability", properties.get("capability") & !CAPABILITY_SVM);
    }
    let bus = table.number("pci_bus", 0..=255)?.unwrap_or(1 + index as u64);
    properties.set("location_id", bus << 8);
    properties.set("drm_render_minor", FIRST_RENDER_MINOR + index as u64);
    properties.set("unique_id", 0x51d0_0000_0000_0001 + index as u64);
    let vram = table.number("memory_mib", 256..=MAX_VRAM_MIB)?.map(|mib| mib << 20);
    Ok(Node {
        gpu_id: Node::invented_gpu_id(node),
        name: table.text("name")?.unwrap_or(model.name.into()),
        properties,
        mem_banks: vec![model.vram(vram.unwrap_or(model.vram_bytes), large_bar)],
        caches: model.caches(),
        ..Node::default()
    })
}
