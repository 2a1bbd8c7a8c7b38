use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use rocdev_sim_machine::Machine;

use crate::{Files, link, load_folder};

fn original() -> Machine {
    Machine::load("mi210-dual-socket").unwrap()
}

/// Packs `files`, after `padding` zeros in a file of no interest.
fn pack(folder: &Path, files: &Files, padding: u64) -> PathBuf {
    let path = folder.join("dump.tar.gz");
    let packer = GzEncoder::new(File::create(&path).unwrap(), Compression::fast());
    let mut archive = tar::Builder::new(packer);
    let mut add = |name: &str, size, data: &mut dyn Read| {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        archive.append_data(&mut header, format!("./host/topology/{name}"), data).unwrap();
    };
    add("padding", padding, &mut io::empty());
    files.iter().for_each(|(name, text)| add(name, text.len() as u64, &mut text.as_bytes()));
    archive.into_inner().unwrap().finish().unwrap();
    path
}

/// A third party's dump, which lies beside the checkout or nowhere.
fn shared(name: &str) -> Option<Machine> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/machines").join(name);
    if !path.exists() {
        // Not `println!`, which the test runner hides when a test passes.
        _ = writeln!(io::stdout(), "\nskipped a test of {name}: there is no ../shared/machines");
    }
    path.exists().then(|| Machine::load(path).unwrap())
}

#[test]
fn a_whole_dump_loads_unchanged_from_a_folder_or_an_archive() {
    let (folder, files) = (tempfile::tempdir().unwrap(), original().topology().files());
    for machine in [load_folder(&files), Machine::load(pack(folder.path(), &files, 0))] {
        let machine = machine.unwrap();
        assert_eq!(machine.topology().files(), files);
        assert_eq!(machine.notes(), [""; 0]);
    }
}

#[test]
fn line_ends_and_letter_case_do_not_matter() {
    let clean = original().topology().files();
    let retype =
        |text: &String| format!("\u{feff}\r\n{}", text.to_uppercase().replace('\n', " \r\n\r\n"));
    let numbers = clean.iter().filter(|(path, _)| !path.ends_with("name"));
    let typed = numbers.map(|(path, text)| (path.clone(), retype(text))).collect();
    assert_eq!(load_folder(&typed).unwrap().topology().files(), clean);
}

#[test]
fn refusals_name_the_file_and_the_key() {
    for (file, old, new, expected) in [
        ("nodes/2/properties", "simd_per_cu 4", "", "`simd_per_cu` must be given"),
        ("nodes/2/properties", "simd_count 416", "simd_count x", "`simd_count` must be a whole"),
        ("nodes/2/properties", "num_gws 64", "num_gws 64\nnum_gws 0", "`num_gws` is given twice"),
        ("nodes/0/properties", "cpu_cores_count 64", "", "`cpu_cores_count`"),
        ("nodes/2/io_links/0/properties", "node_to 0", "node_to 2", "`node_to` must name another"),
        ("nodes/2/io_links/0/properties", "node_from 2", "node_from 3", "`node_from` must be 2"),
        ("nodes/2/caches/0/properties", "level 1", "level 9", "`level` must be from 1 to 4"),
        ("nodes/3/gpu_id", "40963", "40962", "is the same as that of an earlier node"),
    ] {
        let mut files = original().topology().files();
        files.insert(file.into(), files[file].replace(old, new));
        let message = load_folder(&files).unwrap_err().to_string();
        let place = file.replace("caches/0/properties", "caches");
        assert!(message.contains(&format!("{place}: {expected}")), "{message}");
    }
}

#[test]
fn too_few_and_too_many_nodes_are_refused() {
    let mut files = original().topology().files();
    files.remove("nodes/2/properties");
    files.remove("nodes/3/properties");
    let refusal = |files: &Files| load_folder(files).unwrap_err().to_string();
    assert!(refusal(&files).ends_with("has no GPU node whose `properties` can be read"));
    files.insert("nodes/256/properties".into(), String::new());
    assert!(refusal(&files).ends_with("has 257 nodes; the limit is 256"));
    assert!(refusal(&Files::new()).contains("is not a topology dump"));
}

#[test]
fn a_node_may_be_only_memory_if_another_has_cores() {
    let mut files = original().topology().files();
    let mut take_cores = |file: &str| {
        files.insert(file.into(), files[file].replace("cores_count 64", "cores_count 0"));
        load_folder(&files)
    };
    assert!(take_cores("nodes/1/properties").is_ok());
    let refusal = take_cores("nodes/0/properties").unwrap_err().to_string();
    assert!(refusal.ends_with("has no CPU node with cores"), "{refusal}");
}

#[test]
fn truncated_and_oversized_archives_are_refused() {
    let (folder, files) = (tempfile::tempdir().unwrap(), original().topology().files());
    let archive = pack(folder.path(), &files, 0);
    let bytes = fs::read(&archive).unwrap();
    fs::write(&archive, &bytes[..bytes.len() / 2]).unwrap();
    assert!(Machine::load(&archive).unwrap_err().to_string().contains("dump.tar.gz"));

    let archive = pack(folder.path(), &files, 300 << 20);
    assert!(Machine::load(archive).unwrap_err().to_string().contains("limit of 256 MiB"));
}

#[test]
fn the_real_mi210_dump_agrees_with_the_built_in() {
    let Some(machine) = shared("mi210-8gpu-2hives.tar.gz") else { return };
    assert_eq!((machine.topology().cpu_nodes(), machine.gpus().len()), (2, 8));
    assert!(machine.gpus().iter().all(|gpu| gpu.large_bar && gpu.compute_units == 104));
    assert_eq!(link(&machine, 2, 3), Some([11, 15, 50_000, 1]));
    for (from, to, built_in_to) in [(0, 1, 1), (0, 2, 2), (2, 0, 0), (2, 1, 1), (2, 6, 3)] {
        assert_eq!(link(&machine, from, to), link(&original(), from, built_in_to));
    }
}

#[test]
fn an_old_dump_gets_its_target_from_the_device_id() {
    let Some(machine) = shared("vega10-1gpu.tar.gz") else { return };
    let gpu = &machine.gpus()[0];
    assert_eq!((&*gpu.target, gpu.compute_units, gpu.vram_bytes), ("gfx900", 64, 17_163_091_968));
    assert!(machine.notes().iter().any(|note| note.contains("gfx_target_version")));
}
