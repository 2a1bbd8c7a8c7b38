//! The nodes that a dump's files describe.

use std::collections::BTreeSet;

use super::files::Files;
use super::properties;
use crate::model::Model;
use crate::topology::node::{Node, Properties};
use crate::topology::{MAX_NODES, board};
use crate::{Error, Topology};

/// What the driver has in `name` for the models that we know. It never has a marketing name there,
/// but the simulated driver and captures do.
const CHIP_NAMES: &[&str] = &["ip discovery", "aldebaran", "vega10", "dimgrey_cavefish"];

pub(super) fn parse(files: &Files) -> Result<Topology, Error> {
    let count = files.entries("nodes").last().map_or(0, |last| last + 1);
    if count > MAX_NODES {
        let problem = format!("has {count} nodes; the limit is {MAX_NODES}");
        return Err(Error::file(&files.path("nodes"), problem));
    }
    let nodes = (0..count).map(|number| node(files, number)).collect::<Result<Vec<_>, _>>()?;

    // A node without properties is kept only if it must be a CPU, which others depend on.
    let gpu_links = nodes.iter().filter(|node| node.is_gpu()).flat_map(Node::links);
    let hosts: BTreeSet<usize> =
        gpu_links.filter(|(_, link)| link.is_pcie() && !link.indirect).map(|(to, _)| to).collect();
    let is_cpu = |number| {
        let id = files.text(&format!("nodes/{number}/gpu_id"));
        number == 0 || hosts.contains(&number) || id == Some("0")
    };
    let is_unreadable = |&at: &usize| nodes[at].properties == Properties::default() && !is_cpu(at);
    let unreadable: Vec<_> = (0..count).filter(is_unreadable).collect();
    Ok(Topology { nodes: without(nodes, &unreadable), unreadable })
}

fn node(files: &Files, number: usize) -> Result<Node, Error> {
    let read = |relative: &str| {
        let relative = format!("nodes/{number}/{relative}");
        let file = files.path(&relative);
        let text = files.text(&relative).unwrap_or_default();
        properties::parse(&file, text).map(|properties| (file, properties))
    };
    let list = |folder: &str| -> Result<Vec<_>, Error> {
        let entries = files.entries(&format!("nodes/{number}/{folder}")).into_iter();
        let mut list = entries
            .map(|entry| read(&format!("{folder}/{entry}/properties")))
            .collect::<Result<Vec<_>, _>>()?;
        list.retain(|(_, entry)| *entry != Properties::default());
        Ok(list)
    };
    let plain = |folder| Ok(list(folder)?.into_iter().map(|(_, entry)| entry).collect());
    let mut linked = BTreeSet::from([number as u64]);
    let mut links = |folder| -> Result<Vec<_>, Error> {
        let checked = list(folder)?.into_iter().map(|(file, link)| {
            if link.get("node_from") != number as u64 {
                Err(Error::key(&file, "node_from", format!("must be {number}")))
            } else if !link.has("node_to") || !linked.insert(link.get("node_to")) {
                Err(Error::key(&file, "node_to", "must name another node, and one not yet linked"))
            } else {
                Ok(link)
            }
        });
        checked.collect()
    };
    let (file, properties) = read("properties")?;
    let mut node = Node {
        properties,
        io_links: links("io_links")?,
        p2p_links: links("p2p_links")?,
        mem_banks: plain("mem_banks")?,
        caches: plain("caches")?,
        ..Node::default()
    };
    if node.is_gpu() {
        let id = format!("nodes/{number}/gpu_id");
        let refusal = |_| Error::file(&files.path(&id), "must hold one whole number");
        node.gpu_id = files.text(&id).map_or(Ok(0), str::parse).map_err(refusal)?;
        let of_board = |name: &str| files.text(&format!("nodes/{number}/board/{name}"));
        node.board = board::read(|name| of_board(name).map(String::from));
        node.name = name(files.text(&format!("nodes/{number}/name")), &node.properties);
    } else if node.properties != Properties::default() && !node.properties.has("cpu_cores_count") {
        // It may be 0: some nodes are only memory.
        return Err(Error::key(&file, "cpu_cores_count", "or `simd_count` must be given"));
    }
    Ok(node)
}

fn name(written: Option<&str>, gpu: &Properties) -> String {
    let id = gpu.get("device_id");
    match (written.filter(|name| !CHIP_NAMES.contains(name)), Model::with_device_id(id)) {
        (Some(name), _) => name.replace('\0', ""),
        (None, Some(model)) => model.name.into(),
        (None, None) => format!("AMD GPU {id:#06x}"),
    }
}

/// Leaves out the nodes numbered `gone`, and the links to them or to nodes that were never there.
fn without(nodes: Vec<Node>, gone: &[usize]) -> Vec<Node> {
    let (kept, mut nodes): (Vec<u64>, Vec<Node>) =
        (0..).zip(nodes).filter(|(number, _)| !gone.contains(&(*number as usize))).unzip();
    for (from, node) in (0..).zip(&mut nodes) {
        for (count, links) in
            [("io_links_count", &mut node.io_links), ("p2p_links_count", &mut node.p2p_links)]
        {
            let before = links.len();
            links.retain_mut(|link| {
                let Ok(to) = kept.binary_search(&link.get("node_to")) else { return false };
                link.set("node_from", from);
                link.set("node_to", to as u64);
                true
            });
            if let dropped @ 1.. = (before - links.len()) as u64 {
                node.properties.set(count, node.properties.get(count).saturating_sub(dropped));
            }
        }
    }
    nodes
}
