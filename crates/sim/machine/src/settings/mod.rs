//! The settings of a simulated run, and their form as environment variables.

mod injection;
mod selection;

use std::ffi::{CStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::{env, process};

pub use self::injection::{Failure, Injection};
pub use self::selection::{Selection, Suppressions};
use crate::Machine;

const MACHINE: &str = "ROCDEV_SIM_MACHINE";
const RUN: &str = "ROCDEV_SIM_RUN";
const REPORTS: &str = "ROCDEV_SIM_REPORTS";
const PACKET_LOG: &str = "ROCDEV_SIM_PACKET_LOG";
const PIN: &str = "ROCDEV_SIM_PIN";
const CHECK: &str = match Settings::CHECK_VARIABLE.to_str() {
    Ok(name) => name,
    Err(_) => unreachable!(),
};
const KERNELS: &str = "ROCDEV_SIM_CHECK_KERNELS";
const SUPPRESS: &str = "ROCDEV_SIM_CHECK_SUPPRESS";
const INJECT: &str = "ROCDEV_SIM_INJECT";

/// What the launcher tells the preloaded library, in the program and all its children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// What [`Machine::load`] is given.
    pub machine: OsString,
    /// A number that processes have in common if they share the machine's VRAM.
    pub run: Option<u64>,
    /// An existing folder, where each process keeps its counters for [`crate::Stats::collect`].
    pub reports: Option<PathBuf>,
    /// A file to which each process appends one JSON line for each packet.
    pub packet_log: Option<PathBuf>,
    /// Whether the device polls on a core of its own, which the program may not use.
    pub pin: bool,
    /// The seed of the checking mode, if that is on.
    pub check: Option<u64>,
    /// Which of its findings are wanted.
    pub selection: Selection,
    /// A failure to bring about.
    pub inject: Option<Injection>,
}

/// A setting that could not be understood.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum SettingsError {
    /// The seed is not a number.
    #[error("{CHECK} must be a seed (a whole number), not `{0}`")]
    Seed(String),
    /// The injection is not `KIND=N`.
    #[error(
        "`{0}` is not allocation=N, queue=N, signal=N or device-loss=N, with N from 1, or N+ to last"
    )]
    Injection(String),
    /// The line with this number is no suppression.
    #[error("line {0} is not `kernel: PATTERN` or `file: PATTERN`")]
    Suppression(usize),
}

impl Settings {
    /// The variable that is set in a checked run, for those who may not allocate.
    pub const CHECK_VARIABLE: &CStr = c"ROCDEV_SIM_CHECK";

    /// A new, plain run on `machine`.
    pub fn new(machine: impl Into<OsString>) -> Self {
        let machine = machine.into();
        let run = Some(RandomState::new().hash_one(process::id()));
        Self {
            machine,
            run,
            reports: None,
            packet_log: None,
            pin: false,
            check: None,
            selection: Selection::default(),
            inject: None,
        }
    }

    /// The variables to set, and with `None` those to remove. Paths are made absolute, since the
    /// program may change its directory.
    pub fn to_env(&self) -> Vec<(&'static str, Option<OsString>)> {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.into()).into();
        let unless_empty = |text: String| (!text.is_empty()).then(|| text.into());
        let machine = match Machine::is_built_in(&self.machine) {
            true => self.machine.clone(),
            false => absolute(self.machine.as_ref()),
        };
        vec![
            (MACHINE, Some(machine)),
            (RUN, self.run.map(|run| run.to_string().into())),
            (REPORTS, self.reports.as_deref().map(absolute)),
            (PACKET_LOG, self.packet_log.as_deref().map(absolute)),
            (PIN, self.pin.then(|| "1".into())),
            (CHECK, self.check.map(|seed| seed.to_string().into())),
            (KERNELS, unless_empty(self.selection.kernels.join("\n"))),
            (SUPPRESS, unless_empty(self.selection.suppressions.to_string())),
            (INJECT, self.inject.map(|injection| injection.to_string().into())),
        ]
    }

    /// Reads back what [`Self::to_env`] wrote. The machine is `mi210` unless one is named.
    pub fn from_env() -> Result<Self, SettingsError> {
        Self::from_variables(|name| env::var_os(name))
    }

    fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, SettingsError> {
        let get = |name| lookup(name).filter(|value| !value.is_empty());
        let text = |name| get(name).map(|value| value.to_string_lossy().into_owned());
        let seed = |seed: String| seed.trim().parse().map_err(|_| SettingsError::Seed(seed));
        Ok(Self {
            machine: get(MACHINE).unwrap_or("mi210".into()),
            run: text(RUN).and_then(|run| run.parse().ok()),
            reports: get(REPORTS).map(PathBuf::from),
            packet_log: get(PACKET_LOG).map(PathBuf::from),
            pin: get(PIN).is_some_and(|value| value != "0"),
            check: text(CHECK).map(seed).transpose()?,
            selection: Selection {
                kernels: text(KERNELS).unwrap_or_default().lines().map(String::from).collect(),
                suppressions: text(SUPPRESS).unwrap_or_default().parse()?,
            },
            inject: text(INJECT).map(|text| text.parse()).transpose()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(settings: &Settings) -> Settings {
        let variables = settings.to_env();
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name)?.1.clone();
        Settings::from_variables(lookup).unwrap()
    }

    #[test]
    fn settings_survive_the_environment() {
        let plain = Settings::new("mi250x-node");
        assert_eq!(round_trip(&plain), plain);
        let full = Settings {
            machine: "/machines/mine.toml".into(),
            run: Some(u64::MAX),
            reports: Some("/reports".into()),
            packet_log: Some("/packets.jsonl".into()),
            pin: true,
            check: Some(0),
            selection: Selection {
                kernels: vec!["a*".into(), "b".into()],
                suppressions: "file: c.hip".parse().unwrap(),
            },
            inject: Some(Injection { failure: Failure::Queue, nth: 7, is_lasting: true }),
        };
        assert_eq!(round_trip(&full), full);
    }

    #[test]
    fn a_relative_machine_path_becomes_absolute() {
        let machine = round_trip(&Settings::new("mine.toml")).machine;
        assert_eq!(Path::new(&machine), env::current_dir().unwrap().join("mine.toml"));
    }
}
