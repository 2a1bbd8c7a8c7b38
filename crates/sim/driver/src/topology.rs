//! The driver's topology folder, served from memory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Bound;
use std::os::unix::fs::FileExt;

use sim_machine::Machine;

use crate::sys::{self, ENOENT, Result};

const ROOTS: [&str; 2] = ["/sys/devices/virtual/kfd/kfd/topology", sim_machine::Topology::FOLDER];

pub struct Topology {
    files: BTreeMap<String, String>,
}

/// A name in a folder, and whether it is a folder itself.
pub type Entry = (String, bool);

impl Topology {
    pub fn new(machine: &Machine) -> Self {
        Self { files: machine.topology().files() }
    }

    /// The rest of `path`, if it leads into the topology folder.
    pub fn relative(path: &str) -> Option<&str> {
        let rest = ROOTS.iter().find_map(|root| path.strip_prefix(root))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_matches('/'))
    }

    pub fn text(&self, relative: &str) -> Result<&str> {
        self.files.get(relative).map(String::as_str).ok_or(ENOENT)
    }

    pub fn open(&self, relative: &str) -> Result<File> {
        let text = self.text(relative)?;
        let file = sys::memory_file("rocdev-topology")?;
        file.write_all_at(text.as_bytes(), 0)?;
        Ok(file)
    }

    pub fn list(&self, relative: &str) -> Result<BTreeSet<Entry>> {
        let prefix = if relative.is_empty() { String::new() } else { format!("{relative}/") };
        let entry = |rest: &str| match rest.split_once('/') {
            Some((folder, _)) => (folder.into(), true),
            None => (rest.into(), false),
        };
        let from_there = self.files.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let inside = from_there.map_while(|(path, _)| path.strip_prefix(&prefix));
        Some(inside.map(entry).collect::<BTreeSet<_>>()).filter(|set| !set.is_empty()).ok_or(ENOENT)
    }
}
