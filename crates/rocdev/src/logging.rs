//! The log that `AMD_LOG_LEVEL` turns on. A program that has its own `tracing` subscriber gets the
//! same events there.

use std::fs::File;
use std::{io, process};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use crate::Settings;

/// Our targets, and the bits of `AMD_LOG_MASK` that select them in AMD's runtime.
const SUBJECTS: [(&str, u64); 7] = [
    ("rocdev::api", 0x1),
    ("rocdev::queue", 0x10),
    ("rocdev::kernel", 0x80),
    ("rocdev::copy", 0x100),
    ("rocdev::init", 0x800),
    ("rocdev::code", 0x4000),
    ("rocdev::memory", 0x20000),
];

pub(crate) fn install(settings: &Settings) {
    let level = match settings.log_level {
        0 => return,
        1 => LevelFilter::ERROR,
        2 => LevelFilter::WARN,
        3 => LevelFilter::INFO,
        _ => LevelFilter::DEBUG,
    };
    let chosen = SUBJECTS.iter().filter(|(_, bit)| settings.log_mask & bit != 0);
    let targets: Targets = chosen.map(|&(target, _)| (target, level)).collect();
    let file = settings.log_file.as_ref().and_then(|path| {
        let mut path = path.clone().into_os_string();
        path.push(format!("_{}", process::id()));
        File::create(path).ok()
    });
    let writer = file.map_or(BoxMakeWriter::new(io::stderr), BoxMakeWriter::new);
    let layer = tracing_subscriber::fmt::layer().with_writer(writer).log_internal_errors(false);
    // Fails only if the program has a subscriber already.
    let _ = tracing_subscriber::registry().with(layer).with(targets).try_init();
}
