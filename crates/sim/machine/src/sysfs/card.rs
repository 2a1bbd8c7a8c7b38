//! A GPU's PCI function, and its DRM nodes.

use super::{Device, Entry, Files};
use crate::model::Model;
use crate::topology::board::Board;
use crate::topology::node::FIRST_RENDER_MINOR;
use crate::{Gpu, Topology};

pub(super) const DRIVER: &str = "/sys/bus/pci/drivers/amdgpu";
const SMALL_BAR_BYTES: u64 = 256 << 20;
/// The lines of `resource`: six BARs, the ROM and six for virtual functions.
const RESOURCES: usize = 13;

/// The domain and the bus of a PCI address.
fn bus(gpu: &Gpu) -> &str {
    gpu.pci_address.rsplit_once(':').unwrap_or_default().0
}

/// The topology does not tell of bridges, so each GPU is on a root bus.
pub(super) fn folder(gpu: &Gpu) -> String {
    format!("/sys/devices/pci{}/{}", bus(gpu), gpu.pci_address)
}

/// Whether `path` is the folder of a PCI function, or lies in one.
pub(super) fn is_in_function(path: &str) -> bool {
    path.strip_prefix("/sys/devices/pci").is_some_and(|rest| rest.contains("/0"))
}

/// What follows from the topology alone.
pub(crate) fn usual_board(topology: &Topology, gpu: &Gpu) -> Board {
    let node = &topology.nodes[gpu.node];
    let get = |key| node.properties.get(key);
    let model = Model::of(&node.properties);
    let links = node.links().map(|(_, link)| link);
    let listed = links.filter(|link| link.is_pcie()).map(|link| link.bandwidth).max();
    // Sixteen lanes carry 2 GB/s for each GT/s.
    let transfers = listed.filter(|&listed| listed > 0).unwrap_or(model.pcie_bandwidth) / 2000;
    let speed = format!("{}.0 GT/s PCIe", transfers.max(8).next_power_of_two());
    let cpus_before = |cpu| topology.nodes[..cpu].iter().filter(|it| !it.is_gpu()).count() as i64;
    let visible = if gpu.large_bar { gpu.vram_bytes } else { SMALL_BAR_BYTES };
    let is_radeon = get("wave_front_size") == 32;
    Board::from([
        ("class", if is_radeon { "0x030000" } else { "0x038000" }.into()),
        ("current_link_speed", speed.clone()),
        ("current_link_width", "16".into()),
        ("max_link_speed", speed),
        ("max_link_width", "16".into()),
        ("mem_info_vis_vram_total", visible.to_string()),
        ("numa_node", gpu.nearest_cpu.map_or(-1, cpus_before).to_string()),
        ("product_name", gpu.name.clone()),
        ("revision", "0x00".into()),
        ("subsystem_device", format!("{:#06x}", get("device_id"))),
        ("subsystem_vendor", format!("{:#06x}", get("vendor_id"))),
    ])
}

/// The usual board, with whatever a capture has kept.
pub(super) fn board(topology: &Topology, gpu: &Gpu) -> Board {
    let mut board = usual_board(topology, gpu);
    board.extend(topology.nodes[gpu.node].board.clone());
    board
}

impl Files {
    pub(super) fn add_card(&mut self, topology: &Topology, index: usize, gpu: &Gpu) {
        let (node, folder, address) = (&topology.nodes[gpu.node], folder(gpu), &gpu.pci_address);
        let [vendor, device] = ["vendor_id", "device_id"].map(|key| node.properties.get(key));
        let memory_mhz = node.mem_banks.first().map_or(0, |bank| bank.get("mem_clk_max"));
        let board = board(topology, gpu);
        let number = |name| u64::from_str_radix(board[name].trim_start_matches("0x"), 16);
        let [class, revision, maker, product] =
            ["class", "revision", "subsystem_vendor", "subsystem_device"]
                .map(|name| number(name).unwrap_or(0));

        let mut config = vec![0; 256];
        for (offset, word) in
            [(0, device << 16 | vendor), (8, class << 8 | revision), (44, product << 16 | maker)]
        {
            config[offset..][..4].copy_from_slice(&(word as u32).to_le_bytes());
        }
        self.add(&format!("{folder}/config"), Entry::File(config));
        let uevent = format!(
            "DRIVER=amdgpu\nPCI_CLASS={class:X}\nPCI_ID={vendor:04X}:{device:04X}\n\
             PCI_SUBSYS_ID={maker:04X}:{product:04X}\nPCI_SLOT_NAME={address}"
        );
        let unassigned = [format!("{:#018x}", 0).as_str(); 3].join(" ");
        for (name, line) in board.clone().into_iter().chain([
            ("device", format!("{device:#06x}")),
            ("irq", "0".into()),
            ("mem_info_vram_total", gpu.vram_bytes.to_string()),
            ("pp_dpm_mclk", format!("0: {memory_mhz}Mhz *")),
            ("pp_dpm_sclk", format!("0: {}Mhz *", gpu.clock_mhz)),
            ("resource", [unassigned.as_str(); RESOURCES].join("\n")),
            ("uevent", uevent),
            ("unique_id", format!("{:016x}", gpu.unique_id)),
            ("vendor", format!("{vendor:#06x}")),
        ]) {
            self.line(&format!("{folder}/{name}"), line);
        }

        self.link(&format!("{folder}/driver"), DRIVER);
        self.link(&format!("{folder}/subsystem"), "/sys/bus/pci");
        self.link(&format!("{DRIVER}/{address}"), &folder);
        self.link(&format!("/sys/bus/pci/devices/{address}"), &folder);
        let bus_folder = format!("/sys/devices/pci{0}/pci_bus/{0}", bus(gpu));
        self.add(&bus_folder, Entry::Folder);
        self.link(&format!("/sys/class/pci_bus/{}", bus(gpu)), &bus_folder);

        let card = gpu.render_minor.saturating_sub(FIRST_RENDER_MINOR as u32);
        for (kind, role, minor) in [("card", "card", card), ("renderD", "render", gpu.render_minor)]
        {
            let (name, device) = (format!("{kind}{minor}"), Device::Drm { gpu: index, minor });
            self.add_drm_node(&folder, &name, device);
            self.link(
                &format!("/dev/dri/by-path/pci-{address}-{role}"),
                &format!("/dev/dri/{name}"),
            );
        }
    }

    fn add_drm_node(&mut self, function: &str, name: &str, device: Device) {
        let (folder, (major, minor)) = (format!("{function}/drm/{name}"), device.numbers());
        self.add(&format!("/dev/dri/{name}"), Entry::Device(device));
        self.line(&format!("{folder}/dev"), format!("{major}:{minor}"));
        let uevent = format!("MAJOR={major}\nMINOR={minor}\nDEVNAME=dri/{name}\nDEVTYPE=drm_minor");
        self.line(&format!("{folder}/uevent"), uevent);
        self.link(&format!("{folder}/device"), function);
        self.link(&format!("{folder}/subsystem"), "/sys/class/drm");
        self.link(&format!("/sys/class/drm/{name}"), &folder);
        self.link(&format!("/sys/dev/char/{major}:{minor}"), &folder);
    }
}
