//! Links between nodes, and the driver's rules for deriving one from others.

use super::node::{Node, Properties};

const HYPERTRANSPORT: u64 = 1;
const PCIE: u64 = 2;
const XGMI: u64 = 11;

/// Without this flag, ROCr disregards the others.
const ENABLED: u64 = 1;
const NON_COHERENT: u64 = 2;
const NO_ATOMICS: u64 = 4 | 8;

/// One direction of a link.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    kind: u64,
    /// What ROCr calls the NUMA distance.
    pub weight: u64,
    /// In MB/s, or zero where the link is not one wire.
    pub bandwidth: u64,
    flags: u64,
    /// Whether it passes through a CPU node, which makes it one of the `p2p_links`.
    pub indirect: bool,
}

impl Link {
    /// From a GPU to its own CPU node.
    pub const PCIE: Self =
        Self { kind: PCIE, weight: 20, bandwidth: 0, flags: ENABLED, indirect: false };
    /// One hop between whole GPUs.
    pub const XGMI: Self = Self { kind: XGMI, weight: 15, ..Self::PCIE };
    /// Between partitions of one GPU.
    pub const WITHIN_GPU: Self = Self { weight: 13, bandwidth: 819_200, ..Self::XGMI };
    /// Between partitions of two GPUs: a step within each, and one across.
    pub const BETWEEN_PARTITIONS: Self = Self { weight: 13 + 15 + 13, ..Self::XGMI };
    /// Between CPU nodes, at the usual distance of two sockets.
    pub const BETWEEN_CPUS: Self =
        Self { kind: HYPERTRANSPORT, weight: 32, flags: 0, ..Self::PCIE };

    pub fn of(entry: &Properties, indirect: bool) -> Self {
        let [kind, weight, bandwidth, flags] =
            ["type", "weight", "max_bandwidth", "flags"].map(|key| entry.get(key));
        Self { kind, weight, bandwidth, flags, indirect }
    }

    pub fn is_pcie(self) -> bool {
        self.kind == PCIE
    }

    pub fn has_atomics(self) -> bool {
        self.flags & ENABLED == 0 || self.flags & NO_ATOMICS == 0
    }

    pub fn with_weight(self, weight: u64) -> Self {
        Self { weight, ..self }
    }

    pub fn with_bandwidth(self, bandwidth: u64) -> Self {
        Self { bandwidth, ..self }
    }

    pub fn without_atomics(self) -> Self {
        Self { flags: self.flags | NO_ATOMICS, ..self }
    }

    /// The same link, leading into a GPU, whose caches PCIe cannot snoop.
    pub fn inbound(self) -> Self {
        Self { flags: self.flags | if self.is_pcie() { NON_COHERENT } else { 0 }, ..self }
    }

    /// The same link, leading into a CPU.
    pub fn outbound(self) -> Self {
        Self { flags: self.flags & !NON_COHERENT, ..self }
    }

    /// A GPU's link to its CPU node, carried on to another that is `distance` away.
    pub fn onward(self, distance: u64) -> Self {
        Self { weight: self.weight.saturating_add(distance), bandwidth: 0, indirect: true, ..self }
    }

    /// A GPU's link to a CPU node, carried on down the link `peer` of a GPU on that node.
    pub fn down_to(self, peer: Self) -> Self {
        Self { kind: PCIE, flags: self.flags | peer.flags, ..self.onward(peer.weight) }.inbound()
    }

    pub fn add(self, nodes: &mut [Node], from: usize, to: usize) {
        let node = &mut nodes[from];
        let list = if self.indirect { &mut node.p2p_links } else { &mut node.io_links };
        list.push(Properties::of(&[
            ("type", self.kind),
            ("node_from", from as u64),
            ("node_to", to as u64),
            ("weight", self.weight),
            ("max_bandwidth", self.bandwidth),
            ("flags", self.flags),
        ]));
    }
}
