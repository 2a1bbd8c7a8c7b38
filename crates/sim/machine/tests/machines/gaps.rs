//! Dumps with files missing: what is left out, and what is filled in.

use std::collections::BTreeSet;

use rocdev_sim_machine::Machine;

use crate::{Files, describe, link, load_folder, property};

fn built_in(name: &str) -> Files {
    Machine::load(name).unwrap().topology().files()
}

/// Two sockets, each with an MI300X in four partitions.
fn partitioned() -> Files {
    let card = "[[gpu]]\nmodel = 'mi300x'\npartitions = 4\n";
    let text = format!("version = 1\n[[cpu]]\n[[cpu]]\n{card}{card}cpu = 1\nxgmi = [{{ to = 0 }}]");
    describe(&text).unwrap().topology().files()
}

fn without(files: &Files, parts: &[&str]) -> Machine {
    let mut files = files.clone();
    files.retain(|path, _| !parts.iter().any(|part| path.contains(part)));
    load_folder(&files).unwrap()
}

/// Every link, but for its bandwidth, which cannot be derived.
fn links(files: &Files) -> BTreeSet<[u64; 5]> {
    let keys = ["node_from", "node_to", "type", "weight", "flags"];
    let links = files.iter().filter(|(path, _)| path.contains("links"));
    links.map(|(_, text)| keys.map(|key| property(text, key))).collect()
}

#[test]
fn ids_memory_and_caches_are_filled_in_and_reported() {
    for files in [built_in("mi210-dual-socket"), built_in("rx7900xtx"), partitioned()] {
        let machine = without(&files, &["gpu_id", "name", "mem_banks", "caches"]);
        assert_eq!(machine.gpus(), load_folder(&files).unwrap().gpus());
        assert_eq!(machine.notes().len(), 4);
    }
    let machine = without(&built_in("mi210-dual-socket"), &["gpu_id"]);
    assert_eq!(machine.notes(), ["Filled in for nodes 2, 3: gpu_id, invented."]);
}

#[test]
fn lost_links_come_back_as_the_driver_had_them() {
    for files in [built_in("mi210-dual-socket"), built_in("mi300x-node"), partitioned()] {
        for lost in [
            &["p2p_links"][..],
            &["nodes/0/io_links", "p2p_links"],
            &["nodes/2/io_links"],
            &["nodes/2/io_links", "nodes/3/io_links"],
            &["nodes/3/io_links/0/", "nodes/0/io_links/0/", "nodes/1/io_links/0/"],
        ] {
            let machine = without(&files, lost);
            assert_eq!(links(&machine.topology().files()), links(&files), "without {lost:?}");
            assert!(machine.notes()[0].contains("links"), "{:?}", machine.notes());
        }
    }
}

#[test]
fn a_link_that_never_was_is_not_invented() {
    let machine = without(&built_in("mi210-small-bar"), &["mem_banks", "links"]);
    assert_eq!((machine.gpus()[0].large_bar, link(&machine, 0, 1)), (false, None));
    assert_eq!(machine.gpus()[0].nearest_cpu, Some(0));

    let card = "[[gpu]]\nmodel = 'mi210'\n";
    let apart =
        describe(&format!("version = 1\npcie_peers = false\n[[cpu]]\n[[cpu]]\n{card}{card}"));
    let files = apart.unwrap().topology().files();
    assert_eq!(links(&without(&files, &["p2p_links"]).topology().files()), links(&files));
}

#[test]
fn gpus_that_a_container_hid_are_left_out() {
    let whole = partitioned();
    let mut files = whole.clone();
    // Copying an unreadable file leaves an empty one, or with `tar` a page of zeros.
    for (node, text) in [("nodes/2/", String::new()), ("nodes/7/", "\0".repeat(4096))] {
        let hidden = files.iter_mut().filter(|(path, _)| path.starts_with(node));
        hidden.for_each(|(_, content)| content.clone_from(&text));
    }
    files.retain(|path, _| !path.starts_with("nodes/4/"));
    let machine = load_folder(&files).unwrap();
    assert_eq!(
        machine.notes(),
        ["Left out nodes 2, 4, 7, whose `properties` are missing or unreadable."]
    );
    let addresses: Vec<_> =
        machine.gpus().iter().map(|gpu| gpu.pci_address[5..].to_owned()).collect();
    assert_eq!(addresses, ["01:00.1", "01:00.3", "02:00.0", "02:00.2", "02:00.3"]);
    let weights = (3..7).map(|to| link(&machine, 2, to).unwrap()[1]);
    assert_eq!(weights.collect::<Vec<_>>(), [13, 41, 41, 41]);
    assert_eq!(link(&machine, 2, 7), None);
}

#[test]
fn a_cpu_that_a_gpu_hangs_on_is_restored() {
    let machine = without(&built_in("mi210-dual-socket"), &["nodes/1/"]);
    assert_eq!(machine.gpus(), Machine::load("mi210-dual-socket").unwrap().gpus());
    let files = machine.topology().files();
    assert_eq!(links(&files), links(&built_in("mi210-dual-socket")));
    assert_eq!(property(&files["nodes/1/properties"], "p2p_links_count"), 1);
    assert_eq!(machine.notes()[0], "Filled in for node 1: properties, assuming a CPU.");
}
