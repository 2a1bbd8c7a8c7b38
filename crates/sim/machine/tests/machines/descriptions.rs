use rocdev_sim_machine::{Error, Machine};

use crate::{describe as load, link, property};

const SMALLEST: &str = "version = 1\n[[cpu]]\n[[gpu]]\nmodel = \"mi210\"\n";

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
fn partitions_are_as_a_real_mi300x_in_cpx_mode_lists_them() {
    let card = "[[gpu]]\nmodel = 'mi300x'\npartitions = 8\n";
    let machine =
        load(&format!("version = 1\n[[cpu]]\n{card}{card}xgmi = [{{ to = 0 }}]")).unwrap();
    let gpus = machine.gpus();
    assert_eq!((gpus.len(), gpus[9].pci_address.as_str()), (16, "0000:02:00.1"));
    assert!(gpus[0].unique_id == gpus[7].unique_id && gpus[7].unique_id != gpus[8].unique_id);
    let node = &machine.topology().files()["nodes/1/properties"];
    let keys = ["simd_count", "array_count", "num_xcc", "num_sdma_xgmi_engines"];
    assert_eq!(keys.map(|key| property(node, key)), [152, 4, 1, 0]);
    assert_eq!(gpus[0].vram_bytes, 206_141_652_992 / 8);
    assert_eq!(link(&machine, 1, 0), Some([2, 20, 64_000, 1]));
    assert_eq!(link(&machine, 1, 8), Some([11, 13, 819_200, 1]));
    assert_eq!(link(&machine, 1, 9), Some([11, 41, 0, 1]));
}

#[test]
fn a_card_that_is_no_model_starts_from_the_nearest() {
    let card = "target = 'GFX1102'\ncompute_units = 28\nmemory_mib = 8176\nclock_mhz = 810";
    let machine = load(&format!("version = 1\n[[cpu]]\n[[gpu]]\n{card}")).unwrap();
    let gpu = &machine.gpus()[0];
    assert_eq!((&*gpu.target, gpu.compute_units, gpu.clock_mhz), ("gfx1102", 28, 810));
    assert!(!machine.allows_xnack());
    // As the driver lists a real one.
    let node = &machine.topology().files()["nodes/1/properties"];
    let keys = ["simd_count", "array_count", "cu_per_simd_array", "wave_front_size"];
    assert_eq!(keys.map(|key| property(node, key)), [56, 4, 8, 32]);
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
        (with("target = 'sm_80'"), "`gpu[0].target` must be a processor from gfx900 on"),
        (with("target = 'gfx1100'"), "`gpu[0].target` is of another family than the mi210"),
        (with("partitions = 2"), "`gpu[0].partitions` must divide the GPU's number of dies"),
        (with("[[gpu]]\nmodel='rx7900xtx'\ncompute_units=7"), "must be a multiple of 2"),
        (with(&"[[gpu]]\nmodel='mi300x'\npartitions=8\n".repeat(16)), "limit of 128 GPUs"),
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
