//! Loading machines: what the driver's files then say, and what is refused.

mod captures;
mod damage;
mod descriptions;
mod dumps;
mod gaps;

use std::collections::BTreeMap;
use std::fs;

use rocdev_sim_machine::{Error, Machine};
use tempfile::TempDir;

/// Texts by their paths.
type Files = BTreeMap<String, String>;

fn folder_of(files: &Files) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn load_folder(files: &Files) -> Result<Machine, Error> {
    Machine::load(folder_of(files).path())
}

fn describe(text: &str) -> Result<Machine, Error> {
    Machine::load(folder_of(&[("mine.toml".into(), text.into())].into()).path().join("mine.toml"))
}

/// The number after `key` in the text of a `properties` file.
fn property(text: &str, key: &str) -> u64 {
    let mut values = text.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
    values.next().unwrap_or_else(|| panic!("no {key} in {text}")).parse().unwrap()
}

/// The type, weight, bandwidth and flags of the link between two nodes.
fn link(machine: &Machine, from: usize, to: u64) -> Option<[u64; 4]> {
    let files = machine.topology().files();
    let is_link =
        |path: &str| path.starts_with(&format!("nodes/{from}/")) && path.contains("links");
    let mut links = files.iter().filter(|(path, _)| is_link(path)).map(|(_, text)| text);
    let text = links.find(|text| property(text, "node_to") == to)?;
    Some(["type", "weight", "max_bandwidth", "flags"].map(|key| property(text, key)))
}
