//! Radeon cards and APUs, with AMD's runtime as the control.

use std::fs;

use rocdev_tests::{Outcome, Run, machine};
use serde_json::json;

const RADEONS: [&str; 3] = ["rx7900xtx", "rx9070xt", "strix-halo"];

fn case(run: Run, name: &str) -> Outcome {
    run.program(run.compile("simulator/radeon.hip"), &[name]).succeeded()
}

/// What a case prints, which must be the same on both runtimes.
#[track_caller]
fn printed(run: impl Fn() -> Run, name: &str) -> String {
    let [ours, theirs] =
        ["rocdev", "amd"].map(|it| case(run().options(["--runtime", it]), name).stdout);
    assert_eq!(ours, theirs);
    ours
}

#[test]
fn each_is_described_as_by_amd() {
    let starts = [
        "gfx1100: integrated 0, 48 units",
        "gfx1201: integrated 0, 32 units",
        "gfx1151: integrated 1, 20 units",
    ];
    for (name, start) in RADEONS.into_iter().zip(starts) {
        let text = printed(|| machine(name), "describe");
        assert!(text.starts_with(&format!("{start}, waves of 32")), "{text}");
    }
}

#[test]
fn the_same_source_gives_the_same_bits_as_on_gfx90a() {
    let expected = case(machine("mi210"), "checksums").stdout;
    for name in RADEONS {
        assert_eq!(case(machine(name), "checksums").stdout, expected, "{name}");
    }
}

#[test]
fn occupancy_counts_registers_in_blocks_of_24() {
    // A pair of compute units has four SIMDs, each with 1536 registers and room for 16 waves.
    let of_waves =
        |waves: u32| [1, 3, 8].map(|each| format!("{0} {1} ", waves / each, (waves / each).min(7)));
    let expected = [4 * 16, 4 * (1536 / 120), 4 * (1536 / 264)].map(of_waves).concat().concat();
    for name in RADEONS {
        assert_eq!(case(machine(name), "occupancy").stdout, format!("{expected}PASS\n"), "{name}");
    }
}

#[test]
fn a_mask_counts_pairs_of_compute_units() {
    for name in ["rx7900xtx", "rx9070xt"] {
        assert!(printed(|| machine(name), "mask").starts_with("3 pairs"), "{name}");
        let packets = case(machine(name).log_packets(), "mask").packets;
        let masks =
            packets.iter().map(|packet| &packet["compute_units"]).filter(|it| !it.is_null());
        assert_eq!(Vec::from_iter(masks), [&json!([2, 3, 4, 5, 8, 9])], "{name}");
    }
}

#[test]
fn an_apu_copies_pageable_memory_without_pinning_it() {
    let pins = |name| {
        let [with, without] =
            ["large-copies", "describe"].map(|it| case(machine(name), it).stat("svm_calls"));
        with - without
    };
    assert_eq!([pins("strix-halo"), pins("rx7900xtx").min(1)], [0, 1]);
}

#[test]
fn a_card_runs_its_relative_s_code_under_an_overridden_version() {
    let file = tempfile::NamedTempFile::with_suffix(".toml").unwrap();
    fs::write(&file, "version = 1\n[[cpu]]\n[[gpu]]\ntarget = 'gfx1103'\ncompute_units = 12")
        .unwrap();
    let program = machine("rx7900xtx").compile("simulator/radeon.hip");
    let plain = machine(file.path()).program(&program, &["describe"]);
    assert!(plain.stderr.contains("build it with --offload-arch=gfx1103"), "{plain}");
    for runtime in ["rocdev", "amd"] {
        let run = machine(file.path()).options(["--runtime", runtime]);
        let outcome =
            run.env("HSA_OVERRIDE_GFX_VERSION", "11.0.0").program(&program, &["describe"]);
        assert!(
            outcome.succeeded().stdout.starts_with("gfx1100: integrated 1, 6 units"),
            "{runtime}"
        );
    }
}
