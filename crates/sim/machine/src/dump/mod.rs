//! Dumps of a real `/sys/class/kfd/kfd/topology`, and captures, which are dumps that we write.
//!
//! A dump's `files` are parsed into `nodes`. To become a machine, it then has its `gaps` filled,
//! and is `check`ed for what would crash ROCr or the simulator.

mod capture;
mod check;
mod files;
mod gaps;
mod nodes;
mod properties;

use std::fs;
use std::path::Path;

use self::files::Files;
use crate::topology::board;
use crate::{Error, Machine, Topology};

impl Topology {
    /// Reads a folder such as [`Self::FOLDER`], or a `.tar.gz` of one, and fills in nothing.
    ///
    /// Like ROCr, it leaves out the nodes that it may not read, and numbers the rest afresh.
    pub fn read(source: &Path) -> Result<Self, Error> {
        nodes::parse(&Files::read(source)?)
    }

    /// Reads the machine that this process is on, with what each GPU's PCI folder adds.
    pub fn of_this_machine() -> Result<Self, Error> {
        let mut topology = Self::read(Path::new(Self::FOLDER))?;
        for gpu in topology.gpus() {
            let folder = format!("/sys/class/drm/renderD{}/device", gpu.render_minor);
            topology.nodes[gpu.node].board =
                board::read(|name| fs::read_to_string(Path::new(&folder).join(name)).ok());
        }
        Ok(topology)
    }
}

pub(crate) fn load(source: &Path) -> Result<Machine, Error> {
    let files = Files::read(source)?;
    let mut topology = nodes::parse(&files)?;
    check::size(source, &topology)?;
    let notes = gaps::fill(&mut topology);
    check::gpus(&files, &topology)?;
    let name = source.file_name().unwrap_or(source.as_os_str()).to_string_lossy();
    Ok(Machine::new(name.trim_end_matches(".tar.gz").into(), topology, true, notes))
}
