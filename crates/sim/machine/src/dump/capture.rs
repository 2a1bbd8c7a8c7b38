//! Captures: dumps with a version, and without anything that identifies the machine or its user.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::topology::node::{Node, Properties};
use crate::{Error, Topology, sysfs};

/// The first member of a capture. Later versions must keep its name and its `version` key.
pub(super) const MANIFEST: &str = "rocdev-capture.toml";
const VERSION: i64 = 1;

impl Topology {
    /// Writes a capture: a `.tar.gz` that [`Machine::load`](crate::Machine::load) takes.
    ///
    /// It holds no serial number, id, owner or time, so two machines built alike give the same bytes.
    pub fn capture(&self, out: impl Write) -> io::Result<()> {
        let mut archive = tar::Builder::new(GzEncoder::new(out, Compression::default()));
        let manifest = (MANIFEST.to_owned(), format!("version = {VERSION}\n"));
        for (path, text) in [manifest].into_iter().chain(self.anonymous().files()) {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            archive.append_data(&mut header, Path::new("topology").join(path), text.as_bytes())?;
        }
        archive.into_inner()?.finish()?.flush()
    }

    /// Replaces each id by a count. Ids that were equal stay so, and zero, for "none", stays zero.
    fn anonymous(&self) -> Self {
        let mut copy = self.clone();
        let (mut serials, mut hives) = (BTreeMap::new(), BTreeMap::new());
        let mut gpus = 0;
        for gpu in self.gpus() {
            // What the simulator would say by itself need not be kept.
            let usual = sysfs::usual_board(self, &gpu);
            copy.nodes[gpu.node].board.retain(|name, line| usual.get(name) != Some(line));
        }
        for (index, node) in copy.nodes.iter_mut().enumerate() {
            let next_hive = hives.len() as u64 + 1;
            for (key, stand_ins, next) in [
                ("unique_id", &mut serials, Node::invented_unique_id(gpus)),
                ("hive_id", &mut hives, next_hive),
            ] {
                if let id @ 1.. = node.properties.get(key) {
                    node.properties.set(key, *stand_ins.entry(id).or_insert(next));
                }
            }
            sysfs::for_each_default(node, Properties::remove_if_equal);
            if node.is_gpu() {
                // The driver's is a hash of the serial number, among other things.
                node.gpu_id = Node::invented_gpu_id(index);
                gpus += 1;
            }
        }
        copy
    }
}

pub(super) fn check_version(file: &Path, manifest: &str) -> Result<(), Error> {
    let table = manifest.parse::<toml::Table>().ok();
    let problem = match table.and_then(|table| table.get("version")?.as_integer()) {
        Some(VERSION) => return Ok(()),
        Some(newer) if newer > VERSION => format!(
            "is {newer}: a newer rocdev made this capture, and this one reads version {VERSION}; \
             update rocdev"
        ),
        _ => format!("must be {VERSION}"),
    };
    Err(Error::key(file, "version", problem))
}
