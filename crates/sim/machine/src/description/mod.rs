//! Machines described in TOML. `docs/machines.md` has the format.

mod gpu;
mod links;
mod table;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::gpu::Card;
use self::table::Table;
use crate::topology::link::Link;
use crate::topology::node::{CAPABILITY_SVM, FIRST_RENDER_MINOR, Node};
use crate::topology::{MAX_GPUS, MAX_NODES};
use crate::{Error, Machine, Topology};

const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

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
        cpu_distance: top.number("cpu_distance", 1..=255)?.unwrap_or(Link::BETWEEN_CPUS.weight),
    };
    let (cpus, gpus) = (top.tables("cpu")?, top.tables("gpu")?);
    top.finish()?;
    let (cpu_count, gpu_count) = (cpus.len(), gpus.len());
    for (key, count) in [("cpu", cpu_count), ("gpu", gpu_count)] {
        if count == 0 {
            return Err(top.error(key, format!("is missing; add a [[{key}]] table")));
        }
    }
    let check_size = |gpus| match gpus > MAX_GPUS || cpu_count + gpus > MAX_NODES {
        true => Err(top.error(
            "gpu",
            format!("and `cpu` are over the limit of {MAX_GPUS} GPUs or {MAX_NODES} nodes"),
        )),
        false => Ok(()),
    };
    check_size(gpu_count)?;

    let mut nodes = cpus.into_iter().map(cpu_node).collect::<Result<Vec<_>, _>>()?;
    let card = |(index, table)| Card::read(table, index, cpu_count, gpu_count);
    let cards = gpus.into_iter().enumerate().map(card).collect::<Result<Vec<_>, _>>()?;
    check_size(cards.iter().map(|card| card.partitions).sum())?;
    for card in &cards {
        let first = nodes.len() - cpu_count;
        for function in 0..card.partitions {
            let mut node = Node { gpu_id: Node::invented_gpu_id(nodes.len()), ..card.node.clone() };
            let properties = &mut node.properties;
            properties.set("location_id", card.pci_bus << 8 | function as u64);
            properties.set("drm_render_minor", FIRST_RENDER_MINOR + (first + function) as u64);
            properties.set("unique_id", Node::invented_unique_id(first));
            if !svm {
                properties.set("capability", properties.get("capability") & !CAPABILITY_SVM);
            }
            nodes.push(node);
        }
    }
    fabric.connect(&mut nodes, &cards);
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Machine::new(name, Topology { nodes, unreadable: Vec::new() }, xnack, notes))
}

fn cpu_node(mut table: Table<'_>) -> Result<Node, Error> {
    let cores = table.number("cores", 1..=4096)?.unwrap_or(Node::USUAL_CORES);
    let memory_mib = table.number("memory_mib", 0..=1 << 26)?.unwrap_or(256 << 10);
    table.finish()?;
    Ok(Node { mem_banks: vec![Node::system_memory(memory_mib << 20)], ..Node::cpu(cores) })
}
