//! What there is to know about the driver, the GPUs and this process. Nothing is judged here.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, io};

use sim_machine::{Gpu, Machine, Settings, Topology};

use super::binding::Binding;
use super::rocr::Rocr;
use crate::hardware::KFD;

/// The variables that hide GPUs: from everything, from HIP (the first of two that is set), and from
/// OpenCL.
pub const VISIBILITY: [&str; 4] =
    ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

const AMD: &str = "0x1002";
/// Display controllers and processing accelerators.
const GPU_CLASSES: [&str; 2] = ["0x03", "0x12"];

pub struct Facts {
    pub kfd: Access,
    /// Whether this is Windows Subsystem for Linux, which has another GPU interface.
    pub is_wsl: bool,
    /// The AMD GPUs on the PCI bus.
    pub cards: Vec<Card>,
    /// The GPUs that the driver lists, each with the access to its render node.
    pub gpus: Vec<(Gpu, Access)>,
    /// How many more it lists and does not describe to this process.
    pub withheld: usize,
    /// Why its list cannot be read, if there is one.
    pub topology_error: Option<String>,
    pub rocr: Rocr,
    /// Those of [`VISIBILITY`] that are set.
    pub variables: BTreeMap<&'static str, String>,
    pub binding: Binding,
}

/// What came of opening a device file.
#[derive(Clone, PartialEq)]
pub enum Access {
    Granted,
    Absent,
    /// Its permissions shut this user out. It belongs to this group.
    Denied(Option<String>),
    /// A device cgroup shuts this process out, as containers and job schedulers arrange.
    Blocked,
    Failed(String),
}

pub struct Card {
    pub pci_address: String,
    /// The kernel driver that has it.
    pub driver: Option<String>,
}

impl Facts {
    pub fn of_this_machine() -> Self {
        let kfd = Access::to(KFD);
        let (topology, topology_error) = match Topology::read(Path::new(Topology::FOLDER)) {
            Ok(topology) => (topology, None),
            Err(error) => (Topology::default(), Some(error.to_string())),
        };
        let with_access = |gpu: Gpu| {
            let access = Access::to(&render_node(&gpu));
            (gpu, access)
        };
        Self {
            is_wsl: Path::new("/dev/dxg").exists(),
            cards: cards(),
            gpus: topology.gpus().into_iter().map(with_access).collect(),
            withheld: topology.unreadable_nodes(),
            topology_error,
            rocr: if kfd == Access::Granted { Rocr::tried(None) } else { Rocr::untried() },
            variables: variables(),
            binding: Binding::of_this_process(),
            kfd,
        }
    }

    /// The driver and the GPUs are `machine`'s. ROCr, the variables and the binding are real.
    pub fn of_simulation(machine: &Machine, settings: &Settings) -> Self {
        Self {
            rocr: Rocr::tried(Some(settings)),
            variables: variables(),
            binding: Binding::of_this_process(),
            ..Self::of_description(machine)
        }
    }

    /// `machine` alone, with no ROCr, variables or binding.
    pub fn of_description(machine: &Machine) -> Self {
        Self {
            kfd: Access::Granted,
            is_wsl: false,
            cards: Vec::new(),
            gpus: machine.gpus().into_iter().map(|gpu| (gpu, Access::Granted)).collect(),
            withheld: 0,
            topology_error: None,
            rocr: Rocr::default(),
            variables: BTreeMap::new(),
            binding: Binding::default(),
        }
    }
}

pub fn render_node(gpu: &Gpu) -> String {
    format!("/dev/dri/renderD{}", gpu.render_minor)
}

impl Access {
    fn to(path: &str) -> Self {
        let Err(error) = File::options().read(true).write(true).open(path) else {
            return Self::Granted;
        };
        match error.raw_os_error() {
            Some(libc::ENOENT) => Self::Absent,
            Some(libc::EACCES) => Self::Denied(group_of(path)),
            Some(libc::EPERM) => Self::Blocked,
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// The name of a file's group, or in a container that lacks the name, its number.
fn group_of(path: &str) -> Option<String> {
    let id = fs::metadata(path).ok()?.gid();
    // SAFETY: the entry is null or valid until the next such call, and no other thread makes one.
    let name = unsafe { libc::getgrgid(id).as_ref().map(|group| CStr::from_ptr(group.gr_name)) };
    Some(name.map_or(id.to_string(), |name| name.to_string_lossy().into()))
}

fn cards() -> Vec<Card> {
    let card = |entry: io::Result<fs::DirEntry>| {
        let folder = entry.ok()?.path();
        let read = |name| fs::read_to_string(folder.join(name)).ok();
        let last_part = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
        let (vendor, class) = (read("vendor")?, read("class")?);
        let is_gpu = vendor.trim() == AMD && GPU_CLASSES.iter().any(|&gpu| class.starts_with(gpu));
        let driver = fs::read_link(folder.join("driver")).ok().and_then(|path| last_part(&path));
        is_gpu.then_some(Card { pci_address: last_part(&folder)?, driver })
    };
    let devices = fs::read_dir("/sys/bus/pci/devices").into_iter().flatten();
    let mut cards: Vec<_> = devices.filter_map(card).collect();
    cards.sort_by(|a, b| a.pci_address.cmp(&b.pci_address));
    cards
}

fn variables() -> BTreeMap<&'static str, String> {
    let value = |name| Some((name, env::var_os(name)?.to_string_lossy().into()));
    VISIBILITY.into_iter().filter_map(value).collect()
}
