//! The machine as files: what the amdgpu driver shows under `/dev` and `/sys`.

mod card;
mod kfd;
mod usage;

use std::collections::BTreeMap;
use std::ops::Bound;

pub(crate) use self::card::usual_board;
pub(crate) use self::kfd::for_each_default;
pub use self::usage::{Holding, Process, shows_usage};
use crate::Machine;

/// The places that are the driver's alone, so that whatever the host has there is hidden. ROCr would
/// add a real NPU to the simulated machine, so those of `accel` are among them.
pub const OWN_PLACES: [&str; 9] = [
    "/dev/accel",
    "/dev/dri",
    "/dev/kfd",
    "/sys/bus/pci/drivers/amdgpu",
    "/sys/class/accel",
    "/sys/class/drm",
    "/sys/class/kfd",
    "/sys/devices/virtual/kfd",
    "/sys/module/amdgpu",
];

/// How the paths begin among which each GPU has places of its own, beside the host's devices.
pub const MIXED_PLACES: [&str; 4] =
    ["/sys/bus/pci", "/sys/class/pci_bus", "/sys/dev/char/226:", "/sys/devices/pci"];

/// A file of any kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A folder that has only the driver's files.
    Folder,
    /// A folder that has the host's files as well, if the host has it.
    SharedFolder,
    /// A file that can be read.
    File(Vec<u8>),
    /// A symbolic link, with its target.
    Link(String),
    /// A character device.
    Device(Device),
}

/// A device file of the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// `/dev/kfd`
    Kfd,
    /// A GPU's card or render node.
    Drm {
        /// The GPU's place in [`Machine::gpus`].
        gpu: usize,
        /// The node's minor number.
        minor: u32,
    },
}

impl Device {
    /// Its major and minor number. The kernel chooses KFD's at each boot.
    pub fn numbers(self) -> (u32, u32) {
        match self {
            Self::Kfd => (235, 0),
            Self::Drm { minor, .. } => (226, minor),
        }
    }
}

/// Files by their absolute path, which passes through no link.
#[derive(Default)]
pub struct Files(BTreeMap<String, Entry>);

impl Files {
    /// All of a machine's files, while no process uses it.
    pub fn of(machine: &Machine) -> Self {
        let (mut files, gpus) = (Self::of_usage(machine, &[]), machine.gpus());
        files.add_kfd(machine.topology());
        for (index, gpu) in gpus.iter().enumerate() {
            files.add_card(machine.topology(), index, gpu);
        }
        files.line("/sys/module/amdgpu/initstate", "live");
        files.line("/sys/module/amdgpu/version", kfd::DRIVER_VERSION);
        files.link("/sys/module/amdgpu/drivers/pci:amdgpu", card::DRIVER);
        files.link(&format!("{}/module", card::DRIVER), "/sys/module/amdgpu");
        files
    }

    /// The file at `path`.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    /// The names in `folder`, each with its file.
    pub fn list(&self, folder: &str) -> impl Iterator<Item = (&str, &Entry)> {
        let prefix = format!("{folder}/");
        let from_there = self.0.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        from_there
            .map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)))
            .filter(|(name, _)| !name.contains('/'))
    }

    fn add(&mut self, path: &str, entry: Entry) {
        let (parent, _) = path.rsplit_once('/').unwrap_or_default();
        if !parent.is_empty() && !self.0.contains_key(parent) {
            let is_own = OWN_PLACES.iter().any(|own| parent.starts_with(own))
                || card::is_in_function(parent);
            self.add(parent, if is_own { Entry::Folder } else { Entry::SharedFolder });
        }
        self.0.insert(path.into(), entry);
    }

    fn line(&mut self, path: &str, value: impl std::fmt::Display) {
        self.add(path, Entry::File(format!("{value}\n").into()));
    }

    /// As in sysfs, the link is relative, and ends in the target's name.
    fn link(&mut self, path: &str, target: &str) {
        let (from, to): (Vec<_>, Vec<_>) = (path.split('/').collect(), target.split('/').collect());
        let (folder, parent) = (&from[..from.len() - 1], &to[..to.len() - 1]);
        let common = folder.iter().zip(parent).take_while(|(a, b)| a == b).count();
        self.add(path, Entry::Link("../".repeat(folder.len() - common) + &to[common..].join("/")));
    }
}
