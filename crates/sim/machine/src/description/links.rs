//! Derives the links that the driver would list from where each GPU sits.

use std::collections::VecDeque;
use std::iter;

use super::gpu::Card;
use crate::topology::link::Link;
use crate::topology::node::Node;

/// In MB/s.
const XGMI_CPU_BANDWIDTH: u64 = 36_000;

/// What holds for all links of a machine.
pub(super) struct Fabric {
    pub pcie_atomics: bool,
    pub pcie_peers: bool,
    pub cpu_distance: u64,
}

impl Fabric {
    /// Adds all links to `nodes`, where the CPUs come first and then the partitions of `cards`.
    pub fn connect(&self, nodes: &mut [Node], cards: &[Card]) {
        let partitions = |index: usize| iter::repeat_n(index, cards[index].partitions);
        let card_of_gpu: Vec<usize> = (0..cards.len()).flat_map(partitions).collect();
        let cpus = nodes.len() - card_of_gpu.len();
        let gpus = || (cpus..).zip(card_of_gpu.iter().copied());

        nodes.iter_mut().for_each(|node| node.properties.set("p2p_links_count", 0));
        let between_cpus = Link::BETWEEN_CPUS.with_weight(self.cpu_distance);
        for from in 0..cpus {
            (0..cpus).filter(|&to| to != from).for_each(|to| between_cpus.add(nodes, from, to));
        }
        for (node, index) in gpus() {
            let card = &cards[index];
            for cpu in 0..cpus {
                let link = self.to_cpu(card, cpu);
                link.add(nodes, node, cpu);
                if card.node.has_large_bar() {
                    link.inbound().add(nodes, cpu, node);
                }
            }
            let hops = xgmi_hops(cards, index);
            if hops.iter().flatten().count() > 1 || card.partitions > 1 {
                let first_member = hops.iter().position(Option::is_some).unwrap_or(index);
                nodes[node].properties.set("hive_id", 1 + first_member as u64);
            }
            for (peer_node, peer) in gpus().filter(|&(peer_node, _)| peer_node != node) {
                let link = match hops[peer] {
                    Some(hops) => Some(over_xgmi(cards, index, peer, hops)),
                    None => self.over_pcie(card, &cards[peer]),
                };
                link.into_iter().for_each(|link| link.add(nodes, node, peer_node));
            }
        }
    }

    fn to_cpu(&self, card: &Card, cpu: usize) -> Link {
        let pcie = Link::PCIE.with_bandwidth(card.model.pcie_bandwidth);
        let direct = match (card.cpu_link_is_xgmi, self.pcie_atomics) {
            (true, _) => Link::XGMI.with_bandwidth(XGMI_CPU_BANDWIDTH),
            (false, true) => pcie,
            (false, false) => pcie.without_atomics(),
        };
        if cpu == card.cpu { direct } else { direct.onward(self.cpu_distance) }
    }

    /// Peers reach each other's memory through the BAR.
    fn over_pcie(&self, from: &Card, to: &Card) -> Option<Link> {
        (self.pcie_peers && from.node.has_large_bar() && to.node.has_large_bar())
            .then(|| self.to_cpu(from, to.cpu).down_to(self.to_cpu(to, to.cpu)))
    }
}

fn over_xgmi(cards: &[Card], from: usize, to: usize, hops: u64) -> Link {
    if from == to {
        Link::WITHIN_GPU
    } else if cards[from].partitions > 1 || cards[to].partitions > 1 {
        Link::BETWEEN_PARTITIONS
    } else {
        let bandwidth = cards[from].model.xgmi_bandwidth * xgmi_links(cards, from, to);
        Link::XGMI.with_weight(Link::XGMI.weight * hops).with_bandwidth(bandwidth)
    }
}

/// The number of direct xGMI links between two GPUs. Either may name the other.
fn xgmi_links(cards: &[Card], a: usize, b: usize) -> u64 {
    let named = |from: usize, to| cards[from].xgmi.iter().filter(move |entry| entry.gpu == to);
    named(a, b).chain(named(b, a)).map(|entry| entry.links).max().unwrap_or(0)
}

/// The length of the shortest xGMI path from `start` to each GPU.
fn xgmi_hops(cards: &[Card], start: usize) -> Vec<Option<u64>> {
    let mut hops = vec![None; cards.len()];
    hops[start] = Some(0);
    let mut frontier = VecDeque::from([(start, 0)]);
    while let Some((gpu, distance)) = frontier.pop_front() {
        for (next, known) in hops.iter_mut().enumerate() {
            if known.is_none() && xgmi_links(cards, gpu, next) > 0 {
                *known = Some(distance + 1);
                frontier.push_back((next, distance + 1));
            }
        }
    }
    hops
}
