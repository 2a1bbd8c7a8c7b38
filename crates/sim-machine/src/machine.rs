//! A validated machine, whatever it was loaded from.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use crate::node::{CAPABILITY_SVM, HEAP_VISIBLE_VRAM, Node};
use crate::{Error, description, dump};

/// The most nodes, CPUs and GPUs together, that a machine may have.
pub(crate) const MAX_NODES: usize = 256;
/// The most GPUs that a machine may have: ROCr knows no more render nodes.
pub(crate) const MAX_GPUS: usize = GpuSet::BITS as usize;

/// A bit for each GPU, by its place in [`Machine::gpus`].
pub type GpuSet = u128;

const BUILT_IN: &[(&str, &str)] = &[
    ("mi210", include_str!("../machines/mi210.toml")),
    ("mi210-small-bar", include_str!("../machines/mi210-small-bar.toml")),
    ("mi210-dual-socket", include_str!("../machines/mi210-dual-socket.toml")),
    ("mi250x-node", include_str!("../machines/mi250x-node.toml")),
    ("mi300x-node", include_str!("../machines/mi300x-node.toml")),
];

/// The CPUs, GPUs and links of a simulated machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    name: String,
    nodes: Vec<Node>,
    svm: bool,
    xnack: bool,
    notes: Vec<String>,
}

/// What the driver and the device need to know of one GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Its node number in the topology.
    pub node: usize,
    /// The driver's id for it, never zero.
    pub id: u32,
    /// Its marketing name.
    pub name: String,
    /// Its processor, such as `gfx90a`.
    pub target: String,
    /// The N of `/dev/dri/renderDN`.
    pub render_minor: u32,
    /// Its active compute units.
    pub compute_units: u32,
    /// The shader engines over which the compute units are spread.
    pub shader_engines: u32,
    /// The most waves that one compute unit holds.
    pub waves_per_unit: u32,
    /// The LDS of one compute unit.
    pub lds_bytes: u32,
    /// The shader clock.
    pub clock_mhz: u32,
    /// The size of its memory.
    pub vram_bytes: u64,
    /// Whether the CPU can map all of that memory.
    pub large_bar: bool,
    /// The nodes to which it has a link.
    pub linked_nodes: Vec<usize>,
}

impl Machine {
    pub(crate) fn new(name: String, nodes: Vec<Node>, xnack: bool, notes: Vec<String>) -> Self {
        let mut gpus = nodes.iter().filter(|node| node.is_gpu());
        let svm = gpus.all(|gpu| gpu.properties.get("capability") & CAPABILITY_SVM != 0);
        Self { name, nodes, svm, xnack: xnack && svm, notes }
    }

    /// Loads a built-in machine by name, or a TOML description, or a topology dump (a folder or a
    /// `.tar.gz`). A built-in name wins over a file of that name; write `./NAME` for the file.
    pub fn load(name_or_path: impl AsRef<OsStr>) -> Result<Self, Error> {
        let path = Path::new(&name_or_path);
        if let Some((name, text)) = built_in(path.as_os_str()) {
            return description::parse(Path::new(name), text);
        }
        let extension = path.extension().map(OsStr::to_ascii_lowercase);
        if path.is_dir() {
            dump::load_folder(path)
        } else if extension.as_ref().is_some_and(|end| end == "gz" || end == "tgz") {
            dump::load_archive(path)
        } else if path.exists() || extension.is_some() || path.components().count() > 1 {
            description::load(path)
        } else {
            Err(Error::Unknown(path.display().to_string()))
        }
    }

    /// The names of the built-in machines.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    pub(crate) fn is_built_in(name: &OsStr) -> bool {
        built_in(name).is_some()
    }

    /// The machine's name: the built-in name, or that of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values that are assumptions, and the gaps in a dump that were filled; a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The number of CPU (NUMA) nodes.
    pub fn cpu_nodes(&self) -> usize {
        self.nodes.iter().filter(|node| !node.is_gpu()).count()
    }

    /// Whether the driver has the SVM interface, on which managed memory rests.
    pub fn has_svm(&self) -> bool {
        self.svm
    }

    /// Whether a process may turn on XNACK, so that GPUs fault host pages in on demand.
    pub fn allows_xnack(&self) -> bool {
        self.xnack
    }

    /// The GPUs, in node order.
    pub fn gpus(&self) -> Vec<Gpu> {
        let nodes = self.nodes.iter().enumerate();
        nodes.filter(|(_, node)| node.is_gpu()).map(|(index, node)| Gpu::of(index, node)).collect()
    }

    /// The text of every file under the driver's `topology` folder, by relative path.
    pub fn topology_files(&self) -> BTreeMap<String, String> {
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
}

fn built_in(name: &OsStr) -> Option<(&'static str, &'static str)> {
    BUILT_IN.iter().copied().find(|(known, _)| name.eq_ignore_ascii_case(known))
}

impl Gpu {
    fn of(index: usize, node: &Node) -> Self {
        let get = |key| node.properties.get(key) as u32;
        let version = get("gfx_target_version");
        Self {
            node: index,
            id: node.gpu_id,
            name: node.name.clone(),
            target: format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100),
            render_minor: get("drm_render_minor"),
            compute_units: get("simd_count") / get("simd_per_cu"),
            shader_engines: get("array_count") / get("simd_arrays_per_engine"),
            waves_per_unit: get("max_waves_per_simd") * get("simd_per_cu"),
            lds_bytes: get("lds_size_in_kb") * 1024,
            clock_mhz: get("max_engine_clk_fcompute"),
            vram_bytes: node.mem_banks.iter().map(|bank| bank.get("size_in_bytes")).sum(),
            large_bar: node.mem_banks.iter().any(|bank| bank.get("heap_type") == HEAP_VISIBLE_VRAM),
            linked_nodes: node.links().map(|link| link.get("node_to") as usize).collect(),
        }
    }
}
