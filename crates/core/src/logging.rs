//! The log that `AMD_LOG_LEVEL` turns on. A program that has its own `tracing` subscriber gets the
//! same events there.

use std::fs::File;
use std::io::{self, Write as _};
use std::path::Path;
use std::process;
use std::sync::Once;

use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{DefaultFields, FormatFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

use crate::settings::Settings;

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

/// Starts the log, if `settings` ask for one and none is running.
pub(crate) fn install(settings: &Settings) {
    static INSTALLED: Once = Once::new();
    let level = match settings.log_level {
        0 => return,
        1 => LevelFilter::ERROR,
        2 => LevelFilter::WARN,
        3 => LevelFilter::INFO,
        4 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    INSTALLED.call_once(|| subscribe(level, settings));
}

fn subscribe(level: LevelFilter, settings: &Settings) {
    let chosen = SUBJECTS.iter().filter(|(_, bit)| settings.log_mask & bit != 0);
    let targets: Targets = chosen.map(|&(target, _)| (target, level)).collect();
    // As in AMD's runtime, the mask hides no error.
    let targets = targets.with_target("rocdev", LevelFilter::ERROR);
    let (file, refusal) = match settings.log_file.as_deref().map(open).transpose() {
        Ok(file) => (file, None),
        Err(refusal) => (None, Some(refusal)),
    };
    // Fails only if the program has a subscriber already.
    let _ = tracing_subscriber::registry().with(Lines { file }).with(targets).try_init();
    if let Some(refusal) = refusal {
        tracing::error!(target: "rocdev::init", "{refusal}");
    }
}

fn open(prefix: &Path) -> Result<File, String> {
    let mut path = prefix.as_os_str().to_owned();
    path.push(format!("_{}", process::id()));
    // HIP and OpenCL in one process each have a log, and the same id.
    let file = File::options().create(true).append(true).open(&path);
    file.map_err(|error| format!("cannot write the log {}: {error}", path.display()))
}

/// Writes a line for each event, to a file or else to stderr. The library's own layer keeps a
/// thread-local buffer, and panics when a static destructor makes a call after that is gone.
struct Lines {
    file: Option<File>,
}

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (about, mut line) = (event.metadata(), String::new());
        // SAFETY: this call has no arguments and cannot fail.
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        let _ = SystemTime.format_time(&mut Writer::new(&mut line));
        line += &format!(" {:>5} {}/{thread} {}: ", about.level(), process::id(), about.target());
        let _ = DefaultFields::new().format_fields(Writer::new(&mut line), event);
        line.push('\n');
        let _ = match self.file.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }
}
