//! Restores the links whose files are missing, as the driver would have derived them.
//!
//! A node's properties count its links, so it gets no more than it is known to lack.

use std::collections::BTreeMap;

use super::Notes;
use crate::topology::link::Link;
use crate::topology::node::Node;

struct Graph<'a> {
    nodes: &'a mut [Node],
    /// By the nodes that they lead from and to.
    links: BTreeMap<(usize, usize), Link>,
    notes: &'a mut Notes,
}

pub(super) fn fill(nodes: &mut [Node], notes: &mut Notes) {
    let (gpus, cpus): (Vec<_>, Vec<_>) = (0..nodes.len()).partition(|&at| nodes[at].is_gpu());
    let from_each = nodes.iter().enumerate();
    let links =
        from_each.flat_map(|(from, node)| node.links().map(move |(to, link)| ((from, to), link)));
    let mut graph = Graph { links: links.collect(), nodes, notes };

    graph.mirror();
    for &gpu in &gpus {
        // Counted or not: without one, ROCr gives the GPU no host memory.
        if graph.host_of(gpu).is_none() {
            graph.insert(gpu, cpus[0], Link::PCIE, "a link to a CPU node, assuming the first");
        }
    }
    for (from, to) in pairs(&cpus, &cpus) {
        graph.offer(from, to, Link::BETWEEN_CPUS, "links between CPU nodes, assuming two sockets");
    }
    pairs(&gpus, &gpus).for_each(|(from, to)| graph.link_within_hive(from, to));
    pairs(&gpus, &cpus).for_each(|(gpu, cpu)| _ = graph.link_far_cpu(gpu, cpu));
    graph.mirror();
    pairs(&gpus, &gpus).for_each(|(from, to)| _ = graph.link_pcie_peer(from, to));
}

fn pairs(from: &[usize], to: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    from.iter().flat_map(move |&from| to.iter().map(move |&to| (from, to)))
}

impl Graph<'_> {
    fn mirror(&mut self) {
        for ((to, from), link) in self.links.clone() {
            let back = if self.nodes[to].is_gpu() { link.inbound() } else { link.outbound() };
            self.offer(from, to, back, "links, from their other ends");
        }
    }

    fn link_within_hive(&mut self, from: usize, to: usize) {
        let place = |at: usize| {
            let get = |key| self.nodes[at].properties.get(key);
            (get("hive_id"), get("domain"), get("location_id") >> 3)
        };
        let hive = place(from).0;
        if hive == 0 || hive != place(to).0 || !self.lacks(from, to, false) {
            return;
        }
        let is_partition = (0..self.nodes.len()).any(|at| at != from && place(at) == place(from));
        let link = match is_partition {
            true if place(from) == place(to) => Link::WITHIN_GPU,
            true => Link::BETWEEN_PARTITIONS,
            false => Link::XGMI,
        };
        self.offer(from, to, link, "xGMI links within the hive, assuming that they are direct");
    }

    fn link_far_cpu(&mut self, gpu: usize, cpu: usize) -> Option<()> {
        let (own, link) = self.host_of(gpu)?;
        let link = link.onward(self.links.get(&(own, cpu))?.weight);
        self.offer(gpu, cpu, link, "p2p_links, from the direct links");
        Some(())
    }

    fn link_pcie_peer(&mut self, from: usize, to: usize) -> Option<()> {
        let (cpu, down) = self.lacks(from, to, true).then(|| self.host_of(to))??;
        let link = self.links.get(&(from, cpu))?.down_to(down);
        self.offer(from, to, link, "p2p_links, from the direct links");
        Some(())
    }

    /// The CPU node that `gpu` is attached to, and its link to it.
    fn host_of(&self, gpu: usize) -> Option<(usize, Link)> {
        self.nodes[gpu].links().find(|(to, link)| !link.indirect && !self.nodes[*to].is_gpu())
    }

    /// Whether `from` has no link to `to`, and fewer direct or indirect links than it counts.
    fn lacks(&self, from: usize, to: usize, indirect: bool) -> bool {
        let node = &self.nodes[from];
        let (count, present) = match indirect {
            true => ("p2p_links_count", &node.p2p_links),
            false => ("io_links_count", &node.io_links),
        };
        let is_short = (present.len() as u64) < node.properties.get(count);
        is_short && from != to && !self.links.contains_key(&(from, to))
    }

    /// Adds `link` if it is lacking, unless it would lead over PCIe through a small BAR.
    fn offer(&mut self, from: usize, to: usize, link: Link, note: &str) {
        let target = &self.nodes[to];
        let is_small = target.is_gpu() && !target.mem_banks.is_empty() && !target.has_large_bar();
        if self.lacks(from, to, link.indirect) && !(is_small && link.is_pcie()) {
            self.insert(from, to, link, note);
        }
    }

    fn insert(&mut self, from: usize, to: usize, link: Link, note: &str) {
        if self.links.insert((from, to), link).is_some() {
            self.nodes[from].p2p_links.retain(|entry| entry.get("node_to") != to as u64);
        }
        link.add(self.nodes, from, to);
        self.notes.add(from, note);
    }
}
