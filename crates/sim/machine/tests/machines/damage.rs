//! Damaged descriptions and dumps are refused, or else give a machine that can be shown and saved.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rocdev_sim_machine::sysfs::Files;
use rocdev_sim_machine::{Error, Machine};

use crate::{describe, load_folder};

const DESCRIPTION: &str = "version = 1
cpu_distance = 32
[[cpu]]
cores = 8
memory_mib = 1024
[[cpu]]
[[gpu]]
model = 'mi300x'
partitions = 2
compute_units = 64
shader_engines = 8
pci_bus = 3
xgmi = [{ to = 1, links = 2 }]
[[gpu]]
target = 'gfx1151'
cpu = 1
compute_units = 6
memory_mib = 512
l2_kib = 64";

/// Values at the edges of what fields hold, and of other types.
fn values() -> impl Strategy<Value = &'static str> {
    const VALUES: &str = "0 1 2 3 -1 7 128 255 256 512 65536 4294967295 4294967296 9223372036854775807 \
        18446744073709551615 1.5 true '' 'gfx9é' 'gfx63ff' 'xgmi' [] [{}] é";
    select(Vec::from_iter(VALUES.split(' ')))
}

/// Gives one line another value, or else repeats it elsewhere.
fn damage(
    text: &str,
    separator: &str,
    (line, value, place): (Index, &str, Option<Index>),
) -> String {
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    let line = line.index(lines.len());
    match (place, lines[line].rsplit_once(separator)) {
        (Some(place), _) => lines.insert(place.index(lines.len()), lines[line].clone()),
        (None, Some((key, _))) => lines[line] = format!("{key}{separator}{value}"),
        (None, None) => lines[line] = value.into(),
    }
    lines.join("\n")
}

fn change() -> impl Strategy<Value = (Index, &'static str, Option<Index>)> {
    (any::<Index>(), values(), prop::option::weighted(0.2, any::<Index>()))
}

fn check(loaded: Result<Machine, Error>) -> Result<(), TestCaseError> {
    let Ok(machine) = loaded else { return Ok(()) };
    let files = Files::of(&machine);
    for gpu in machine.gpus() {
        let device = format!("/dev/dri/renderD{}", gpu.render_minor);
        prop_assert!(gpu.id != 0 && files.get(&device).is_some());
    }
    prop_assert!(machine.topology().capture(Vec::new()).is_ok());
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_description(changes in prop::collection::vec(change(), 1..3)) {
        check(describe(&changes.into_iter().fold(DESCRIPTION.into(), |text: String, it| damage(&text, " = ", it))))?;
    }

    #[test]
    fn a_dump(changes in prop::collection::vec((any::<Index>(), change()), 1..4)) {
        let mut files = Machine::load("mi210-dual-socket").unwrap().topology().files();
        for (file, change) in changes {
            let mut texts = Vec::from_iter(files.values_mut().filter(|text| text.lines().count() > 1));
            let text = file.get_mut(&mut texts);
            **text = damage(text, " ", change);
        }
        check(load_folder(&files))?;
    }
}
