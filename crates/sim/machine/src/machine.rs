//! A validated machine, whatever it was loaded from.

use std::ffi::OsStr;
use std::path::Path;

use crate::topology::node::CAPABILITY_SVM;
use crate::{Error, Gpu, Topology, description, dump};

/// From this `gfx_target_version` on, the driver refuses XNACK.
const FIRST_WITHOUT_XNACK: u64 = 100_101;

const BUILT_IN: &[(&str, &str)] = &[
    ("mi210", include_str!("../machines/mi210.toml")),
    ("mi210-small-bar", include_str!("../machines/mi210-small-bar.toml")),
    ("mi210-dual-socket", include_str!("../machines/mi210-dual-socket.toml")),
    ("mi250x-node", include_str!("../machines/mi250x-node.toml")),
    ("mi300x-node", include_str!("../machines/mi300x-node.toml")),
    ("rx7900xtx", include_str!("../machines/rx7900xtx.toml")),
    ("rx9070xt", include_str!("../machines/rx9070xt.toml")),
    ("strix-halo", include_str!("../machines/strix-halo.toml")),
];

/// The CPUs, GPUs and links of a simulated machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    name: String,
    topology: Topology,
    svm: bool,
    xnack: bool,
    notes: Vec<String>,
}

impl Machine {
    pub(crate) fn new(name: String, topology: Topology, xnack: bool, notes: Vec<String>) -> Self {
        let gpus = || topology.gpu_nodes().map(|(_, node)| &node.properties);
        let svm = gpus().all(|gpu| gpu.get("capability") & CAPABILITY_SVM != 0);
        let can_retry = gpus().all(|gpu| gpu.get("gfx_target_version") < FIRST_WITHOUT_XNACK);
        Self { name, topology, svm, xnack: xnack && svm && can_retry, notes }
    }

    /// Loads a built-in machine by name, or a TOML description, or a topology dump (a folder or a
    /// `.tar.gz`). A built-in name wins over a file of that name; write `./NAME` for the file.
    pub fn load(name_or_path: impl AsRef<OsStr>) -> Result<Self, Error> {
        let path = Path::new(&name_or_path);
        if let Some((name, text)) = built_in(path.as_os_str()) {
            return description::parse(Path::new(name), text);
        }
        let extension = path.extension().map(OsStr::to_ascii_lowercase);
        if path.is_dir() || extension.as_ref().is_some_and(|end| end == "gz" || end == "tgz") {
            dump::load(path)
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

    /// Its nodes and links.
    pub fn topology(&self) -> &Topology {
        &self.topology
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
        self.topology.gpus()
    }
}

fn built_in(name: &OsStr) -> Option<(&'static str, &'static str)> {
    BUILT_IN.iter().copied().find(|(known, _)| name.eq_ignore_ascii_case(known))
}
