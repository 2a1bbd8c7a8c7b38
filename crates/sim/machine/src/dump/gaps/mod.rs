//! Fills in what real dumps lack, and says so.

mod links;

use std::collections::BTreeSet;

use crate::Topology;
use crate::model::{self, Model};
use crate::topology::node::{FIRST_RENDER_MINOR, Node};

/// Keys that old kernels do not write, and without which ROCr cannot use the GPU in full.
const NEWER_KEYS: &[&str] =
    &["num_sdma_engines", "num_sdma_queues_per_engine", "num_cp_queues", "num_gws"];

const ASSUMED_SYSTEM_GIB: u64 = 256;
/// A note about more nodes than this counts them instead.
const MAX_LISTED: usize = 8;

/// What was filled in, with the nodes where it was.
#[derive(Default)]
struct Notes(Vec<(String, BTreeSet<usize>)>);

impl Notes {
    fn add(&mut self, node: usize, what: impl Into<String>) {
        let what = what.into();
        match self.0.iter_mut().find(|(known, _)| *known == what) {
            Some((_, nodes)) => _ = nodes.insert(node),
            None => self.0.push((what, [node].into())),
        }
    }

    fn sentences(self, topology: &Topology) -> Vec<String> {
        let left_out = (!topology.unreadable.is_empty()).then(|| {
            let nodes = listed(topology.unreadable.iter().copied());
            format!("Left out {nodes}, whose `properties` are missing or unreadable.")
        });
        let filled = self.0.into_iter().map(|(what, nodes)| {
            let nodes = listed(nodes.into_iter().map(|index| topology.original_number(index)));
            format!("Filled in for {nodes}: {what}.")
        });
        left_out.into_iter().chain(filled).collect()
    }
}

fn listed(nodes: impl Iterator<Item = usize>) -> String {
    let numbers: Vec<_> = nodes.map(|number| number.to_string()).collect();
    match numbers.len() {
        1 => format!("node {}", numbers[0]),
        ..=MAX_LISTED => format!("nodes {}", numbers.join(", ")),
        many => format!("{many} nodes"),
    }
}

/// Completes `topology`, and returns a sentence for each kind of gap.
pub(super) fn fill(topology: &mut Topology) -> Vec<String> {
    let nodes = &mut topology.nodes;
    let mut notes = Notes::default();
    let counts_p2p =
        |node: &Node| node.properties.has("p2p_links_count") || !node.p2p_links.is_empty();
    let has_p2p_links = nodes.iter().any(counts_p2p);
    for (index, node) in nodes.iter_mut().enumerate() {
        if node.is_gpu() {
            node.mem_banks.retain(|bank| bank.get("size_in_bytes") > 0);
        } else if !node.properties.has("cpu_cores_count") {
            node.properties = Node::cpu(Node::USUAL_CORES).properties;
            // It may have lost any number of links.
            node.properties.set("io_links_count", u64::MAX);
            notes.add(index, "properties, assuming a CPU");
        }
        // Where only some nodes have the key, the thunk takes an earlier node's count for the rest.
        if has_p2p_links && !node.properties.has("p2p_links_count") {
            node.properties.set("p2p_links_count", if node.is_gpu() { 0 } else { u64::MAX });
        }
    }
    links::fill(nodes, &mut notes);

    let cpus = nodes.iter().filter(|node| !node.is_gpu());
    let seen_by_cpus: BTreeSet<_> = cpus.flat_map(Node::links).map(|(to, _)| to).collect();
    let mut ids: BTreeSet<_> = nodes.iter().map(|node| node.gpu_id).collect();
    let mut minor = FIRST_RENDER_MINOR;
    for (index, node) in nodes.iter_mut().enumerate() {
        if node.is_gpu() {
            if node.gpu_id == 0 {
                let unused = (Node::invented_gpu_id(index)..).find(|&id| ids.insert(id));
                node.gpu_id = unused.unwrap_or_default();
                notes.add(index, "gpu_id, invented");
            }
            fill_gpu(node, index, seen_by_cpus.contains(&index), &mut notes);
            // Render nodes are the simulator's own, so their real numbers mean nothing.
            node.properties.set("drm_render_minor", minor);
            minor += 1;
        } else if node.mem_banks.is_empty() {
            node.mem_banks.push(Node::system_memory(ASSUMED_SYSTEM_GIB << 30));
            notes.add(index, format!("mem_banks, assuming {ASSUMED_SYSTEM_GIB} GiB"));
        }
    }
    notes.sentences(topology)
}

fn fill_gpu(gpu: &mut Node, index: usize, large_bar: bool, notes: &mut Notes) {
    let version = gpu.properties.get("gfx_target_version");
    let known = Model::with_device_id(gpu.properties.get("device_id"));
    let model = known.unwrap_or(Model::nearest(version));
    let source = match known {
        Some(_) => format!("as published for the {}", model.name),
        None => format!("assuming those of the {}", model.name),
    };
    let published = model.node(large_bar);

    if known.is_some() && version == 0 {
        gpu.properties.set("gfx_target_version", model.get("gfx_target_version"));
        notes.add(index, "gfx_target_version, from device_id");
    }
    let absent: Vec<_> =
        NEWER_KEYS.iter().copied().filter(|key| !gpu.properties.has(key)).collect();
    if !absent.is_empty() {
        absent.iter().for_each(|key| gpu.properties.set(key, model.get(key)));
        notes.add(index, format!("{}, assuming the usual values", absent.join(", ")));
    }
    if gpu.mem_banks.is_empty() {
        let partitions = model.get("num_xcc").checked_div(gpu.properties.get("num_xcc"));
        let partitions = partitions.unwrap_or(1).max(1);
        gpu.mem_banks.push(model::share_of(&published.mem_banks[0], partitions));
        let share = if partitions > 1 { format!(", divided by {partitions}") } else { "".into() };
        let bar = match large_bar {
            true => "a large BAR, since a CPU node links to the GPU",
            false => "a small BAR, since no CPU node links to the GPU",
        };
        notes.add(index, format!("mem_banks, {source}{share}, with {bar}"));
    }
    if gpu.caches.is_empty() {
        gpu.caches = published.caches;
        notes.add(index, format!("caches, {source}"));
    }
}
