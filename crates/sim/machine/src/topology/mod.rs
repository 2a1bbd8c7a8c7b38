//! A machine in the kernel driver's own terms: nodes with properties, and links between them.

pub(crate) mod board;
mod gpu;
pub(crate) mod link;
pub(crate) mod node;

use std::collections::BTreeMap;

pub use self::gpu::{Gpu, GpuSet};
use self::node::Node;

/// The most nodes, CPUs and GPUs together, that a machine may have.
pub(crate) const MAX_NODES: usize = 256;
/// The most GPUs that a machine may have: ROCr knows no more render nodes.
pub(crate) const MAX_GPUS: usize = GpuSet::BITS as usize;

/// The nodes that the driver lists. Only those of a [`Machine`](crate::Machine) are known to be
/// complete.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    pub(crate) nodes: Vec<Node>,
    /// The driver's numbers for the nodes that could not be read.
    pub(crate) unreadable: Vec<usize>,
}

impl Topology {
    /// Where the driver shows this machine's topology.
    pub const FOLDER: &str = "/sys/class/kfd/kfd/topology";

    /// The GPUs, in node order.
    pub fn gpus(&self) -> Vec<Gpu> {
        self.gpu_nodes().map(|(index, _)| Gpu::of(index, &self.nodes)).collect()
    }

    /// The number of CPU (NUMA) nodes.
    pub fn cpu_nodes(&self) -> usize {
        self.nodes.len() - self.gpu_nodes().count()
    }

    /// The number of nodes that were left out because they could not be read, as happens to the
    /// GPUs that a container was not given.
    pub fn unreadable_nodes(&self) -> usize {
        self.unreadable.len()
    }

    /// The text of every file of a dump of it, by relative path.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::from([
            ("generation_id".into(), "1\n".into()),
            ("system_properties".into(), "platform_oem 0\nplatform_id 0\nplatform_rev 0\n".into()),
        ]);
        for (index, node) in self.nodes.iter().enumerate() {
            let in_node = |(path, text)| (format!("nodes/{index}/{path}"), text);
            files.extend(node.files().into_iter().map(in_node));
        }
        files
    }

    pub(crate) fn gpu_nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.is_gpu())
    }

    /// The number that the node at `index` had before any was left out.
    pub(crate) fn original_number(&self, index: usize) -> usize {
        self.unreadable.iter().fold(index, |number, &gone| number + usize::from(gone <= number))
    }
}
