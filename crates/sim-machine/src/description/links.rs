//! Derives the links that the driver would list from where each GPU sits.

use std::collections::VecDeque;

use super::Placement;
use crate::node::{Node, Properties};

const HYPERTRANSPORT: u64 = 1;
const PCIE: u64 = 2;
const XGMI: u64 = 11;

const PCIE_WEIGHT: u64 = 20;
const XGMI_WEIGHT: u64 = 15;

/// In MB/s.
const PCIE_BANDWIDTH: u64 = 32_000;
const XGMI_BANDWIDTH: u64 = 50_000;
const XGMI_CPU_BANDWIDTH: u64 = 36_000;

const ENABLED: u64 = 1;
const NON_COHERENT: u64 = 2;
const NO_ATOMICS: u64 = 4 | 8;

/// What holds for all links of a machine.
pub(super) struct Fabric {
    pub pcie_atomics: bool,
    pub pcie_peers: bool,
    pub cpu_distance: u64,
}

#[derive(Clone, Copy)]
struct Link {
    kind: u64,
    weight: u64,
    bandwidth: u64,
    flags: u64,
    /// Whether it passes through a CPU node, which makes it one of the `p2p_links`.
    indirect: bool,
}

impl Fabric {
    /// Adds all links to `nodes`, where the CPUs come first and then the GPUs of `gpus`.
    pub fn connect(&self, nodes: &mut [Node], gpus: &[Placement]) {
        let cpus = nodes.len() - gpus.len();
        nodes.iter_mut().for_each(|node| node.properties.set("p2p_links_count", 0));
        let between_cpus = Link {
            kind: HYPERTRANSPORT,
            weight: self.cpu_distance,
            bandwidth: 0,
            flags: 0,
            indirect: false,
        };
        for from in 0..cpus {
            (0..cpus).filter(|&to| to != from).for_each(|to| between_cpus.add(nodes, from, to));
        }
        for (index, gpu) in gpus.iter().enumerate() {
            let node = cpus + index;
            for cpu in 0..cpus {
                let link = self.to_cpu(gpu, cpu);
                link.add(nodes, node, cpu);
                if gpu.large_bar {
                    link.inbound().add(nodes, cpu, node);
                }
            }
            let hops = xgmi_hops(gpus, index);
            if hops.iter().flatten().count() > 1 {
                let first_member = hops.iter().position(Option::is_some).unwrap_or(index);
                nodes[node].properties.set("hive_id", 1 + first_member as u64);
            }
            for peer in (0..gpus.len()).filter(|&peer| peer != index) {
                if let Some(link) = self.to_peer(gpus, index, peer, hops[peer]) {
                    link.add(nodes, node, cpus + peer);
                }
            }
        }
    }

    fn to_cpu(&self, gpu: &Placement, cpu: usize) -> Link {
        let (kind, weight, bandwidth) = match gpu.cpu_link_is_xgmi {
            true => (XGMI, XGMI_WEIGHT, XGMI_CPU_BANDWIDTH),
            false => (PCIE, PCIE_WEIGHT, PCIE_BANDWIDTH),
        };
        let flags = if kind == PCIE && !self.pcie_atomics { ENABLED | NO_ATOMICS } else { ENABLED };
        let direct = Link { kind, weight, bandwidth, flags, indirect: false };
        match cpu == gpu.cpu {
            true => direct,
            false => {
                Link { weight: weight + self.cpu_distance, bandwidth: 0, indirect: true, ..direct }
            }
        }
    }

    fn to_peer(
        &self,
        all: &[Placement],
        from: usize,
        to: usize,
        hops: Option<u64>,
    ) -> Option<Link> {
        if let Some(hops) = hops {
            return Some(Link {
                kind: XGMI,
                weight: XGMI_WEIGHT * hops,
                bandwidth: XGMI_BANDWIDTH * xgmi_links(all, from, to),
                flags: ENABLED,
                indirect: false,
            });
        }
        let (from, to) = (&all[from], &all[to]);
        // Peers reach each other's memory over PCIe through the BAR.
        (self.pcie_peers && from.large_bar && to.large_bar).then(|| {
            let (up, down) = (self.to_cpu(from, to.cpu), self.to_cpu(to, to.cpu));
            let flags = up.flags | down.flags;
            let weight = up.weight + down.weight;
            Link { kind: PCIE, weight, bandwidth: 0, flags, indirect: true }.inbound()
        })
    }
}

impl Link {
    /// The same link, leading into a GPU, whose caches PCIe cannot snoop.
    fn inbound(self) -> Self {
        Self { flags: self.flags | if self.kind == PCIE { NON_COHERENT } else { 0 }, ..self }
    }

    fn add(self, nodes: &mut [Node], from: usize, to: usize) {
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

/// The number of direct xGMI links between two GPUs. Either may name the other.
fn xgmi_links(gpus: &[Placement], a: usize, b: usize) -> u64 {
    let named = |from: usize, to| gpus[from].xgmi.iter().filter(move |entry| entry.gpu == to);
    named(a, b).chain(named(b, a)).map(|entry| entry.links).max().unwrap_or(0)
}

/// The length of the shortest xGMI path from `start` to each GPU.
fn xgmi_hops(gpus: &[Placement], start: usize) -> Vec<Option<u64>> {
    let mut hops = vec![None; gpus.len()];
    hops[start] = Some(0);
    let mut frontier = VecDeque::from([(start, 0)]);
    while let Some((gpu, distance)) = frontier.pop_front() {
        for (next, known) in hops.iter_mut().enumerate() {
            if known.is_none() && xgmi_links(gpus, gpu, next) > 0 {
                *known = Some(distance + 1);
                frontier.push_back((next, distance + 1));
            }
        }
    }
    hops
}
