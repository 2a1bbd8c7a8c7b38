//! The report for programs. Its keys are a promise: changing one's meaning needs a new version.

use rocdev::{Device, Link};
use serde_json::{Value, json};

use super::link_name;

pub fn report(devices: &[Device]) -> String {
    let described: Vec<_> = devices.iter().map(|&device| describe(device, devices)).collect();
    format!("{:#}", json!({ "version": 1, "devices": described }))
}

fn describe(device: Device, devices: &[Device]) -> Value {
    let link_to = |&peer: &Device| {
        let mut value = link(device.route_to(peer).link()?);
        value["to"] = peer.index().into();
        Some(value)
    };
    let properties = device.properties();
    json!({
        "name": properties.name,
        "gfx": properties.processor(),
        "target": properties.target,
        "uuid": properties.uuid,
        "pci_address": properties.pci_address.to_string(),
        "compute_units": properties.compute_units,
        "wgp_mode": properties.wgp_mode,
        "simds_per_unit": properties.simds_per_unit,
        "waves_per_unit": properties.waves_per_unit,
        "wave_size": properties.wave_size,
        "max_group_size": properties.max_group_size,
        "clock_mhz": properties.clock_mhz,
        "memory_bytes": properties.memory_bytes,
        "memory_clock_mhz": properties.memory_clock_mhz,
        "memory_bus_bits": properties.memory_bus_bits,
        "lds_bytes": properties.lds_bytes,
        "l1_bytes": properties.l1_bytes,
        "l2_bytes": properties.l2_bytes,
        "copy_engines": properties.copy_engines,
        "large_bar": properties.large_bar,
        "host_atomics": properties.host_atomics,
        "managed_memory": properties.managed_memory,
        "pageable_access": properties.pageable_access,
        "virtual_memory": properties.virtual_memory,
        "cooperative_launch": properties.cooperative_compute_units > 0,
        "nearest_cpu_node": properties.nearest_cpu_node,
        "host_link": device.route_to_host().link().map(link),
        "links": devices.iter().filter_map(link_to).collect::<Vec<_>>(),
    })
}

fn link(link: Link) -> Value {
    let link_type = link_name(link.link_type).to_ascii_lowercase();
    json!({ "type": link_type, "distance": link.distance, "hops": link.hops() })
}
