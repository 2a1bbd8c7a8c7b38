//! Failures brought about on purpose, and their form as text.

use std::fmt;
use std::str::FromStr;

use super::SettingsError;

/// A failure brought about on purpose, written `KIND=N`, or `KIND=N+` if it lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Injection {
    /// What fails.
    pub failure: Failure,
    /// At which of its chances. Each process counts from 1.
    pub nth: u64,
    /// Whether it fails at every later chance too.
    pub is_lasting: bool,
}

/// What an [`Injection`] makes fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// `allocation`: a memory allocation.
    Allocation,
    /// `queue`: the creation of a queue.
    Queue,
    /// `signal`: the creation of a signal.
    Signal,
    /// `device-loss`: a dispatch, which takes its GPU with it.
    DeviceLoss,
}

impl Failure {
    const ALL: [Self; 4] = [Self::Allocation, Self::Queue, Self::Signal, Self::DeviceLoss];

    fn name(self) -> &'static str {
        match self {
            Self::Allocation => "allocation",
            Self::Queue => "queue",
            Self::Signal => "signal",
            Self::DeviceLoss => "device-loss",
        }
    }
}

impl FromStr for Injection {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        let parse = || {
            let (kind, when) = text.trim().split_once('=')?;
            let is_named = |failure: &Failure| failure.name().eq_ignore_ascii_case(kind.trim());
            let lasting = when.strip_suffix('+');
            let nth = lasting.unwrap_or(when).trim().parse().ok().filter(|&nth| nth > 0)?;
            let failure = Failure::ALL.into_iter().find(is_named)?;
            Some(Self { failure, nth, is_lasting: lasting.is_some() })
        };
        parse().ok_or_else(|| SettingsError::Injection(text.into()))
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}{}", self.failure.name(), self.nth, if self.is_lasting { "+" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_injections_are_refused() {
        for text in ["queue", "queue=0", "queue=x", "queue=+", "queue=1++", "disk=1"] {
            assert_eq!(text.parse::<Injection>(), Err(SettingsError::Injection(text.into())));
        }
    }
}
