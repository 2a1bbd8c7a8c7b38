use std::fs;

use rocdev_sim_machine::{Error, Machine};

use crate::link;

const SMALLEST: &str = "version = 1\n[[cpu]]\n[[gpu]]\nmodel = \"mi210\"\n";

fn load(text: &str) -> Result<Machine, Error> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.toml");
    fs::write(&file, text).unwrap();
    Machine::load(file)
}

#[test]
fn every_built_in_loads_and_marks_its_assumptions() {
    for name in Machine::built_in_names() {
        let machine = Machine::load(name.to_uppercase()).unwrap();
        assert_eq!(machine.name(), name);
        assert!(machine.notes()[0].starts_with("Assumed: "));
    }
}

#[test]
fn the_mi210_is_as_published() {
    let gpu = &Machine::load("mi210").unwrap().gpus()[0];
    assert_eq!((&*gpu.name, &*gpu.target), ("AMD Instinct MI210", "gfx90a"));
    assert_eq!((gpu.compute_units, gpu.shader_engines, gpu.waves_per_unit), (104, 8, 32));
    assert_eq!((gpu.vram_bytes, gpu.large_bar), (68_702_699_520, true));
}

#[test]
fn a_small_bar_has_no_link_from_the_cpu() {
    let machine = Machine::load("mi210-small-bar").unwrap();
    assert!(!machine.gpus()[0].large_bar);
    assert_eq!(link(&machine, 0, 1), None);
    assert_eq!(link(&machine, 1, 0), Some([2, 20, 32_000, 1]));
}

#[test]
fn pcie_distances_add_up_across_sockets() {
    let machine = Machine::load("mi210-dual-socket").unwrap();
    assert_eq!(link(&machine, 0, 1), Some([1, 32, 0, 0]));
    assert_eq!(link(&machine, 0, 2), Some([2, 20, 32_000, 3]));
    assert_eq!(link(&machine, 2, 1), Some([2, 52, 0, 1]));
    assert_eq!(link(&machine, 2, 3), Some([2, 72, 0, 3]));
}

#[test]
fn xgmi_distances_match_a_real_mi250x_node() {
    let machine = Machine::load("mi250x-node").unwrap();
    let from_first_die =
        |field: usize| (5..12).map(|to| link(&machine, 4, to).unwrap()[field]).collect::<Vec<_>>();
    assert_eq!(from_first_die(1), [15, 15, 30, 30, 30, 15, 30]);
    assert_eq!(from_first_die(2), [200_000, 50_000, 0, 0, 0, 100_000, 0]);
    let nearest = |die: usize| (0..4).min_by_key(|&cpu| link(&machine, 4 + die, cpu).unwrap()[1]);
    assert_eq!((0..8).flat_map(nearest).collect::<Vec<_>>(), [3, 3, 1, 1, 0, 0, 2, 2]);
}

#[test]
fn features_can_be_turned_off() {
    let two_gpus = format!("{SMALLEST}[[gpu]]\nmodel = 'mi210'");
    let machine = load(&two_gpus).unwrap();
    assert!(machine.has_svm() && machine.allows_xnack());
    assert_eq!(link(&machine, 1, 2), Some([2, 40, 0, 3]));

    let machine =
        load(&format!("svm = false\npcie_atomics = false\npcie_peers = false\n{two_gpus}"));
    let machine = machine.unwrap();
    assert!(!machine.has_svm() && !machine.allows_xnack());
    assert_eq!(link(&machine, 1, 0), Some([2, 20, 32_000, 13]));
    assert_eq!(link(&machine, 1, 2), None);
}

#[test]
fn a_file_may_be_saved_in_any_usual_way() {
    let typed = "\u{feff}\r\nVersion = 1\r\n\r\n[CPU]\r\n[[GPU]]\r\n  Model = \" MI210\"  \r\n";
    assert_eq!(load(typed).unwrap(), load(SMALLEST).unwrap());
}

#[test]
fn refusals_name_the_file_and_the_key() {
    let with = |line: &str| format!("{SMALLEST}{line}");
    for (text, expected) in [
        (String::new(), "`version` is missing"),
        ("version = 2".into(), "`version` is 2; only 1 is known"),
        ("version = 1\n[[cpu]]".into(), "`gpu` is missing"),
        ("version = ".into(), "line 1"),
        (with("[[gpu]]"), "`gpu[1].model` is missing"),
        (with("[[gpu]]\nmodel = 'h100'"), "`gpu[1].model` must be one of mi210"),
        (with("cpu = 1"), "`gpu[0].cpu` must be a whole number from 0 to 0, not 1"),
        (with("large_bar = 'no'"), "`gpu[0].large_bar` must be true or false"),
        (with("memory_gib = 8"), "`gpu[0].memory_gib` is not known"),
        (with("MODEL = 'mi250x'"), "`gpu[0].model` is written in two letter cases"),
        (with("xgmi = [{ to = 0 }]"), "`gpu[0].xgmi[0].to` names this GPU itself"),
        (with(&"[[cpu]]\n".repeat(255)), "256 nodes"),
        (with(&"[[gpu]]\n".repeat(128)), "limit of 128 GPUs"),
        (with(&"#".repeat(1 << 20)), "limit of 1 MiB"),
    ] {
        let message = load(&text).unwrap_err().to_string();
        assert!(message.contains("mine.toml: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn an_unknown_name_lists_the_built_ins() {
    let message = Machine::load("mi211").unwrap_err().to_string();
    assert!(message.contains("`mi211`") && message.contains("mi210-small-bar"), "{message}");
    assert!(matches!(Machine::load("absent.toml"), Err(Error::Read { .. })));
}
