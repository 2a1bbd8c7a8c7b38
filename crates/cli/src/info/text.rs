//! The report for people: what the devices are, where they are, and how they are linked.

use std::collections::BTreeMap;

use rocdev::{Device, Properties, Route};

use super::{indices, link_name};
use crate::output::{numbered, plain, ranges};

/// The matrix of more devices than this would be wider than any terminal.
const MAX_MATRIX: usize = 16;

pub fn report(devices: &[Device]) -> String {
    let alike = |a: &Device, b: &Device| description(a.properties()) == description(b.properties());
    let mut sections: Vec<String> = devices.chunk_by(alike).map(kind).collect();
    sections.push(places(devices));
    match devices.len() {
        1 => {}
        ..=MAX_MATRIX => sections.push(link_matrix(devices)),
        _ => sections.push(link_lists(devices)),
    }
    sections.join("\n\n")
}

/// A run of identical devices.
fn kind(devices: &[Device]) -> String {
    format!("{}: {}", numbered("Device", &indices(devices)), description(devices[0].properties()))
}

fn description(gpu: &Properties) -> String {
    let kib =
        |bytes: u32| if bytes == 0 { "unknown".into() } else { format!("{} KiB", bytes / 1024) };
    let units = match gpu.wgp_mode {
        true => format!("workgroup processors (WGPs; {} compute units)", 2 * gpu.compute_units),
        false => "compute units".into(),
    };
    let gib = gpu.memory_bytes as f64 / f64::from(1 << 30);
    let features = [
        (gpu.cooperative_compute_units > 0, "cooperative launch"),
        (gpu.host_atomics, "host atomics"),
        (gpu.managed_memory, "migrating managed memory"),
        (gpu.pageable_access, "pageable memory access"),
        (gpu.virtual_memory, "virtual memory"),
    ];
    let features: Vec<_> = features.iter().filter(|(has, _)| *has).map(|(_, name)| *name).collect();
    let rows = [
        ("target", gpu.target.clone()),
        ("compute", format!("{} {units} at {} MHz", gpu.compute_units, gpu.clock_mhz)),
        (
            "each unit",
            format!(
                "{} SIMDs, {} waves of {} lanes",
                gpu.simds_per_unit, gpu.waves_per_unit, gpu.wave_size
            ),
        ),
        (
            "workgroup",
            format!("up to {} work-items and {} of LDS", gpu.max_group_size, kib(gpu.lds_bytes)),
        ),
        (
            "memory",
            format!("{gib:.1} GiB, {} bits at {} MHz", gpu.memory_bus_bits, gpu.memory_clock_mhz),
        ),
        (
            "BAR",
            if gpu.large_bar { "large" } else { "small: the CPU cannot reach the memory" }.into(),
        ),
        ("caches", format!("L1 {}, L2 {}", kib(gpu.l1_bytes), kib(gpu.l2_bytes))),
        ("features", if features.is_empty() { "none".into() } else { features.join(", ") }),
    ];
    let rows = rows.map(|(label, value)| vec![label.into(), value]);
    format!("{}\n{}", plain(&gpu.name), table(rows.into()))
}

fn places(devices: &[Device]) -> String {
    let place = |device: &Device| {
        let gpu = device.properties();
        let (address, node) = (gpu.pci_address.to_string(), gpu.nearest_cpu_node.to_string());
        vec![device.index().to_string(), address, node, route(device.route_to_host())]
    };
    let mut rows =
        vec![["device", "PCI address", "nearest CPU node", "link to it"].map(String::from).into()];
    rows.extend(devices.iter().map(place));
    format!("Places, with each link as type hops/distance\n{}", table(rows))
}

fn link_matrix(devices: &[Device]) -> String {
    let row = |label: String, cell: &dyn Fn(Device) -> String| {
        [label].into_iter().chain(devices.iter().copied().map(cell)).collect()
    };
    let mut rows = vec![row("from\\to".into(), &|peer| peer.index().to_string())];
    for &device in devices {
        rows.push(row(device.index().to_string(), &|peer| route(device.route_to(peer))));
    }
    format!("Links between devices\n{}", table(rows))
}

/// For each device, its peers, gathered by the kind of link.
fn link_lists(devices: &[Device]) -> String {
    let row = |&device: &Device| {
        let mut peers = BTreeMap::<_, Vec<usize>>::new();
        for &peer in devices.iter().filter(|peer| peer.index() != device.index()) {
            let way = device.route_to(peer);
            let order = way.distance().unwrap_or(u32::MAX);
            peers.entry((order, route(way))).or_default().push(peer.index());
        }
        let lists = peers.iter().map(|((_, way), peers)| format!("{way} to {}", ranges(peers)));
        vec![device.index().to_string(), lists.collect::<Vec<_>>().join("; ")]
    };
    format!("Links between devices\n{}", table(devices.iter().map(row).collect()))
}

fn route(route: Route) -> String {
    match route {
        Route::Same => "-".into(),
        Route::Unreachable => "none".into(),
        Route::Link(link) => {
            format!("{} {}/{}", link_name(link.link_type), link.hops(), link.distance)
        }
    }
}

/// Indented rows, with their columns aligned.
fn table(rows: Vec<Vec<String>>) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}"));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
