//! Captures: what they leave out, and which of them load.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use rocdev_sim_machine::{Machine, Topology};

use crate::{Files, describe, folder_of, load_folder, property};

fn capture(files: &Files) -> Vec<u8> {
    let mut bytes = Vec::new();
    Topology::read(folder_of(files).path()).unwrap().capture(&mut bytes).unwrap();
    bytes
}

fn unpack(capture: &[u8]) -> Files {
    let mut archive = tar::Archive::new(GzDecoder::new(capture));
    let member = |entry: std::io::Result<tar::Entry<'_, _>>| {
        let (mut entry, mut text) = (entry.unwrap(), String::new());
        let header = entry.header();
        let numbers = [header.uid(), header.gid(), header.mtime()].map(Result::unwrap);
        assert_eq!(
            (numbers, header.username(), header.groupname()),
            ([0; 3], Ok(Some("")), Ok(Some("")))
        );
        entry.read_to_string(&mut text).unwrap();
        (entry.path().unwrap().display().to_string(), text)
    };
    archive.entries().unwrap().map(member).collect()
}

/// Two hives of two partitions each, and a GPU in none, with ids that begin with `stamp`.
fn machine_stamped(stamp: u32) -> Files {
    let card = "[[gpu]]\nmodel = 'mi300x'\npartitions = 2\n";
    let machine = describe(&format!("version = 1\n[[cpu]]\n{card}{card}[[gpu]]\nmodel = 'mi210'"));
    let mut files = machine.unwrap().topology().files();
    for (path, text) in &mut files {
        *text = text.replace("hive_id ", &format!("serial {stamp}\nhive_id {stamp}"));
        *text = text.replace("unique_id 589", &format!("unique_id {stamp}"));
        *text = text.replace("platform_id 0", &format!("platform_id {stamp}"));
        if path.ends_with("gpu_id") && text != "0\n" {
            *text = format!("{stamp}{text}");
        }
    }
    files.insert("nodes/1/serial_number".into(), stamp.to_string());
    files
}

#[test]
fn machines_that_differ_only_in_their_ids_give_the_same_bytes() {
    let (one, other) = (machine_stamped(123), machine_stamped(777));
    assert_eq!(one.iter().filter(|(path, text)| other[*path] != **text).count(), 12);
    assert!(capture(&one) == capture(&other));
    let header = &capture(&one)[..8];
    assert_eq!(header[3..], [0; 5], "gzip has room for a file name and a time");
}

#[test]
fn hives_and_the_partitions_of_one_gpu_stay_distinguishable() {
    let files = unpack(&capture(&machine_stamped(123)));
    let of_nodes = |key, nodes: std::ops::Range<usize>| -> Vec<u64> {
        nodes
            .map(|node| property(&files[&format!("topology/nodes/{node}/properties")], key))
            .collect()
    };
    assert_eq!(of_nodes("hive_id", 1..5), [1, 1, 2, 2]);
    assert!(!files["topology/nodes/5/properties"].contains("hive_id"));
    let serials = of_nodes("unique_id", 1..6);
    assert_eq!((serials[0], serials[2]), (serials[1], serials[3]));
    assert_eq!(serials.iter().collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn a_newer_version_is_refused_whatever_else_it_holds() {
    let mut files = unpack(&capture(&machine_stamped(123)));
    assert!(load_folder(&files).is_ok());
    files.retain(|path, _| !path.contains("nodes"));
    files.insert("topology/rocdev-capture.toml".into(), "version = 2\nlayout = 'new'".into());
    let message = load_folder(&files).unwrap_err().to_string();
    assert!(message.contains("`version` is 2: a newer rocdev made this capture"), "{message}");
}

/// The file is `rocdev capture --machine mi210-dual-socket`, as first released. Never remake it.
#[test]
fn a_capture_of_version_1_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machines");
    let machine = Machine::load(folder.join("capture-v1.tar.gz")).unwrap();
    assert_eq!(machine.notes(), [""; 0]);
    let [first, second] = &machine.gpus()[..] else { panic!("it has two GPUs") };
    assert_eq!((&*first.name, &*first.target), ("AMD Instinct MI210", "gfx90a"));
    assert_eq!((first.compute_units, first.vram_bytes), (104, 68_702_699_520));
    assert_eq!((&*second.pci_address, second.nearest_cpu), ("0000:e3:00.0", Some(1)));
    assert_eq!(crate::link(&machine, 2, 3), Some([2, 72, 0, 3]));
}
