//! The report for Graphviz: CPU nodes, GPUs and the links between them.
//!
//! The GPUs stand in a ring, where links between them cross no box, and each CPU node stands
//! outside its own. Graphviz's layouts hide that order, so it is given the positions.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use rocdev::{Device, Link, LinkType, PciAddress};

use super::{indices, link_name};
use crate::output::{numbered, plain};

const PREAMBLE: &str = r##"graph topology {
  layout=neato; splines=true; bgcolor=white; pad=0.15; fontname=Helvetica; fontsize=11
  node [shape=box, style="rounded,filled", fillcolor="#f1f3f4", fontname=Helvetica, fontsize=11]
  edge [penwidth=1.5]"##;
const CPU_STYLE: &str = r##"shape=ellipse, style=filled, fillcolor="#fef3d0""##;

/// The ring is wider for names longer than this.
const USUAL_NAME_LENGTH: f64 = 19.;

/// A line of the picture: its ends, and its link.
type Edge = (String, Link);

pub fn report(devices: &[Device]) -> String {
    let mut gpus = whole_gpus(devices);
    gpus.sort_by_key(|partitions| cpu_of(partitions[0]));
    let cpus = &devices[0].runtime().memory().topology().cpus;
    let mut lines = vec![PREAMBLE.to_owned()];
    lines.extend(nodes(&cpus.iter().map(|cpu| cpu.id).collect::<Vec<_>>(), &gpus));

    let mut legend = BTreeSet::new();
    for (ends, link) in edges(&gpus) {
        let name = link_name(link.link_type);
        let colour = if link.link_type == LinkType::Xgmi { "#c5221f" } else { "#1a56b0" };
        // Between GPUs, anything but xGMI passes through the CPU nodes.
        let (style, key) = match link.link_type != LinkType::Xgmi && ends.starts_with("gpu") {
            true => ("dashed", format!("- - {name}, through the CPUs")),
            false => ("solid", format!("&#8212; {name}")),
        };
        let tooltip = format!("{name}, distance {}", link.distance);
        lines.push(format!("  {ends} [color=\"{colour}\", style={style}, tooltip=\"{tooltip}\"]"));
        legend.insert(format!("<font color=\"{colour}\">{key}</font>"));
    }
    lines.push(format!("  label=<<br/>{}>\n}}", Vec::from_iter(legend).join("&#8195;")));
    lines.join("\n")
}

fn cpu_of(device: Device) -> u32 {
    device.properties().nearest_cpu_node
}

fn nodes(cpus: &[u32], gpus: &[Vec<Device>]) -> Vec<String> {
    let on = |cpu| gpus.iter().filter(move |partitions| cpu_of(partitions[0]) == cpu);
    // A CPU node without a GPU leaves a gap in the ring.
    let width = |cpu| on(cpu).count().max(1) as f64;
    let places: f64 = cpus.iter().copied().map(width).sum();
    let inches = (places * 0.36).max(1.3);
    let names = gpus.iter().map(|partitions| partitions[0].properties().name.len());
    let stretch = (names.max().unwrap_or(0) as f64 / USUAL_NAME_LENGTH).max(1.);
    // The first CPU node is at the top or, where there are four to fill the corners, the top left.
    let start =
        if cpus.len().is_multiple_of(4) { 0.5 } else { 0.25 + width(cpus[0]) / places / 2. };
    let position = |place: f64, beyond: f64| {
        let (sin, cos) = (TAU * (start - place / places)).sin_cos();
        let (x, y) = (stretch * cos * (inches + 2.4 * beyond), sin * (0.48 * inches + beyond));
        format!("pos=\"{x:.2},{y:.2}!\"")
    };

    let (mut lines, mut first_place) = (Vec::new(), 0.);
    for &cpu in cpus {
        let at = position(first_place + width(cpu) / 2., 0.9);
        lines.push(format!("  cpu{cpu} [label=\"CPU node {cpu}\", {at}, {CPU_STYLE}]"));
        for (nth, partitions) in on(cpu).enumerate() {
            let (first, at) = (partitions[0], position(first_place + nth as f64 + 0.5, 0.));
            let which = numbered("device", &indices(partitions));
            let name = quoted(&first.properties().name);
            lines.push(format!("  gpu{} [label=\"{which}\\n{name}\", {at}]", first.index()));
        }
        first_place += width(cpu);
    }
    lines
}

fn edges(gpus: &[Vec<Device>]) -> Vec<Edge> {
    let firsts: Vec<Device> = gpus.iter().map(|partitions| partitions[0]).collect();
    let mut edges = Vec::new();
    for (at, partitions) in gpus.iter().enumerate() {
        let (gpu, mut hosts) = (firsts[at].index(), BTreeSet::new());
        for &partition in partitions.iter().filter(|&&partition| hosts.insert(cpu_of(partition))) {
            let ends = format!("cpu{} -- gpu{gpu}", cpu_of(partition));
            edges.extend(partition.route_to_host().link().map(|link| (ends, link)));
        }
        for &peer in &firsts[at + 1..] {
            let ends = format!("gpu{gpu} -- gpu{}", peer.index());
            edges.extend(own_link(firsts[at], peer, &firsts).map(|link| (ends, link)));
        }
    }
    edges
}

/// The partitions of each GPU, which differ only in their PCI function.
fn whole_gpus(devices: &[Device]) -> Vec<Vec<Device>> {
    let slot = |device: Device| {
        let PciAddress { domain, bus, device, .. } = device.properties().pci_address;
        (domain, bus, device)
    };
    let mut gpus: Vec<Vec<Device>> = Vec::new();
    for &device in devices {
        match gpus.iter_mut().find(|gpu| slot(gpu[0]) == slot(device)) {
            Some(gpu) => gpu.push(device),
            None => gpus.push(vec![device]),
        }
    }
    gpus
}

/// The link between two GPUs, unless it is just the way through a third.
fn own_link(a: Device, b: Device, all: &[Device]) -> Option<Link> {
    let link = |from: Device, to| from.route_to(to).link();
    let direct = link(a, b).or(link(b, a))?;
    let through = |&third: &Device| Some(link(a, third)?.distance + link(third, b)?.distance);
    all.iter().filter_map(through).all(|distance| distance > direct.distance).then_some(direct)
}

/// `text` for use between quotes. Graphviz gives meaning to backslashes and to HTML's entities.
fn quoted(text: &str) -> String {
    let line = |line| plain(line).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    text.lines().map(line).collect::<Vec<_>>().join(r"\n")
}
