//! Fills in what real dumps lack, and says so.

use crate::model::Model;
use crate::node::{FIRST_RENDER_MINOR, Node};

/// Keys that old kernels do not write, and without which ROCr cannot use the GPU in full.
const NEWER_KEYS: &[&str] =
    &["num_sdma_engines", "num_sdma_queues_per_engine", "num_cp_queues", "num_gws"];

const ASSUMED_SYSTEM_GIB: u64 = 256;

/// What was filled in, with the nodes where it was.
#[derive(Default)]
struct Notes(Vec<(String, Vec<String>)>);

impl Notes {
    fn add(&mut self, node: usize, what: impl Into<String>) {
        let what = what.into();
        match self.0.iter_mut().find(|(known, _)| *known == what) {
            Some((_, nodes)) => nodes.push(node.to_string()),
            None => self.0.push((what, vec![node.to_string()])),
        }
    }

    fn sentences(self) -> Vec<String> {
        let sentence = |(what, nodes): (String, Vec<String>)| {
            let noun = if nodes.len() == 1 { "node" } else { "nodes" };
            format!("Filled in for {noun} {}: {what}.", nodes.join(", "))
        };
        self.0.into_iter().map(sentence).collect()
    }
}

/// Completes `nodes`, and returns a sentence for each kind of gap.
pub(super) fn fill(nodes: &mut [Node]) -> Vec<String> {
    let cpus = nodes.iter().filter(|node| !node.is_gpu());
    let seen_by_cpus: Vec<_> = cpus.flat_map(Node::links).map(|link| link.get("node_to")).collect();
    let mut notes = Notes::default();
    let mut minor = FIRST_RENDER_MINOR;
    for (index, node) in nodes.iter_mut().enumerate() {
        if node.is_gpu() {
            fill_gpu(node, index, seen_by_cpus.contains(&(index as u64)), &mut notes);
            // Render nodes are the simulator's own, so their real numbers mean nothing.
            node.properties.set("drm_render_minor", minor);
            minor += 1;
        } else if node.mem_banks.is_empty() {
            node.mem_banks.push(Node::system_memory(ASSUMED_SYSTEM_GIB << 30));
            notes.add(index, format!("mem_banks, assuming {ASSUMED_SYSTEM_GIB} GiB"));
        }
    }
    notes.sentences()
}

fn fill_gpu(gpu: &mut Node, index: usize, large_bar: bool, notes: &mut Notes) {
    let device_id = gpu.properties.get("device_id");
    let known = Model::ALL.iter().find(|model| model.device_ids.contains(&device_id));
    let model = known.unwrap_or(Model::FALLBACK);
    let source = match known {
        Some(_) => format!("as published for the {}", model.name),
        None => format!("assuming those of the {}", model.name),
    };
    gpu.name = known.map_or(format!("AMD GPU {device_id:#06x}"), |model| model.name.into());

    if gpu.gpu_id == 0 {
        gpu.gpu_id = Node::invented_gpu_id(index);
        notes.add(index, "gpu_id, invented");
    }
    let published = model.properties();
    if known.is_some() && gpu.properties.get("gfx_target_version") == 0 {
        gpu.properties.set("gfx_target_version", published.get("gfx_target_version"));
        notes.add(index, "gfx_target_version, from device_id");
    }
    let absent: Vec<_> =
        NEWER_KEYS.iter().copied().filter(|key| !gpu.properties.has(key)).collect();
    if !absent.is_empty() {
        absent.iter().for_each(|key| gpu.properties.set(key, published.get(key)));
        notes.add(index, format!("{}, assuming the usual values", absent.join(", ")));
    }
    if gpu.mem_banks.is_empty() {
        gpu.mem_banks.push(model.vram(model.vram_bytes, large_bar));
        let bar = match large_bar {
            true => "a large BAR, since a CPU node links to the GPU",
            false => "a small BAR, since no CPU node links to the GPU",
        };
        notes.add(index, format!("mem_banks, {source}, with {bar}"));
    }
    if gpu.caches.is_empty() {
        gpu.caches = model.caches();
        notes.add(index, format!("caches, {source}"));
    }
}
