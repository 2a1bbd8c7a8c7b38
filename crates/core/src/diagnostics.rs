//! Starts the log and the trace, and puts a front end's calls in both.

use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use properties::FrontEnd;
use trace::Span;
use tracing::level_filters::LevelFilter;

use crate::logging;
use crate::settings::Settings;

/// Set at first, so that the first call looks at the environment: it comes before the runtime.
static MAY_BE_WATCHED: AtomicBool = AtomicBool::new(true);
static FIRST_START: Once = Once::new();

/// Starts whichever of the log and the trace `settings` ask for.
pub(crate) fn start(settings: &Settings) {
    FIRST_START.call_once(|| {});
    apply(settings);
}

fn apply(settings: &Settings) {
    logging::install(settings);
    if let Some(path) = &settings.trace_file {
        trace::start(path);
    }
    MAY_BE_WATCHED.store(trace::is_on() || LevelFilter::current() >= LevelFilter::WARN, Relaxed);
}

/// Runs `body` as the call of a front end's that has this `name`, for the log and the trace. With
/// neither, that costs one branch. `describe` gives its status, and whether that is a failure.
///
/// A program's own `tracing` subscriber hears of calls if it is set before the runtime starts.
#[inline(always)]
pub fn api_call<T>(
    name: impl FnOnce() -> &'static str,
    describe: impl FnOnce(&T) -> (String, bool),
    body: impl FnOnce() -> T,
) -> T {
    if MAY_BE_WATCHED.load(Relaxed) { watched_call(name(), describe, body) } else { body() }
}

#[cold]
#[inline(never)]
fn watched_call<T>(
    name: &'static str,
    describe: impl FnOnce(&T) -> (String, bool),
    body: impl FnOnce() -> T,
) -> T {
    let span = begin(name);
    let outcome = body();
    end(name, span, describe(&outcome));
    outcome
}

fn begin(name: &'static str) -> Span {
    FIRST_START.call_once(|| apply(&Settings::from_env(FrontEnd::Hip)));
    tracing::trace!(target: "rocdev::api", "{name} called");
    Span::call(name)
}

fn end(name: &str, span: Span, (status, has_failed): (String, bool)) {
    match has_failed {
        true => tracing::warn!(target: "rocdev::api", "{name} returned {status}"),
        false => tracing::info!(target: "rocdev::api", "{name} returned {status}"),
    }
    span.end_with(status);
}
