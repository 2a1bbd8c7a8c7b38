//! What a simulated run is made of: the machine, the settings and the counters.
//!
//! A [`Machine`] comes from a built-in name, a TOML description or a dump of a real machine's
//! [`Topology`], and is validated in full when loaded. [`Settings`] travel from the launcher to the
//! preloaded library through the environment, and [`Stats`] and [`Finding`]s travel back through files.
//!
//! This crate only describes. `sim-driver` presents the machine to ROCr, and `sim-gpu` runs it.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

#![forbid(unsafe_code)]

mod description;
mod dump;
mod error;
mod findings;
mod machine;
mod model;
mod settings;
mod stats;
pub mod sysfs;
mod topology;

pub use error::Error;
pub use findings::{Finding, Journal, SourceLine, for_stderr};
pub use machine::Machine;
pub use settings::{Failure, Injection, Selection, Settings, SettingsError, Suppressions};
pub use stats::{Counter, Ioctl, Stats};
pub use topology::{Gpu, GpuSet, Topology};
