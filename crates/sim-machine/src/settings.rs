//! The settings of a simulated run, and their form as environment variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fmt};

use crate::Machine;

const MACHINE: &str = "ROCDEV_SIM_MACHINE";
const REPORTS: &str = "ROCDEV_SIM_REPORTS";
const PACKET_LOG: &str = "ROCDEV_SIM_PACKET_LOG";
const PIN: &str = "ROCDEV_SIM_PIN";
const CHECK: &str = "ROCDEV_SIM_CHECK";
const INJECT: &str = "ROCDEV_SIM_INJECT";

/// What the launcher tells the preloaded library, in the program and all its children.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// What [`Machine::load`] is given.
    pub machine: OsString,
    /// An existing folder, where each process keeps its counters for [`crate::Stats::collect`].
    pub reports: Option<PathBuf>,
    /// A file to which each process appends one JSON line for each packet.
    pub packet_log: Option<PathBuf>,
    /// Whether the device polls on a core of its own, which the program may not use.
    pub pin: bool,
    /// The seed of the checking mode, if that is on.
    pub check: Option<u64>,
    /// A failure to bring about.
    pub inject: Option<Injection>,
}

/// A failure brought about on purpose, written `KIND=N`. Each process counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injection {
    /// `allocation=N`: the Nth memory allocation fails.
    Allocation(u64),
    /// `queue=N`: the Nth queue creation fails.
    Queue(u64),
    /// `signal=N`: the Nth signal creation fails.
    Signal(u64),
    /// `device-loss=N`: the device is lost at its Nth dispatch.
    DeviceLoss(u64),
}

/// A setting that could not be understood.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum SettingsError {
    /// The seed is not a number.
    #[error("{CHECK} must be a seed (a whole number), not `{0}`")]
    Seed(String),
    /// The injection is not `KIND=N`.
    #[error("`{0}` is not allocation=N, queue=N, signal=N or device-loss=N, with N from 1")]
    Injection(String),
}

impl Settings {
    /// A plain run on `machine`.
    pub fn new(machine: impl Into<OsString>) -> Self {
        let machine = machine.into();
        Self { machine, reports: None, packet_log: None, pin: false, check: None, inject: None }
    }

    /// The variables to set, and with `None` those to remove. Paths are made absolute, since the
    /// program may change its directory.
    pub fn to_env(&self) -> Vec<(&'static str, Option<OsString>)> {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.into()).into();
        let machine = match Machine::is_built_in(&self.machine) {
            true => self.machine.clone(),
            false => absolute(self.machine.as_ref()),
        };
        vec![
            (MACHINE, Some(machine)),
            (REPORTS, self.reports.as_deref().map(absolute)),
            (PACKET_LOG, self.packet_log.as_deref().map(absolute)),
            (PIN, self.pin.then(|| "1".into())),
            (CHECK, self.check.map(|seed| seed.to_string().into())),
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
            reports: get(REPORTS).map(PathBuf::from),
            packet_log: get(PACKET_LOG).map(PathBuf::from),
            pin: get(PIN).is_some_and(|value| value != "0"),
            check: text(CHECK).map(seed).transpose()?,
            inject: text(INJECT).map(|text| text.parse()).transpose()?,
        })
    }
}

impl FromStr for Injection {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        let refusal = || SettingsError::Injection(text.into());
        let (kind, nth) = text.split_once('=').ok_or_else(refusal)?;
        let nth = nth.trim().parse().ok().filter(|&nth| nth > 0).ok_or_else(refusal)?;
        match kind.trim().to_ascii_lowercase().as_str() {
            "allocation" => Ok(Self::Allocation(nth)),
            "queue" => Ok(Self::Queue(nth)),
            "signal" => Ok(Self::Signal(nth)),
            "device-loss" => Ok(Self::DeviceLoss(nth)),
            _ => Err(refusal()),
        }
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allocation(nth) => write!(f, "allocation={nth}"),
            Self::Queue(nth) => write!(f, "queue={nth}"),
            Self::Signal(nth) => write!(f, "signal={nth}"),
            Self::DeviceLoss(nth) => write!(f, "device-loss={nth}"),
        }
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
            reports: Some("/reports".into()),
            packet_log: Some("/packets.jsonl".into()),
            pin: true,
            check: Some(0),
            inject: Some(Injection::DeviceLoss(7)),
        };
        assert_eq!(round_trip(&full), full);
    }

    #[test]
    fn a_relative_machine_path_becomes_absolute() {
        let machine = round_trip(&Settings::new("mine.toml")).machine;
        assert_eq!(Path::new(&machine), env::current_dir().unwrap().join("mine.toml"));
    }

    #[test]
    fn bad_injections_are_refused() {
        for text in ["queue", "queue=0", "queue=x", "disk=1"] {
            assert_eq!(text.parse::<Injection>(), Err(SettingsError::Injection(text.into())));
        }
    }
}
